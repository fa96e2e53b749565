"""`pip`, which says what is installed. Only the host can add a package."""

import re
import sys
from contextlib import suppress
from typing import Any

from _fuelbox import protocol
from _fuelbox.lifecycle import process

from ..call import Call, Failure

# The options of `pip install` that are followed by a value.
_WITH_VALUE = frozenset({"-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-t", "--target", "-c"})
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


async def run(call: Call, folders: list[Any]) -> int:
    process.set_folders(folders)
    action, *words = [word for word in call.args if word not in ("-q", "--quiet")] or [""]
    if action == "install":
        return await _install(call, _requirements(words))
    if action == "show":
        return await _show(call, [word for word in words if not word.startswith("-")])
    if action not in ("list", "freeze"):
        call.refuse(action or "a call without a command", "it has install, list, freeze and show")
    for name, version in _installed():
        await call.print(f"{name}=={version}" if action == "freeze" else f"{name:24} {version}")
    return 0


def _requirements(words: list[str]) -> list[str]:
    requirements = []
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "--requirement"):
            with open(word, encoding="utf-8-sig") as file:
                lines = (line.partition("#")[0].strip() for line in file)
                requirements += [line for line in lines if line and not line.startswith("-")]
        elif before not in _WITH_VALUE and not word.startswith("-"):
            requirements.append(word)
    return requirements


def _version(name: str) -> str | None:
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    return None


def _installed() -> list[tuple[str, str]]:
    """A package that is fetched at its first import is listed once it has been."""
    from importlib import metadata

    return sorted({(each.name, each.version) for each in metadata.distributions()}, key=lambda each: each[0].lower())


async def _install(call: Call, requirements: list[str]) -> int:
    from importlib.util import find_spec

    from packaging.requirements import Requirement

    if not requirements:
        raise Failure("name a package to install")
    missing = []
    for text in requirements:
        name = match[0] if (match := _NAME.match(text)) else text
        version = _version(name) if match else None
        if version and not Requirement(text).specifier.contains(version, prereleases=True):
            missing.append(f"{text} (it has {version})")
        elif version or (name.isidentifier() and (name in sys.modules or find_spec(name))):
            await call.print(f"Requirement already satisfied: {text}" + (f" ({version})" if version else ""))
        else:
            missing.append(text)
    if missing:
        raise Failure(
            f"cannot install {', '.join(missing)}: the sandbox has no network, and only its host can add a package, "
            f"with `--with NAME` or `requirements`. It has the standard library and "
            f"{', '.join(protocol.PACKAGES)}; `pip list` shows more."
        )
    return 0


async def _show(call: Call, names: list[str]) -> int:
    for name in names:
        if version := _version(name):
            await call.print(f"Name: {name}\nVersion: {version}")
        else:
            call.warn(f"{name} is not installed")
    return call.status
