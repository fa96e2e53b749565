"""`setlocale`. The locales other than `C` are in the adapter `_fuelbox_locales`, which is imported at first need."""

import _locale
import os
from importlib import import_module
from typing import Any

from ..hooks import after_import

# In the order in which glibc lists them.
_CATEGORIES = {
    getattr(_locale, f"LC_{name}"): f"LC_{name}"
    for name in ("CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES")
}
_PLAIN = frozenset({"C", "POSIX"})
_AT_START = dict.fromkeys(_CATEGORIES.values(), "C") | {"LC_CTYPE": "C.UTF-8"}
_set_in_c = _locale.setlocale

# The name of the locale of each category.
_current = _AT_START.copy()


def setlocale(category: int, locale: str | None = None, /) -> str:
    """Activates/queries locale processing."""
    if category != _locale.LC_ALL and category not in _CATEGORIES:
        problem = "locale query failed" if locale is None else "unsupported locale setting"
        raise _locale.Error(problem)  # type: ignore[attr-defined]
    categories = list(_current) if category == _locale.LC_ALL else [_CATEGORIES[category]]
    if locale is not None:
        _change({name: _resolve(name, locale) for name in categories})
    if len({_current[name] for name in categories}) == 1:
        return _current[categories[0]]
    return ";".join(f"{name}={_current[name]}" for name in categories)


def reset() -> None:
    """Go back to the locale that a program starts with."""
    _change(_AT_START)


def _resolve(category: str, name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"setlocale() argument 2 must be str or None, not {type(name).__name__}")
    if "=" in name:
        name = dict(part.partition("=")[::2] for part in name.split(";")).get(category, "?")
    name = name or next(filter(None, map(os.environ.get, ("LC_ALL", category, "LANG"))), "C")
    if _language(name):
        import_module("_fuelbox_locales").check(_language(name))
    return "C" if name in _PLAIN else name


def _language(name: str) -> str:
    """Return a name without its encoding, or nothing if it is a form of `C`."""
    return (
        ""
        if name.lower() in ("c.utf-8", "c.utf8") or name in _PLAIN
        else name.partition(".")[0].partition("@")[0] or name
    )


def _change(names: dict[str, str]) -> None:
    if names.items() <= _current.items():
        return
    was_plain = not any(map(_language, _current.values()))
    _current.update(names)
    _set_in_c(_locale.LC_CTYPE, "C" if _current["LC_CTYPE"] == "C" else "C.UTF-8")
    # CPython decodes the separators of numbers in the encoding that these two name.
    for category in _locale.LC_NUMERIC, _locale.LC_MONETARY:
        _set_in_c(category, "any.UTF-8" if _language(_current[_CATEGORIES[category]]) else "C")
    languages = {category: _language(name) for category, name in _current.items()}
    if not was_plain or any(languages.values()):
        import_module("_fuelbox_locales").apply(languages)


def _by_locale(name: str, category: str) -> Any:
    """Return a function that is the adapter's while that category has a locale, and otherwise the original."""
    original = getattr(_locale, name)

    def function(*args: object) -> Any:
        language = _language(_current[category])
        return getattr(import_module("_fuelbox_locales"), name)(language, *args) if language else original(*args)

    function.__name__ = function.__qualname__ = name
    return function


_FUNCTIONS = {name: _by_locale(name, "LC_COLLATE") for name in ("strcoll", "strxfrm")}
_langinfo_in_c = _locale.nl_langinfo


def nl_langinfo(key: int, /) -> str:
    """Return the value for the locale information associated with key."""
    languages = {category: _language(name) for category, name in _current.items()}
    value = import_module("_fuelbox_locales").langinfo(languages, key) if any(languages.values()) else None
    return _langinfo_in_c(key) if value is None else str(value)


@after_import("_locale")
def _patch(module: Any) -> None:
    _set_in_c(_locale.LC_CTYPE, "C.UTF-8")
    vars(module).update(_FUNCTIONS, setlocale=setlocale, nl_langinfo=nl_langinfo)
