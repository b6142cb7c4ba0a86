"""Calculus, interpolation and polynomials, composed from ufuncs so that they fuse."""
