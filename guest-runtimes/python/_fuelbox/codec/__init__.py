"""Converts Python values to and from JSON, with the tagged forms of docs/values.md for what JSON cannot hold.

This package runs both in the guest and on the host, whose wheel includes it. Its modules must therefore work on
Python 3.10, import nothing else of the runner, and import a library only when a value needs it.
"""

from .core import Decoder, Encoder
from .forms import MalformedError, Repr, Unreadable

__all__ = ["Decoder", "Encoder", "MalformedError", "Repr", "Unreadable"]
