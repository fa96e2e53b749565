"""Gives Pillow the codecs and the fonts that it was built without.

They are in `adapters/`, and are imported only when a picture needs them, since the host may have to fetch them.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from ..hooks import after_import
from ..origin import LIBRARY

# The versions of the libraries in the pinned imagecodecs wheel, as `PIL.features` reads them.
_VERSIONS = {"jpeglib_version": "8.0", "libtiff_version": "LIBTIFF, Version 4.7.2"}


def _codec(module: str, name: str) -> Callable[..., Any]:
    def create(*arguments: object) -> Any:
        return getattr(import_module(f"_fuelbox_pictures.{module}"), name)(*arguments)

    return create


def _forwarding_module(name: str, target: str) -> ModuleType:
    """Make a module that imports `target` when one of its public names is first used."""

    def forward(attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return getattr(import_module(target), attribute)

    module = ModuleType(name)
    vars(module).update(__getattr__=forward, __file__=f"{LIBRARY}/{name.replace('.', '/')}.pyc")
    return module


@after_import("PIL")
def _add_modules(pillow: Any) -> None:
    pillow._webp = sys.modules["PIL._webp"] = _forwarding_module("PIL._webp", "_fuelbox_pictures.webp")
    pillow._imagingft = sys.modules["PIL._imagingft"] = _forwarding_module("PIL._imagingft", "_fuelbox_fonts")


@after_import("PIL.Image")
def _add_codecs(image: Any) -> None:
    for codec, module in ("jpeg", "jpeg"), ("libtiff", "tiff"):
        setattr(image.core, f"{codec}_decoder", _codec(module, "Decoder"))
        setattr(image.core, f"{codec}_encoder", _codec(module, "Encoder"))
    vars(image.core).update(_VERSIONS)


@after_import("PIL.WebPImagePlugin")
def _pass_images_to_webp(plugin: Any) -> None:
    """The plugin gives its encoder a pointer for C, from `getim`. Ours needs the image itself."""
    convert = plugin._convert_frame

    def convert_frame(image: Any) -> Any:
        return SimpleNamespace(getim=lambda: convert(image))

    plugin._convert_frame = convert_frame
