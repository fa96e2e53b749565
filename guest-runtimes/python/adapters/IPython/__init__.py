"""Stands in for IPython, so that code written for a notebook can import `IPython.display`.

Libraries that find IPython ask it for the running shell. They are told that there is none, and behave as in a script.
"""

from . import display

__all__ = ["display", "get_ipython"]

# The release whose interface this follows. Libraries read it.
version_info = (9, 0, 0, "")
__version__ = "9.0.0"


def get_ipython() -> None:
    return None
