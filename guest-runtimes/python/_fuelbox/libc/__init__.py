"""Parts of the C library, written in Python. The guest's C code calls them through `abiN/libc.wat`."""
