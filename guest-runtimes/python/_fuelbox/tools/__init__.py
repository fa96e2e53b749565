"""The host's tools, as the program sees them."""

from .binding import grant, revoke
from .calls import HostError, take_all_replies

__all__ = ["HostError", "grant", "revoke", "take_all_replies"]
