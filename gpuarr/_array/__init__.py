"""Arrays: dtypes, creation, views, elements and transfers."""
