"""Tools: the host's callables, with signatures that a program can see and is held to."""

from .mismatch import ArgumentError
from .toolset import Tools, take_tools

__all__ = ["ArgumentError", "Tools", "take_tools"]
