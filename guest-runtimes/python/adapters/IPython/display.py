"""The objects that a notebook's code passes to `display`."""

import io
import json
import os
from binascii import a2b_base64
from functools import partial
from html import escape
from typing import Any

from _fuelbox.notebook.display import DisplayHandle, display

__all__ = [
    "HTML", "JSON", "SVG", "Audio", "Code", "DisplayHandle", "FileLink", "IFrame", "Image", "Javascript", "Latex",
    "Markdown", "Math", "Pretty", "Video", "clear_output", "display", "display_html", "display_jpeg",
    "display_markdown", "display_png", "display_svg", "set_matplotlib_formats", "update_display",
]  # fmt: skip


class DisplayObject:
    """Content that is given directly, or by the name of its file. The sandbox cannot fetch a `url`."""

    def __init__(self, data: Any = None, url: str | None = None, filename: Any = None, **options: object) -> None:
        if isinstance(data, str) and data.startswith(("http://", "https://")) and len(data.split()) == 1:
            data, url = None, data
        elif isinstance(data, os.PathLike) or (isinstance(data, str) and len(data) < 4096 and os.path.isfile(data)):
            filename = data
        if filename is not None:
            with open(filename, "rb") as file:
                data = file.read()
        self.data, self.url, self.filename = data, url, filename

    def _text(self) -> str:
        if self.data is None:
            return self.url or ""
        return self.data.decode(errors="replace") if isinstance(self.data, bytes) else str(self.data)


class HTML(DisplayObject):
    _repr_html_ = DisplayObject._text


class Markdown(DisplayObject):
    _repr_markdown_ = DisplayObject._text


class Latex(Markdown):
    pass


class Math(DisplayObject):
    def _repr_markdown_(self) -> str:
        return f"$${self._text().strip('$')}$$"


class Code(DisplayObject):
    def __init__(self, data: Any = None, url: str | None = None, filename: Any = None, language: str = "") -> None:
        super().__init__(data, url, filename)
        self.language = language

    def _repr_markdown_(self) -> str:
        return f"```{self.language}\n{self._text()}\n```"


class Pretty(DisplayObject):
    __repr__ = DisplayObject._text


class JSON(DisplayObject):
    def __repr__(self) -> str:
        value = json.loads(self.data) if isinstance(self.data, str | bytes) else self.data
        return json.dumps(value, indent=2, ensure_ascii=False, default=str)


class SVG(DisplayObject):
    _repr_svg_ = DisplayObject._text


class Image(DisplayObject):
    """A picture. One that is neither a PNG nor a JPEG is shown as a PNG."""

    def __init__(self, data: Any = None, url: str | None = None, filename: Any = None, **options: object) -> None:
        super().__init__(data, url, filename)
        if isinstance(self.data, str):
            if "." in self.data:
                raise FileNotFoundError(f"there is no image file {self.data!r}")
            self.data = a2b_base64(self.data)

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        if self.data is None:
            return {"text/html": f'<img src="{escape(self.url or "")}">', "text/plain": self.url}
        if self.data.startswith(b"\xff\xd8"):
            return {"image/jpeg": self.data}
        if self.data.startswith(b"\x89PNG"):
            return {"image/png": self.data}
        from PIL import Image as pillow

        pillow.open(io.BytesIO(self.data)).convert("RGBA").save(png := io.BytesIO(), "PNG")
        return {"image/png": png.getvalue()}


class FileLink:
    def __init__(self, path: Any, *args: object, **options: object) -> None:
        self.path: str = os.fspath(path)

    def __repr__(self) -> str:
        return os.path.abspath(self.path)


class IFrame:
    def __init__(self, src: str, *args: object, **options: object) -> None:
        self.src = src

    def __repr__(self) -> str:
        return self.src


class Audio:
    """What only a browser can show."""

    def __init__(self, *args: object, **options: object) -> None:
        pass

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: it cannot be shown here; save it as a file for the user>"


class Video(Audio):
    pass


class Javascript(Audio):
    pass


def _display_as(mime: str, *values: object, raw: bool = False, **options: object) -> None:
    display(*({mime: value} for value in values) if raw else values, raw=raw)


display_html = partial(_display_as, "text/html")
display_markdown = partial(_display_as, "text/markdown")
display_svg = partial(_display_as, "image/svg+xml")
display_png = partial(_display_as, "image/png")
display_jpeg = partial(_display_as, "image/jpeg")


def update_display(value: object, **options: Any) -> None:
    DisplayHandle().update(value, **options)


def clear_output(wait: bool = False) -> None:
    """Do nothing. What has been shown stays in the outcome."""


def set_matplotlib_formats(*formats: str, **options: object) -> None:
    """Do nothing. Figures are always PNG."""
