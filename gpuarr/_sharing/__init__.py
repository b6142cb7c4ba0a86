"""Memory that is shared with other libraries: DLPack and the CUDA array interface."""
