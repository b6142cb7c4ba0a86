"""The suite. Its folders follow gpuarr's, and these hold the rest:

- lazy: the rules of deferred evaluation
- skeletons: the generated kernels, at the sizes and layouts that choose each
- robustness: bad arguments, threads, processes, and memory that runs out
- project: the manual, the examples and the packaging
- support: what the tests share

This file keeps the folder off sys.path, where `sparse` would pass for another library.
"""
