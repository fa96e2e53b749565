"""Reseeds the random generators in an image, which would otherwise give every run the same numbers.

A test scans the heap of the largest image for generators that are missing here.
"""

import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from os import urandom
from types import SimpleNamespace
from typing import Any

from ..hooks import after_import

# For each module, the attributes that hold a `random.Random` which it seeds from the system.
_GENERATORS = {
    "random": ("_inst",),
    "sympy.core.random": ("rng", "_assumptions_rng"),
    "sympy.core.symbol": ("Dummy._prng",),
}

# The function that reseeds each generator. It holds the generator itself, so it works whatever the program does to
# `sys.modules`.
_seeders: dict[str, Callable[[], object]] = {}
_of_added_packages: set[str] = set()


def reseed() -> None:
    for seeder in _seeders.values():
        seeder()


def _register(paths: tuple[str, ...], module: Any) -> None:
    for path in paths:
        generator = attrgetter(path)(module)
        _seeders[f"{module.__name__}.{path}"] = partial(_seed_twister, generator)


def _seed_twister(generator: Any) -> None:
    generator.seed(int.from_bytes(urandom(32)))


for _name, _paths in _GENERATORS.items():
    after_import(_name)(partial(_register, _paths))


@after_import("numpy.random")
def _numpy(module: Any) -> None:
    """Register numpy's global generator, which scipy, pandas and scikit-learn use too."""
    _seeders["numpy"] = partial(_seed_legacy, module.mtrand._rand)


def register_generator(generator: Any, is_added: bool = False) -> None:
    """Also reseed this `random.Random`, or numpy's `RandomState` or `Generator`. An image's script calls it."""
    for_numpy = _seed_legacy if hasattr(generator, "seed") else _seed_pcg
    _seeders[str(id(generator))] = partial(_seed_twister if hasattr(generator, "getstate") else for_numpy, generator)
    if is_added:
        _of_added_packages.add(str(id(generator)))


def _seed_legacy(generator: Any) -> None:
    # Without an argument, `seed` takes several times as long.
    generator.seed(memoryview(urandom(16)).cast("I"))


def _seed_pcg(generator: Any) -> None:
    state = generator.bit_generator.state
    state["state"]["state"] = int.from_bytes(urandom(16))
    generator.bit_generator.state = state


def make_reseeding_cheap() -> None:
    """Make `reseed` cheaper for a plugin, whose calls can cost less than seeding does.

    Only the generators that programs use are kept. If numpy is loaded, their states are from now on overwritten with
    random bytes directly; without numpy there is no way to get a view of an object's memory.
    """
    for name in _seeders.keys() - {"random._inst", "numpy", "tempfile"} - _of_added_packages:
        del _seeders[name]
    for name, seeder in _seeders.items():
        if "numpy" in sys.modules and isinstance(seeder, partial):
            # This also drops a normal variate that is waiting to be used.
            seeder()
            with suppress(Exception):
                _seeders[name] = partial(_fill, _state_of(seeder.args[0]), seeder.args[0])


def _state_of(generator: Any) -> memoryview:
    """Return a writable view of a Mersenne Twister's state, found by searching the object's memory for it."""
    if hasattr(generator, "getstate"):
        owner, words = generator, generator.getstate()[1][:-1]
    else:
        owner, words = generator._bit_generator, generator.get_state()[1]
    interface = {"version": 3, "typestr": "|u1", "shape": (type(owner).__basicsize__,), "data": (id(owner), False)}
    whole = memoryview(sys.modules["numpy"].asarray(SimpleNamespace(__array_interface__=interface)))
    state = struct.pack("624I", *words)
    return whole[bytes(whole).index(state) :][: len(state)]


def _fill(state: memoryview, _kept_alive: object) -> None:
    state[:] = urandom(len(state))


@after_import("tempfile")
def _tempfile(module: Any) -> None:
    # Once its attributes are cleared, the sequence makes a new generator when it is next asked for a name.
    _seeders["tempfile"] = vars(module._get_candidate_names()).clear


@after_import("joblib._multiprocessing_helpers")
def _joblib(module: Any) -> None:
    # This holds a generator like tempfile's. joblib uses it only once, to test semaphores, so it can be dropped.
    vars(module).pop("_rand", None)
