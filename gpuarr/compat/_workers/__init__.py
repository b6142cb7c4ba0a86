"""install_cupy() puts this folder on PYTHONPATH, so that child processes run its sitecustomize."""
