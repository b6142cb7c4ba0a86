#include "py/ufunc.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "device/cpu/numpy_loops.h"

static int fill(PyObject *module) {
    if (ga_numpy_init() < 0 || ga_find_numpy_loops() < 0 || ga_errors_init(module) < 0 ||
        ga_hooks_init(module) < 0 || ga_settings_init() < 0 || ga_scopes_init(module) < 0 ||
        ga_ndarray_init(module) < 0 || ga_ufunc_init(module) < 0)
        return -1;
    PyMethodDef *const shares[] = {
        ga_view_functions,       ga_creation_functions,    ga_transfer_functions,
        ga_reduction_functions,  ga_product_functions,     ga_elementwise_functions,
        ga_runtime_functions,    ga_skeleton_functions,    ga_window_functions,
        ga_sorting_functions,    ga_linalg_functions,      ga_fft_functions,
        ga_sparse_functions,     ga_dlpack_functions,      ga_resizing_functions,
        ga_stream_functions,     ga_user_kernel_functions, ga_pointer_functions,
        ga_inspection_functions, ga_joining_functions,     ga_compiler_functions,
        ga_routine_functions,    ga_prebuilt_functions,
    };
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        if (PyModule_AddFunctions(module, shares[i]) < 0) return -1;
    return 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpuarr._core", "gpuarr's C core.", -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && fill(module) < 0) Py_CLEAR(module);
    return module;
}
