"""What NumPy, the Array API and Dask ask of an array type."""
