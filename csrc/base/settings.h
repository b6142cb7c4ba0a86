// A setting is a context variable, so it is private to a thread or task, over a process default.
#ifndef GA_BASE_SETTINGS_H
#define GA_BASE_SETTINGS_H
#include "base/errors.h"

#include <stdbool.h>

typedef enum {
    GA_SETTING_DEVICE, // a device's number, or GA_DEVICE_UNCHOSEN
    GA_SETTING_ALLOW_SCALAR,
    GA_SETTING_TRANSFERS,
    GA_SETTING_FUSION,
    GA_SETTING_TF32,
    GA_SETTING_STREAM, // a device's number times GA_STREAMS_PER_DEVICE, plus its stream's
    GA_SETTING_KERNELS,
    GA_SETTING_COUNT
} ga_setting;

enum { GA_SCALAR_REFUSE, GA_SCALAR_ALLOW, GA_SCALAR_WARN };
enum { GA_TRANSFERS_AUTO, GA_TRANSFERS_EXPLICIT, GA_TRANSFERS_STRICT };
enum { GA_KERNELS_AUTO, GA_KERNELS_INTERPRETED, GA_KERNELS_COMPILED };
enum { GA_DEVICE_UNCHOSEN = 0, GA_STREAMS_PER_DEVICE = 32 };

int ga_settings_init(void);

// The context variable, as a borrowed reference.
PyObject *ga_setting_variable(ga_setting setting);

extern int ga_setting_defaults[GA_SETTING_COUNT];
// Until then no context can have a value, which spares small statements the search.
extern bool ga_setting_is_handed_out[GA_SETTING_COUNT];
int ga_setting_in_context(ga_setting setting);

// The value, which is never negative, or -1.
static inline int ga_setting_get(ga_setting setting) {
    return ga_setting_is_handed_out[setting] ? ga_setting_in_context(setting)
                                             : ga_setting_defaults[setting];
}
// The current stream of the device that has this number: 0 for its default one, or -1.
int ga_stream_for(int device);

#endif
