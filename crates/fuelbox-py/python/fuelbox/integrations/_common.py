"""What the integrations share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fuelbox

# A tool may be another agent, or a language model that is asked many times.
WAIT_S = 3600


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Say how to install the framework that an `import` in the block does not find."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; this integration needs: pip install 'fuelbox[{extra}]'") from error


def with_defaults(keywords: dict[str, Any]) -> dict[str, Any]:
    """A session keeps the libraries of its first turn, so those that an agent is likely to need are preloaded."""
    policy = keywords.get("policy") or "agent"
    policy = policy if isinstance(policy, fuelbox.Policy) else fuelbox.Policy(policy)
    return {"preload": ["pandas", "matplotlib"], **keywords, "policy": policy}


def finishing_function(name: str, tool: str) -> str:
    """Return the source of a function that hands its arguments to a tool, and then ends the turn."""
    return f"def {name}(*args, **kwargs):\n    {tool}(*args, **kwargs)\n    raise SystemExit\n"
