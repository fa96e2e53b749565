"""Stands in for nest_asyncio, which code for a notebook imports so that `asyncio.run` works in a cell."""


def apply(loop: object = None) -> None:
    """Do nothing. No event loop runs in a cell here, unless the cell itself has `await` at its top level."""
