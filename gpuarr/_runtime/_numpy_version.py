"""Where NumPy's versions give different answers, gpuarr gives those of the one installed."""

import numpy as np

SINCE_NUMPY_2_6 = np.lib.NumpyVersion(np.__version__) >= "2.6.0.dev0"
