"""The runner: the code that runs inside the guest, around the user's program.

The modules at this level are the base, and import none of the packages below.

- `codec` converts values to and from JSON. It imports nothing else of the runner.
- `compat` patches CPython and the libraries, so that they behave as they do on a desktop.
- `tools` makes the host's tools into functions, and `notebook` runs a job as a notebook's cell.
- `lifecycle` starts, runs and ends a job. Its `main` module is the entry point.
"""
