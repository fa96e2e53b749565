"""Fuelbox beside a native Python and other sandboxes. Exits with 1 if a figure misses its target.

A full run rewrites the tables and the chart of docs/performance.md. KERNELS names a folder of programs that compute
for a while; by default it is ../shared/kernels, and they are skipped if that is absent.
"""
