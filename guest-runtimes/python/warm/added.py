"""An image with the host's packages in place. `guests/python/added/image.rs` gives its arguments.

Whatever fails to import here is left to the program, which then gets the error, or has what the import needed.
"""

import gc
import importlib
import os
import random
import sys
from contextlib import suppress
from typing import Any

from _fuelbox.lifecycle import image, process, randomness

ARGUMENTS: dict[str, Any] = globals()["ARGUMENTS"]
# The streams and the root come before these.
OTHER_DESCRIPTORS = range(4, 256)
# numpy takes a seed of 128 bits from the system, and no program writes one that is nearly as long.
SYSTEM_SEED = 1 << 96


def preload(modules: list[str]) -> None:
    """Import these modules, and have each run reseed the generators that they seed from the system."""
    seed, from_system = random.Random.seed, {}

    def note_seed(generator: Any, a: Any = None, version: int = 2) -> None:
        from_system[generator] = a is None
        seed(generator, a, version)

    gc.collect()
    gc.freeze()
    random.Random.seed = note_seed  # type: ignore[assignment]
    for module in modules:
        with suppress(BaseException):
            importlib.import_module(module)
    random.Random.seed = seed  # type: ignore[method-assign]

    if numpy := sys.modules.get("numpy.random"):
        for made in gc.get_objects():
            if type(made) in (numpy.RandomState, numpy.Generator):
                entropy = getattr(made._bit_generator.seed_seq, "entropy", None)
                from_system[made] = isinstance(entropy, int) and entropy > SYSTEM_SEED
    for generator in filter(from_system.get, from_system):
        randomness.register_generator(generator, is_added=True)


def is_open(descriptor: int) -> bool:
    with suppress(OSError):
        return bool(os.fstat(descriptor))
    return False


process.set_folders(ARGUMENTS["folders"])
for script in ARGUMENTS["scripts"]:
    with suppress(Exception):
        image.run_script(script)
    gc.collect()
    gc.freeze()
preload(ARGUMENTS["modules"])
gc.collect()
if any(map(is_open, OTHER_DESCRIPTORS)):
    raise RuntimeError("importing it leaves a file open, which an image cannot keep")
