"""Runs a job as a notebook's cell: with IPython's syntax, `display()`, and its last expression shown."""

from .cell import Cell

__all__ = ["Cell"]
