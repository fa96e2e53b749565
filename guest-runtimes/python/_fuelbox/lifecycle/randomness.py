"""An image holds generators that were seeded when it was built. Each run seeds them again.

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

# Where modules keep an instance of `random.Random` that they seed from the system.
_GENERATORS = {
    "random": ("_inst",),
    "sympy.core.random": ("rng", "_assumptions_rng"),
    "sympy.core.symbol": ("Dummy._prng",),
}

# By module. These hold the generators themselves, so it does not matter what `sys.modules` has under the name.
_seeders: dict[str, Callable[[], object]] = {}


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
    """scipy, pandas and scikit-learn draw from this one too."""
    _seeders["numpy"] = partial(_seed_legacy, module.mtrand._rand)


def register_generator(generator: Any) -> None:
    """For an image's script: also seed a numpy `RandomState` or `Generator` that no name leads to."""
    _seeders[str(id(generator))] = partial(_seed_legacy if hasattr(generator, "seed") else _seed_pcg, generator)


def _seed_legacy(generator: Any) -> None:
    # Without an argument, `seed` takes several times as long.
    generator.seed(memoryview(urandom(16)).cast("I"))


def _seed_pcg(generator: Any) -> None:
    state = generator.bit_generator.state
    state["state"]["state"] = int.from_bytes(urandom(16))
    generator.bit_generator.state = state


def seed_in_place() -> None:
    """For a plugin, whose calls can cost less than seeding does: keep only the generators that programs use, and fill
    their states with random bytes directly. Only numpy can give a view of an object's memory.
    """
    for name in _seeders.keys() - {"random._inst", "numpy", "tempfile"}:
        del _seeders[name]
    for name, seeder in _seeders.items():
        if "numpy" in sys.modules and isinstance(seeder, partial):
            # This also drops a normal variate that is waiting to be used.
            seeder()
            with suppress(Exception):
                _seeders[name] = partial(_fill, _state_of(seeder.args[0]), seeder.args[0])


def _state_of(generator: Any) -> memoryview:
    if hasattr(generator, "getstate"):
        owner, words = generator, generator.getstate()[1][:-1]
    else:
        owner, words = generator._bit_generator, generator.get_state()[1]
    place = {"version": 3, "typestr": "|u1", "shape": (type(owner).__basicsize__,), "data": (id(owner), False)}
    whole = memoryview(sys.modules["numpy"].asarray(SimpleNamespace(__array_interface__=place)))
    state = struct.pack("624I", *words)
    return whole[bytes(whole).index(state) :][: len(state)]


def _fill(state: memoryview, _kept_alive: object) -> None:
    state[:] = urandom(len(state))


@after_import("tempfile")
def _tempfile(module: Any) -> None:
    # Emptied, the sequence makes a new generator when it is next asked for a name.
    _seeders["tempfile"] = vars(module._get_candidate_names()).clear


@after_import("joblib._multiprocessing_helpers")
def _joblib(module: Any) -> None:
    # A sequence like tempfile's, which it uses once, to find out whether semaphores work.
    vars(module).pop("_rand", None)
