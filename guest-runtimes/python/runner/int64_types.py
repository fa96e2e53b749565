"""Makes numpy's names for the default integer mean int64. `abi1/int64.toml` does the same for its compiled code."""

import gc
import sys
from typing import Any

from .hooks import after_import

_ALIASES = {"int": "int64", "int_": "int64", "uint": "uint64"}


@after_import("numpy._core.numerictypes")
def _rename(module: Any) -> None:
    """The rest of numpy, from the printing of arrays to `genfromtxt`, then takes the names from here."""
    for alias, name in _ALIASES.items():
        for names in module.sctypeDict, module.allTypes, vars(module):
            if alias in names:
                names[alias] = module.sctypeDict[name]


def replace(owner: Any, name: str, value: object) -> None:
    """`setattr`, also on a compiled class."""
    try:
        setattr(owner, name, value)
    except TypeError:
        (attributes,) = gc.get_referents(vars(owner))
        attributes[name] = value
        sys._clear_internal_caches()
