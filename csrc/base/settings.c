#include "base/settings.h"

#include "base/integers.h"

int ga_setting_defaults[GA_SETTING_COUNT] = {GA_DEVICE_UNCHOSEN, 0, GA_TRANSFERS_EXPLICIT, 1, 0};

static PyObject *variables;
bool ga_setting_is_handed_out[GA_SETTING_COUNT];

int ga_settings_init(void) {
    variables = Py_BuildValue(
        "(NNNNNNN)", PyContextVar_New("gpuarr.device", NULL),
        PyContextVar_New("gpuarr.allow_scalar", NULL), PyContextVar_New("gpuarr.transfers", NULL),
        PyContextVar_New("gpuarr.fusion", NULL), PyContextVar_New("gpuarr.tf32", NULL),
        PyContextVar_New("gpuarr.stream", NULL), PyContextVar_New("gpuarr.kernels", NULL));
    return variables ? 0 : -1;
}

PyObject *ga_setting_variable(ga_setting setting) {
    ga_setting_is_handed_out[setting] = true;
    return PyTuple_GET_ITEM(variables, setting);
}

int ga_setting_in_context(ga_setting setting) {
    PyObject *value;
    if (PyContextVar_Get(PyTuple_GET_ITEM(variables, setting), NULL, &value) < 0) return -1;
    if (!value) return ga_setting_defaults[setting];
    int64_t number;
    if (!ga_read_small_integer(value, &number)) number = PyLong_AsLong(value);
    Py_DECREF(value);
    return (int)number;
}

int ga_stream_for(int device) {
    const int setting = ga_setting_get(GA_SETTING_STREAM);
    if (setting < 0) return -1;
    return setting / GA_STREAMS_PER_DEVICE == device ? setting % GA_STREAMS_PER_DEVICE : 0;
}
