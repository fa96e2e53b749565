"""Finds the pinned packages of `abiN/linking/packages.toml`. The host mounts each when it is first asked for."""

import marshal
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType
from typing import Any

from .. import hostcall, protocol
from ..origin import LIBRARY

_external: Any = sys.modules["_frozen_importlib_external"]
# The flags of a `.pyc` file that is never compared with its source, and the hash that it then does not need.
_UNCHECKED = (1).to_bytes(4, "little") + bytes(8)
# No package has a longer name.
_MAX_NAME = 64

# The folders of the packages that have been mounted.
_folders: list[str] = []
# The top-level modules that the guest's libraries have looked for in vain as they started.
not_found: set[str] = set()


def _mount(name: str) -> list[str]:
    """Return the folder of the package that has this module or distribution, in a list that is empty if none has."""
    if len(name) > _MAX_NAME or not name.isascii():
        return []
    folder = hostcall.send(protocol.MOUNT_PACKAGE, name.encode()).decode()
    if folder and folder not in _folders:
        _folders.append(folder)
    return [folder] if folder else []


def _is_library_starting() -> bool:
    """Whether the innermost module that is being imported is one of the guest's own.

    Those look for packages that they can do without, and that must not fetch one.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(LIBRARY)


class Finder:
    """The last finder on `sys.meta_path`, so that the program's own modules and the host's packages come first."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None:
            return None
        if _is_library_starting():
            not_found.add(name)
            return None
        return PathFinder.find_spec(name, _mount(name))

    @staticmethod
    def find_distributions(context: Any = None) -> Iterable[Any]:
        """Serve `importlib.metadata`. Listing all distributions fetches nothing, so it shows only those in use."""
        if context is not None and context.path is not sys.path:
            return ()
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        name = context and context.name
        folders = _mount(name) if name else _folders
        return MetadataPathFinder.find_distributions(DistributionFinder.Context(name=name, path=folders))


def compile_for_host(paths: list[str]) -> None:
    """Send the host the path and then the content of the `.pyc` file for each source."""
    for path in paths:
        with open(path, "rb") as file:
            source = file.read()
        try:
            code = compile(source, path, "exec", dont_inherit=True)
        except SyntaxError, ValueError, RecursionError, MemoryError:
            # Importing it will raise the same error. Packages do carry such files, as templates or test data.
            continue
        hostcall.send(protocol.ATTACH, _external.cache_from_source(path).encode())
        hostcall.send(protocol.ATTACH, _external.MAGIC_NUMBER + _UNCHECKED + marshal.dumps(code))
