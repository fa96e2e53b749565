"""The runner's modules. In the guest their package is `_fuelbox`, and the shell lies inside it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runner import door, errors, finish, frozen, functions, hooks, origin, plots, process, randomness, rules, timers
else:
    from _fuelbox import (
        door,
        errors,
        finish,
        frozen,
        functions,
        hooks,
        origin,
        plots,
        process,
        randomness,
        rules,
        timers,
    )

__all__ = [
    "door",
    "errors",
    "finish",
    "frozen",
    "functions",
    "hooks",
    "origin",
    "plots",
    "process",
    "randomness",
    "rules",
    "timers",
]
