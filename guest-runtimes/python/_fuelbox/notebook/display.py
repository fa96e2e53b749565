"""Shows values as a notebook does. The richest form goes to the outcome's `displays`, and plain text to stdout.

A picture has no text. For all else, stdout alone tells a reader what was shown.
"""

import re
import sys
from binascii import a2b_base64
from typing import Any

from .. import hostcall, protocol
from ..compat import plots

# The media types that the host takes, the best first, with the method that gives each.
_METHODS = {
    "application/vnd.plotly.v1+json": "",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "text/markdown": "_repr_markdown_",
    "text/html": "_repr_html_",
}
# Longer text loses its middle. A notebook does not print all of a list of a million either.
_MAX_CHARS = 20_000


class DisplayHandle:
    """What `display(..., display_id=True)` returns. Nothing can be taken back, so an update is shown anew."""

    def update(self, value: object, **options: Any) -> None:
        display(value, raw=options.get("raw", False))

    display = update


def display(*values: object, raw: bool = False, display_id: object = None, **options: object) -> DisplayHandle | None:
    """Show each value: a table, a figure, an image, HTML, Markdown or anything else.

    With `raw`, each value is a dict of contents by media type.
    """
    for value in values:
        if raw and isinstance(value, dict):
            _publish(value, value.get("text/plain"))
        else:
            show(value)
    return DisplayHandle() if display_id else None


def show(value: Any) -> None:
    kind: Any = type(value)
    classes = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
    if "matplotlib.figure.Figure" in classes:
        plots.send(value)
    elif "plotly.basedatatypes.BaseFigure" in classes:
        value.show()
    elif hasattr(kind, "_ipython_display_"):
        value._ipython_display_()
    else:
        bundle = _bundle_of(value)
        has_text = kind.__repr__ is not object.__repr__ or not bundle
        _publish(bundle, text_of(value) if has_text else bundle.get("text/plain"))


def text_of(value: object) -> str:
    return _shorten(repr(value))


def _shorten(text: str) -> str:
    if len(text) <= _MAX_CHARS:
        return text
    half = _MAX_CHARS // 2
    return f"{text[:half]}\n[... {len(text) - _MAX_CHARS} characters cut; print() shows all ...]\n{text[-half:]}"


def _bundle_of(value: Any) -> dict[str, Any]:
    """Return the value's contents by media type, which include the best that it has."""
    bundle = dict(_ask(value, "_repr_mimebundle_", include=None, exclude=None) or {})
    # A photograph takes ten times the room as a PNG.
    is_photograph = hasattr(type(value), "_repr_jpeg_") and getattr(value, "format", None) == "JPEG"
    for mime, method in _METHODS.items():
        if mime in bundle:
            break
        if method and not (is_photograph and mime == "image/png") and (content := _ask(value, method)) is not None:
            return bundle | {mime: content}
    return bundle


def _ask(value: Any, method: str, **arguments: object) -> Any:
    """Call one of IPython's methods, if the value has it. It may return its content together with metadata."""
    try:
        function = getattr(value, method, None) if hasattr(type(value), method) else None
        content = function(**arguments) if callable(function) else None
    except Exception as error:
        print(f"{type(value).__name__}.{method} failed: {error!r}", file=sys.stderr)
        return None
    return content[0] if isinstance(content, tuple) else content


def _publish(bundle: dict[str, Any], text: str | None) -> None:
    mime = next((mime for mime in _METHODS if mime in bundle), None)
    if mime is None:
        print(_shorten(str(bundle if text is None else text)))
        return
    content = bundle[mime]
    hostcall.send(protocol.DISPLAY, f"{mime}\n".encode() + _as_bytes(mime, content))
    if mime.startswith("text/"):
        content = content.decode(errors="replace") if isinstance(content, bytes) else str(content)
        if text := text or _shorten(_html_to_text(content) if mime == "text/html" else content):
            print(text)


def _as_bytes(mime: str, content: Any) -> bytes:
    if isinstance(content, bytes | bytearray):
        return bytes(content)
    if mime in ("image/png", "image/jpeg"):
        return a2b_base64(content)
    return hostcall.to_json(content) if isinstance(content, dict) else str(content).encode("utf-8", "replace")


def _html_to_text(html: str) -> str:
    """Return the words of a page, with a line for each block and a tab between the cells of a table."""
    from html import unescape

    text = re.sub(r"(?is)<(script|style)\b.*?</\1\s*>|<!--.*?-->", "", html)
    text = re.sub(r"\s+", " ", text)
    text = re.sub(r"(?i) ?</t[dh]\s*> ?", "\t", text)
    text = re.sub(r"(?i)</?(?:br|p|div|tr|li|h[1-6]|table|caption|pre|ul|ol|hr)\b[^<>]*>", "\n", text)
    lines = (line.strip(" ").rstrip("\t ") for line in unescape(re.sub(r"</?[A-Za-z!][^<>]*>", "", text)).split("\n"))
    return "\n".join(filter(None, lines))
