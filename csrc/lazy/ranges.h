// What a pending array's own steps say of its integers. Indices such as (i + 1) % n, clip(k, 0, 9)
// or random draws are in range whatever the data are, and so need no check and no wait.
#ifndef GA_LAZY_RANGES_H
#define GA_LAZY_RANGES_H
#include "lazy/array.h"

// False if that is not known. It launches nothing, and cannot fail.
bool ga_is_known_below(const ga_array *integers, int64_t length);

#endif
