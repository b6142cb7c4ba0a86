#include "device/device.h"

#include "base/counters.h"
#include "base/hooks.h"
#include "base/settings.h"
#include "device/cpu/cpu.h"
#include "device/cuda/cuda.h"
#include "device/profile.h"

ga_device *ga_started_device(int number) {
    return number == GA_CPU_NUMBER ? &ga_cpu : ga_started_gpu(number - GA_FIRST_GPU_NUMBER);
}

ga_device *ga_device_by_number(int number) {
    ga_device *device = ga_started_device(number);
    return device ? device : ga_start_gpu(number - GA_FIRST_GPU_NUMBER);
}

ga_device *ga_current_device(void) {
    int number = ga_setting_get(GA_SETTING_DEVICE);
    if (number == GA_DEVICE_UNCHOSEN) {
        if (ga_discard(ga_call_hook("choose_default_device", "()")) < 0) return NULL;
        number = ga_setting_get(GA_SETTING_DEVICE);
    }
    return number < 0 ? NULL : ga_device_by_number(number);
}

PyObject *ga_kernel_sources, *ga_kernel_plans;

// Takes over `item`, and leaves out None.
static int collect(PyObject *list, PyObject *item) {
    const int status = !item ? -1 : item == Py_None ? 0 : PyList_Append(list, item);
    Py_XDECREF(item);
    return status;
}

int ga_device_run(ga_device *device, const ga_task *task) {
    if ((ga_kernel_sources && collect(ga_kernel_sources, ga_kernel_source_for(task)) < 0) ||
        (ga_kernel_plans && collect(ga_kernel_plans, ga_describe_plan(task)) < 0))
        return -1;
    int status = ga_open_profiles ? ga_log_task(device, task) : device->methods->run(device, task);
    if (status == 0) ga_counters.launches++;
    return status;
}

bool ga_device_takes_formulas(const ga_device *device) {
    return !ga_open_profiles && !ga_kernel_sources && !ga_kernel_plans &&
           device->methods->takes_formulas(device);
}

int ga_device_run_formula(ga_device *device, const ga_formula *formula) {
    const int status = device->methods->run_formula(device, formula);
    if (status == 0) ga_counters.launches++;
    return status;
}
