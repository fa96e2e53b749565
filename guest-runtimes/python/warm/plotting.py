"""matplotlib with its list of fonts, pandas' plots, and Pillow."""

import importlib
import io
import threading

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib import font_manager, mathtext
from PIL import Image

for name in (
    *("matplotlib.animation", "matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg", "pylab"),
    *("mpl_toolkits.axes_grid1", "PIL.ImageDraw", "PIL.ImageEnhance", "PIL.ImageFilter", "PIL.ImageOps"),
):
    importlib.import_module(name)
Image.init()

# matplotlib builds its grammar for formulas at first use, and every logarithmic axis needs it.
axes = pd.DataFrame({"a": [1, 20]}).plot(logy=True, title="$x^2$")
axes.figure.tight_layout()
axes.figure.savefig(io.BytesIO(), format="png")
plt.close("all")
del axes

# A loaded font holds an open file, which an image cannot keep.
font_manager._get_font.cache_clear()
mathtext.MathTextParser._parse_cached.cache_clear()
vars(mathtext.MathTextParser._parser).pop("_state_stack", None)

# Listing the fonts starts a timer thread, which must end before the image is saved.
for thread in threading.enumerate()[1:]:
    thread.join()
