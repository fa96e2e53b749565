"""Sends figures to the host: those that the program shows, and those of matplotlib that it leaves open."""

import io
import sys
import time
import warnings
from contextlib import suppress
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from .. import hostcall, protocol
from ..hooks import after_import

# pyplot's own mapping of open figures, once pyplot is imported. Every run checks it, so it is held directly.
_managers: dict[int, Any] = {}
_pyplot: Any = None
# The PNG that was last sent for each figure.
_sent: WeakKeyDictionary[Any, bytes] = WeakKeyDictionary()
# Figures that `pause` would have put on the screen. Only their last frame is sent.
_animated: WeakSet[Any] = WeakSet()


def capture_open_figures() -> None:
    """Send each open figure and close it, as a notebook does after a cell."""
    if not _managers:
        return
    with warnings.catch_warnings(action="ignore"):
        for figure in _open_figures():
            try:
                send(figure)
            except Exception as error:
                # The program did not ask for this figure to be drawn, so the error does not fail the run.
                with suppress(Exception):
                    print(f"A figure that was left open could not be drawn: {error}", file=sys.stderr)
    _close_all()


def _open_figures() -> list[Any]:
    """Return the open figures that have more than a background, in the order of their numbers."""
    figures = [_managers[number].canvas.figure for number in sorted(_managers)]
    return [figure for figure in figures if len(figure.get_children()) > 1]


def _close_all() -> None:
    _animated.clear()
    _pyplot.close("all")


def send(figure: Any) -> None:
    """Send a figure, unless it looks as it did when it was last sent."""
    _animated.discard(figure)
    if figure in _sent and not figure.stale:
        return
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi="figure")
    figure.stale = False
    if (png := file.getvalue()) != _sent.get(figure):
        _sent[figure] = png
        hostcall.send(protocol.FIGURE, png)


@after_import("matplotlib.figure")
def _patch_figure(module: Any) -> None:
    @wraps(module.Figure.show)
    def show(self: Any, warn: bool = True) -> None:
        send(self)

    module.Figure.show = show


@after_import("matplotlib.backend_bases")
def _patch_manager(module: Any) -> None:
    destroy = module.FigureManagerBase.destroy

    def send_and_destroy(self: Any) -> None:
        if self.canvas.figure in _animated:
            send(self.canvas.figure)
        destroy(self)

    module.FigureManagerBase.destroy = send_and_destroy


@after_import("matplotlib.pyplot")
def _patch_pyplot(pyplot: Any) -> None:
    global _managers, _pyplot
    _managers, _pyplot = pyplot._pylab_helpers.Gcf.figs, pyplot
    switch = pyplot.switch_backend

    @wraps(pyplot.show)
    def show(block: bool | None = None) -> None:
        # On a desktop, a call that blocks returns when the windows have been closed.
        blocks = not pyplot.isinteractive() if block is None else block
        try:
            for figure in _open_figures():
                send(figure)
        finally:
            if blocks:
                _close_all()

    @wraps(pyplot.pause)
    def pause(interval: float) -> None:
        _animated.update(_open_figures())
        time.sleep(max(interval, 0))

    @wraps(switch)
    def switch_backend(newbackend: Any) -> None:
        with_windows = pyplot.backend_registry.list_builtin(pyplot.matplotlib.backends.BackendFilter.INTERACTIVE)
        switch("agg" if str(newbackend).lower() in with_windows else newbackend)

    vars(pyplot).update(show=show, pause=pause, switch_backend=switch_backend)


@after_import("PIL.Image")
def _patch_pillow(module: Any) -> None:
    @wraps(module.Image.show)
    def show(self: Any, title: str | None = None) -> None:
        file = io.BytesIO()
        (self if self.mode in {"1", "L", "LA", "P", "RGB", "RGBA"} else self.convert("RGB")).save(file, "PNG")
        hostcall.send(protocol.FIGURE, file.getvalue())

    module.Image.show = show


@after_import("plotly.io._renderers")
def _patch_plotly(module: Any) -> None:
    @wraps(module.show)
    def show(fig: Any, renderer: str | None = None, validate: bool = True, **kwargs: object) -> None:
        from plotly.io.json import to_json_plotly

        figure = module.validate_coerce_fig_to_dict(fig, validate)
        if "config" in kwargs:
            figure["config"] = kwargs["config"]
        hostcall.send(protocol.DISPLAY, b"application/vnd.plotly.v1+json\n" + to_json_plotly(figure).encode())

    module.show = show
