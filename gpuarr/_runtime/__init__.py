"""Devices, streams, settings, NVIDIA's libraries and the kernel cache: all that is below arrays."""
