"""Widens the indices and counts that libraries return, so that arithmetic on them does not wrap at 32 bits."""

from collections.abc import Callable, Iterator
from functools import partial, reduce, wraps
from types import GeneratorType
from typing import Any

from .hooks import after_import, replace
from .int64_callers import wants_int64

type Widen = Callable[[Any], Any]

_np: Any = None


def everything(result: Any) -> Any:
    """Widen each int32 in a result."""
    kind = type(result)
    if kind is _np.intp:
        return _np.int64(result)
    if isinstance(result, tuple | list):
        return _like(result, map(everything, result))
    if kind is dict:
        return {key: everything(value) for key, value in result.items()}
    if kind is GeneratorType:
        return (everything(item) for item in result)
    return result.astype(_np.int64) if getattr(getattr(result, "dtype", None), "type", None) is _np.intp else result


def _like(sequence: Any, items: Any) -> Any:
    return getattr(sequence, "_make", type(sequence))(items)


# Parts of some results are the caller's own data, whose type has to stay.


def _first(result: Any) -> Any:
    return _like(result, (everything(result[0]), *result[1:])) if isinstance(result, tuple) else everything(result)


def _rest(result: Any) -> Any:
    return _like(result, (result[0], *map(everything, result[1:]))) if isinstance(result, tuple) else result


def _if_tuple(result: Any) -> Any:
    return everything(result) if type(result) is tuple else result


# By module: what to widen in the results of which functions. A method stands for its overrides too.
_RESULTS: dict[str, dict[Widen, str]] = {
    "numpy": {
        everything: """argmax argmin argpartition argsort argwhere bincount count_nonzero digitize flatnonzero lexsort
            mask_indices nanargmax nanargmin nonzero ravel_multi_index searchsorted tril_indices tril_indices_from
            triu_indices triu_indices_from unravel_index ix_ linalg.matrix_rank
            ndarray.argmax ndarray.argmin ndarray.argpartition ndarray.argsort ndarray.nonzero ndarray.searchsorted""",
        _first: "histogram",
        _rest: "intersect1d unique unique_all unique_counts unique_inverse linalg.lstsq",
        _if_tuple: "where",
    },
    "numpy.strings": {everything: "count find index rfind rindex str_len"},
    "numpy.char": {everything: "count find index rfind rindex str_len"},
    "numpy.ma": {
        everything: """argmax argmin argsort count count_masked nonzero flatnotmasked_edges notmasked_edges
            MaskedArray.argmax MaskedArray.argmin MaskedArray.argsort MaskedArray.count MaskedArray.nonzero""",
        _rest: "unique",
        _if_tuple: "where",
    },
    "pandas": {
        everything: """DataFrame.memory_usage Series.argmax Series.argmin Series.argsort Series.searchsorted
            Index.argmax Index.argmin Index.argsort Index.searchsorted Index.get_indexer Index.get_indexer_for
            Index.get_indexer_non_unique MultiIndex.get_locs DatetimeIndex.indexer_at_time
            DatetimeIndex.indexer_between_time api.extensions.ExtensionArray.argsort
            api.extensions.ExtensionArray.searchsorted""",
        _first: "cut qcut factorize Series.factorize Index.factorize api.extensions.ExtensionArray.factorize",
        _rest: "Index.join Index.reindex Index.sort_values Index.sortlevel",
    },
    "scipy.optimize": {everything: "linear_sum_assignment"},
    "scipy.signal": {everything: "argrelextrema argrelmax argrelmin find_peaks find_peaks_cwt peak_prominences"},
    "scipy.spatial": {everything: "cKDTree.query cKDTree.query_pairs cKDTree.count_neighbors"},
    "scipy.ndimage": {everything: "histogram"},
    "scipy.sparse": {everything: "_base._spbase.count_nonzero"},
    "scipy.special": {everything: "factorial factorial2 factorialk"},
    "sklearn.datasets": {everything: "make_circles make_moons"},
    "sklearn.metrics": {everything: "multilabel_confusion_matrix precision_recall_fscore_support"},
    "sklearn.metrics.pairwise": {everything: "pairwise_distances_argmin pairwise_distances_argmin_min"},
    "sklearn.model_selection": {everything: "BaseCrossValidator.split BaseShuffleSplit.split"},
    "sklearn.neighbors": {everything: "_base.KNeighborsMixin.kneighbors BallTree.query KDTree.query"},
    "sklearn.mixture": {everything: "_base.BaseMixture.predict _base.BaseMixture.fit_predict"},
    "sklearn.feature_selection": {everything: "SelectorMixin.get_support"},
}


def widened(function: Any, name: str, widen: Widen = everything) -> Any:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return widen(result) if wants_int64(name, wrapper) else result

    return wrapper


def _owners(owner: Any, name: str) -> Iterator[Any]:
    """A module, or a class and those of its subclasses that override the method."""
    yield owner
    pending: list[type] = type.__subclasses__(owner) if isinstance(owner, type) else []
    while pending:
        subclass = pending.pop()
        pending += type.__subclasses__(subclass)
        if name in vars(subclass):
            yield subclass


def _mend(table: dict[Widen, str], module: Any) -> None:
    for widen, paths in table.items():
        for path in paths.split():
            *parents, name = path.split(".")
            for owner in dict.fromkeys(_owners(reduce(getattr, parents, module), name)):
                replace(owner, name, widened(getattr(owner, name), name, widen))


@after_import("numpy._core")
def _remember(module: Any) -> None:
    global _np
    _np = module


for _name, _table in _RESULTS.items():
    after_import(_name)(partial(_mend, _table))
