"""Averages, quantiles, histograms, and reductions that pass over NaNs."""
