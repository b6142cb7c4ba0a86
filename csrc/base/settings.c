#include "base/settings.h"

int ga_setting_defaults[GA_SETTING_COUNT] = {GA_DEVICE_UNCHOSEN, 0, GA_TRANSFERS_EXPLICIT, 1, 0};

static PyObject *variables;

int ga_settings_init(void) {
    variables = Py_BuildValue(
        "(NNNNNNN)", PyContextVar_New("gpuarr.device", NULL),
        PyContextVar_New("gpuarr.allow_scalar", NULL), PyContextVar_New("gpuarr.transfers", NULL),
        PyContextVar_New("gpuarr.fusion", NULL), PyContextVar_New("gpuarr.tf32", NULL),
        PyContextVar_New("gpuarr.stream", NULL), PyContextVar_New("gpuarr.kernels", NULL));
    return variables ? 0 : -1;
}

PyObject *ga_setting_variable(ga_setting setting) { return PyTuple_GET_ITEM(variables, setting); }

int ga_setting_get(ga_setting setting) {
    PyObject *value;
    if (PyContextVar_Get(ga_setting_variable(setting), NULL, &value) < 0) return -1;
    if (!value) return ga_setting_defaults[setting];
    int number = (int)PyLong_AsLong(value);
    Py_DECREF(value);
    return number;
}
