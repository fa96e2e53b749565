"""Figures."""


def capture_open_figures() -> None:
    """Send each open figure."""
