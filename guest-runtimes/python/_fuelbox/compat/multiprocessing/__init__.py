"""Implements `multiprocessing` with threads, because the sandbox has only one process."""
