"""Ufuncs, reductions, scans and products."""
