"""How long programs compute in Fuelbox, against native CPython: kernels, pyperformance and everyday library work."""
