"""Runs in a sandbox. It writes the file `picture` as `scaled.png` or `scaled.jpg`, in at most `argv[1]` bytes."""

import io
import sys
from pathlib import Path

from PIL import Image, ImageOps

# Models see no more detail than this.
MAX_SIDE = 1568
# A picture with few colours is a plot or a diagram, whose lines a JPEG would blur.
MAX_PLOT_COLOURS = 8192


def encoded(image: Image.Image, kind: str) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, quality=85)
    return file.getvalue()


def on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def main(max_bytes: int) -> None:
    original = Image.open("picture")
    original.thumbnail((MAX_SIDE, MAX_SIDE))
    image = on_white(ImageOps.exif_transpose(original))
    if image.getcolors(MAX_PLOT_COLOURS) and len(data := encoded(image, "PNG")) <= max_bytes:
        Path("scaled.png").write_bytes(data)
        return
    while len(data := encoded(image, "JPEG")) > max_bytes:
        side = int(max(image.size) * min(0.9, (max_bytes / len(data)) ** 0.5))
        image.thumbnail((side, side))
    Path("scaled.jpg").write_bytes(data)


main(int(sys.argv[1]))
