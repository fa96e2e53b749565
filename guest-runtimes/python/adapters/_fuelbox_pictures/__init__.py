"""Pillow's codecs for JPEG, WebP and compressed TIFF, over the libraries in the imagecodecs wheel.

Each module here has the interface of the C code that Pillow was built without, so Pillow's own plugins still read and
write the metadata. `_fuelbox/compat/pictures.py` installs them.
"""

# They are imported together, so that a saved session never mixes the modules of two releases.
from . import jpeg, tiff, webp

__all__ = ["jpeg", "tiff", "webp"]
