// Lets Ctrl-C end a kernel. While some call watches for it, SIGINT raises a flag that kernels read.
#ifndef GA_DEVICE_INTERRUPT_H
#define GA_DEVICE_INTERRUPT_H
#include "device/device.h"

// Gives the flag, where the device can read it, or NULL. May release the GIL.
const volatile int *ga_watch_for_interrupt(ga_device *device);
// Ends one watch, once its kernels have ended. True if they may have been cut short.
bool ga_stop_watching(void);

#endif
