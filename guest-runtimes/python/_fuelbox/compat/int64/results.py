"""Widens the indices and counts that libraries return, so that arithmetic on them does not wrap at 32 bits."""

from collections.abc import Callable, Iterator
from functools import partial, reduce, wraps
from types import GeneratorType
from typing import Any

from ...hooks import after_import, force_setattr
from .callers import wants_int64

type Widen = Callable[[Any], Any]

_np: Any = None


def widen_all(result: Any) -> Any:
    """Widen each int32 in a result."""
    kind = type(result)
    if kind is _np.intp:
        return _np.int64(result)
    if isinstance(result, tuple | list):
        return _rebuild(result, map(widen_all, result))
    if kind is dict:
        return {key: widen_all(value) for key, value in result.items()}
    if kind is GeneratorType:
        return (widen_all(item) for item in result)
    return result.astype(_np.int64) if getattr(getattr(result, "dtype", None), "type", None) is _np.intp else result


def _rebuild(sequence: Any, items: Any) -> Any:
    return getattr(sequence, "_make", type(sequence))(items)


# Some results include the caller's own data, whose type must not change. The next functions widen only the rest.


def _widen_first(result: Any) -> Any:
    return _rebuild(result, (widen_all(result[0]), *result[1:])) if isinstance(result, tuple) else widen_all(result)


def _widen_rest(result: Any) -> Any:
    return _rebuild(result, (result[0], *map(widen_all, result[1:]))) if isinstance(result, tuple) else result


def _widen_if_tuple(result: Any) -> Any:
    return widen_all(result) if type(result) is tuple else result


# For each module: a way to widen results, and the functions that it applies to. Listing a method also covers its
# overrides.
_RESULTS: dict[str, dict[Widen, str]] = {
    "numpy": {
        widen_all: """argmax argmin argpartition argsort argwhere bincount count_nonzero digitize flatnonzero lexsort
            mask_indices nanargmax nanargmin nonzero ravel_multi_index searchsorted tril_indices tril_indices_from
            triu_indices triu_indices_from unravel_index ix_ linalg.matrix_rank
            ndarray.argmax ndarray.argmin ndarray.argpartition ndarray.argsort ndarray.nonzero ndarray.searchsorted""",
        _widen_first: "histogram",
        _widen_rest: "intersect1d unique unique_all unique_counts unique_inverse linalg.lstsq",
        _widen_if_tuple: "where",
    },
    "numpy.strings": {widen_all: "count find index rfind rindex str_len"},
    "numpy.char": {widen_all: "count find index rfind rindex str_len"},
    "numpy.ma": {
        widen_all: """argmax argmin argsort count count_masked nonzero flatnotmasked_edges notmasked_edges
            MaskedArray.argmax MaskedArray.argmin MaskedArray.argsort MaskedArray.count MaskedArray.nonzero""",
        _widen_rest: "unique",
        _widen_if_tuple: "where",
    },
    "pandas": {
        widen_all: """DataFrame.memory_usage Series.argmax Series.argmin Series.argsort Series.searchsorted
            Index.argmax Index.argmin Index.argsort Index.searchsorted Index.get_indexer Index.get_indexer_for
            Index.get_indexer_non_unique MultiIndex.get_locs DatetimeIndex.indexer_at_time
            DatetimeIndex.indexer_between_time api.extensions.ExtensionArray.argsort
            api.extensions.ExtensionArray.searchsorted""",
        _widen_first: "cut qcut factorize Series.factorize Index.factorize api.extensions.ExtensionArray.factorize",
        _widen_rest: "Index.join Index.reindex Index.sort_values Index.sortlevel",
    },
    "scipy.optimize": {widen_all: "linear_sum_assignment"},
    "scipy.signal": {widen_all: "argrelextrema argrelmax argrelmin find_peaks find_peaks_cwt peak_prominences"},
    "scipy.spatial": {widen_all: "cKDTree.query cKDTree.query_pairs cKDTree.count_neighbors"},
    "scipy.ndimage": {widen_all: "histogram"},
    "scipy.sparse": {widen_all: "_base._spbase.count_nonzero"},
    "scipy.special": {widen_all: "factorial factorial2 factorialk"},
    "sklearn.datasets": {widen_all: "make_circles make_moons"},
    "sklearn.metrics": {widen_all: "multilabel_confusion_matrix precision_recall_fscore_support"},
    "sklearn.metrics.pairwise": {widen_all: "pairwise_distances_argmin pairwise_distances_argmin_min"},
    "sklearn.model_selection": {widen_all: "BaseCrossValidator.split BaseShuffleSplit.split"},
    "sklearn.neighbors": {widen_all: "_base.KNeighborsMixin.kneighbors BallTree.query KDTree.query"},
    "sklearn.mixture": {widen_all: "_base.BaseMixture.predict _base.BaseMixture.fit_predict"},
    "sklearn.feature_selection": {widen_all: "SelectorMixin.get_support"},
}


def widened(function: Any, name: str, widen: Widen = widen_all) -> Any:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return widen(result) if wants_int64(name, wrapper) else result

    return wrapper


def _owners(owner: Any, name: str) -> Iterator[Any]:
    """Yield `owner` and, if it is a class, each subclass that overrides the method."""
    yield owner
    pending: list[type] = type.__subclasses__(owner) if isinstance(owner, type) else []
    while pending:
        subclass = pending.pop()
        pending += type.__subclasses__(subclass)
        if name in vars(subclass):
            yield subclass


def _patch(table: dict[Widen, str], module: Any) -> None:
    for widen, paths in table.items():
        for path in paths.split():
            *parents, name = path.split(".")
            for owner in dict.fromkeys(_owners(reduce(getattr, parents, module), name)):
                force_setattr(owner, name, widened(getattr(owner, name), name, widen))


@after_import("numpy._core")
def _remember_numpy(module: Any) -> None:
    global _np
    _np = module


for _name, _table in _RESULTS.items():
    after_import(_name)(partial(_patch, _table))
