"""Makes numpy's names for the default integer mean int64. The ABI's `int64.toml` does the same in compiled code."""

from typing import Any

from ...hooks import after_import

_ALIASES = {"int": "int64", "int_": "int64", "uint": "uint64"}


@after_import("numpy._core.numerictypes")
def _rename(module: Any) -> None:
    """Change the names in this one module. The rest of numpy, from printing to `genfromtxt`, reads them from it."""
    for alias, name in _ALIASES.items():
        for names in module.sctypeDict, module.allTypes, vars(module):
            if alias in names:
                names[alias] = module.sctypeDict[name]
