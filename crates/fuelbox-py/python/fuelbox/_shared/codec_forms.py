"""The module that pickles name for the codec's classes. It must keep this name, or older pickles will not load."""

from .codec.forms import MalformedError, Repr, Unreadable

__all__ = ["MalformedError", "Repr", "Unreadable"]

MalformedError.__module__ = Repr.__module__ = Unreadable.__module__ = __name__
