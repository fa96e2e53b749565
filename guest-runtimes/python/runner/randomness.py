"""An image holds generators that were seeded when it was built. Each run seeds them again."""

import sys


def reseed() -> None:
    if "random" in sys.modules:
        sys.modules["random"].seed()
