"""Patches to CPython and the libraries. `lifecycle/patch_order.py` gives the order in which they apply."""
