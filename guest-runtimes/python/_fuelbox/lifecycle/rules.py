"""Enforces a policy's rules on imports and builtins. They are guard rails: the security boundary is WebAssembly.

Each of the user's files is checked before it runs. To catch what the source does not show, the user's modules also
get guarded builtins of their own, while libraries keep the real ones.
"""

import ast
import builtins
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from types import FrameType, ModuleType
from typing import Any

from .. import hostcall, protocol
from ..origin import is_users_file
from .process import WORKSPACE

_import, _import_module, _exec_module = builtins.__import__, importlib.import_module, SourceFileLoader.exec_module
_guarded = ModuleType("builtins")
_rules: dict[str, Any] = {}


def apply(rules: dict[str, Any] | None, names: dict[str, Any]) -> None:
    """From now on, apply `rules` to the program that has these globals. None lifts the rules."""
    if (rules or {}) == _rules:
        if rules:
            names["__builtins__"] = _guarded
        return
    _rules.clear()
    _rules.update(rules or {})
    vars(_guarded).update(vars(builtins), __import__=_guarded_import)
    vars(_guarded).update({name: _denied(name) for name in _rules.get("deny_builtins", ())})
    names["__builtins__"] = _guarded
    vars(importlib).update(import_module=_guarded_import_module, __import__=_guarded_import)
    SourceFileLoader.exec_module = _exec_users_module  # type: ignore[method-assign, assignment]


def _violation(message: str, line: int | None = None) -> None:
    hostcall.ask(protocol.VIOLATION, [message[:2000], line])


def _covers(names: Iterable[str], module: str) -> bool:
    return any(module == name or module.startswith(name + ".") for name in names)


def _is_users_module(module: str) -> bool:
    top = module.partition(".")[0]
    if top in sys.modules:
        where = getattr(sys.modules[top], "__file__", None) or next(iter(getattr(sys.modules[top], "__path__", ())), "")
        return is_users_file(where)
    if top in sys.builtin_module_names:
        return False
    path = f"{WORKSPACE}/{top}"
    if os.path.isfile(path + ".py") or os.path.isfile(path + "/__init__.py"):
        return True
    # A folder without `__init__.py` loses to a library of the same name.
    return os.path.isdir(path) and getattr(importlib.util.find_spec(top), "origin", "") is None


def _refusal(module: str, members: Iterable[str] = (), rules: dict[str, Any] = _rules) -> str | None:
    """Return the reason why `import module`, or `from module import members`, is forbidden, or None if it is not."""
    allowed = rules.get("allow_imports")
    for name in [f"{module}.{member}" for member in members] or [module]:
        if _covers(rules.get("deny_imports", ()), name):
            return f"the policy forbids importing {module if _covers(rules['deny_imports'], module) else name}"
        if allowed is not None and not _covers(allowed, name) and not _is_users_module(name):
            return f"the policy does not allow importing {module}; it allows {', '.join(allowed) or 'no imports'}"
    return None


def check_import(module: str) -> None:
    """Stop the program if it may not import this module."""
    if refusal := _refusal(module):
        _violation(refusal)


def import_for_user(module: str) -> ModuleType:
    """Import a module as the user's code would."""
    check_import(module)
    return _import_module(module)


def _forbidden_builtin(name: str) -> str:
    return f"the policy forbids the builtin {name}"


def check(tree: ast.AST, bound: set[str], file: str | None = None) -> None:
    """Stop the program at the first forbidden import or builtin in a file."""
    if found := find_violations(tree, bound, _rules):
        line, _, message = found[0]
        _violation(f"{message} (line {line} of {file})" if file else message, None if file else line)


def find_violations(tree: ast.AST, bound: set[str], rules: dict[str, Any]) -> list[tuple[int, str, str]]:
    """Return the line, kind and message of each forbidden import and builtin.

    A name that is in `bound`, or that the file binds, does not count as a builtin.
    """
    found: list[tuple[int, str, str | None]] = []
    used: list[ast.Name] = []
    for node in ast.walk(tree):
        match node:
            case ast.Name(ctx=ast.Load()):
                used.append(node)
            case ast.Import():
                found += [(node.lineno, "import", _refusal(alias.name, (), rules)) for alias in node.names]
            case ast.ImportFrom(module=str(module), level=0):
                found.append((node.lineno, "import", _refusal(module, [alias.name for alias in node.names], rules)))
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound.add(name)
            case ast.AsyncFunctionDef(name=name):
                bound.add(name)
            case ast.alias():
                bound.add(node.asname or node.name)
    denied = set(rules.get("deny_builtins", ())) - bound
    found += [(name.lineno, "builtin", _forbidden_builtin(name.id)) for name in used if name.id in denied]
    return sorted({(line, kind, message) for line, kind, message in found if message})


def _denied(name: str) -> Callable[..., None]:
    def denied(*args: object, **kwargs: object) -> None:
        _violation(_forbidden_builtin(name))

    return denied


def _is_guarded(frame: FrameType) -> bool:
    return frame.f_builtins is vars(_guarded)


def _guarded_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    caller = sys._getframe(1)
    # C code, such as `time.strptime`, imports through the builtins of whichever Python frame called it.
    from_c = fromlist == [] and globals is locals is caller.f_globals and "__import__" not in caller.f_code.co_names
    if from_c or not _is_guarded(caller):
        return _import(name, globals, locals, fromlist, level)
    if level == 0 and (refusal := _refusal(name, fromlist or ())):
        _violation(refusal)
    module = _import(name, globals, locals, fromlist, level)
    return _guarded if module is builtins else module


def _guarded_import_module(name: str, package: str | None = None) -> ModuleType:
    if not _is_guarded(sys._getframe(1)):
        return _import_module(name, package)
    check_import(importlib.util.resolve_name(name, package))
    module = _import_module(name, package)
    return _guarded if module is builtins else module


def _exec_users_module(loader: SourceFileLoader, module: ModuleType) -> None:
    if is_users_file(loader.path):
        check(ast.parse(loader.get_data(loader.path), loader.path), set(), loader.path.removeprefix(WORKSPACE + "/"))
        vars(module)["__builtins__"] = _guarded
    _exec_module(loader, module)
