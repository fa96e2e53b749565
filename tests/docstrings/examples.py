"""Finds the examples in the libraries' docstrings, and makes each docstring into a program."""

import doctest
import importlib
import inspect
import re
from collections.abc import Iterator

MODULES = {
    "numpy": "char fft lib.recfunctions lib.stride_tricks linalg ma polynomial polynomial.polynomial random strings",
    "pandas": "api.extensions api.indexers api.types api.typing arrays tseries.offsets",
    "scipy": """cluster.hierarchy cluster.vq constants differentiate fft integrate interpolate io linalg ndimage
        optimize signal signal.windows sparse sparse.csgraph sparse.linalg spatial spatial.distance spatial.transform
        special stats stats.contingency stats.mstats stats.qmc""",
    "sklearn": """base calibration cluster compose covariance cross_decomposition datasets decomposition
        discriminant_analysis dummy ensemble feature_extraction feature_extraction.image feature_extraction.text
        feature_selection gaussian_process gaussian_process.kernels impute inspection isotonic kernel_approximation
        kernel_ridge linear_model manifold metrics metrics.cluster metrics.pairwise mixture model_selection multiclass
        multioutput naive_bayes neighbors neural_network pipeline preprocessing random_projection semi_supervised svm
        tree utils utils.class_weight utils.extmath utils.multiclass utils.random utils.sparsefuncs""",
}

# Examples that download, ask for input, or describe the machine.
UNSUITABLE = re.compile(
    r"https?://|s3://|fetch_|scipy\.datasets|scipy import .*datasets|clipboard|input\(|timeit|show_(config|runt|vers)"
)

# Each example prints what the interactive interpreter would. Drawing is left out, since it prints nothing.
PROGRAM = """\
import random, warnings
import matplotlib.pyplot as plt, numpy as np, pandas as pd, {package}
warnings.simplefilter("ignore")
random.seed(0)
np.random.seed(0)
plt.show = lambda: plt.close("all")
names = dict(np=np, pd=pd, __name__="__main__")
for source in {sources!r}:
    print(">>>", source.partition("\\n")[0])
    try:
        exec(compile(source, "<doctest example>", "single"), names)
    except Exception as error:
        print("raised", type(error).__name__, error)
plt.close("all")
"""


def programs() -> dict[str, str]:
    """By the name of what the docstring belongs to."""
    found, seen = {}, set()
    for name, docstring in _docstrings():
        try:
            examples = doctest.DocTestParser().get_examples(docstring)
        except ValueError:
            continue
        sources = [example.source for example in examples if not example.options.get(doctest.SKIP)]
        text = "".join(sources)
        if text and text not in seen and not UNSUITABLE.search(text):
            seen.add(text)
            seeded = [source.replace("default_rng()", "default_rng(0)") for source in sources]
            found[name] = PROGRAM.format(package=name.partition(".")[0], sources=seeded)
    return found


def _docstrings() -> Iterator[tuple[str, str]]:
    for package, submodules in MODULES.items():
        for module in package, *(f"{package}.{name}" for name in submodules.split()):
            for name, member in _members(module, importlib.import_module(module)):
                inner = _members(name, member) if inspect.isclass(member) else ()
                for path, documented in (name, member), *inner:
                    if isinstance(docstring := getattr(documented, "__doc__", None), str):
                        yield path, docstring


def _members(prefix: str, owner: object) -> list[tuple[str, object]]:
    return [(f"{prefix}.{name}", getattr(owner, name, None)) for name in dir(owner) if not name.startswith("_")]
