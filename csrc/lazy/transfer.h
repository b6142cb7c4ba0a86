// Copies between an array and the host's memory. These release the GIL.
#ifndef GA_LAZY_TRANSFER_H
#define GA_LAZY_TRANSFER_H
#include "lazy/array.h"

// One bulk copy. `host` is dense; a download's has the array's dtype and shape.
int ga_upload(ga_array *array, ga_device *device, const ga_view *host, ga_memory memory);
int ga_download(ga_array *array, const ga_view *host);
// For an array of one element.
int ga_download_scalar(ga_array *array, ga_scalar *scalar);

#endif
