"""Timings beside peers, and long simulations. `make benchmarks` runs them all."""
