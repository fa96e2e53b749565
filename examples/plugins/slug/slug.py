"""A plugin in Python, which asks its host a question."""

import itertools
import re
from collections.abc import Callable

# The host binds this name before the first line runs.
is_taken: Callable[[str], bool]

NOT_A_LETTER = re.compile(r"[^a-z0-9]+")


def on_save(post: dict[str, str]) -> dict[str, str]:
    stem = NOT_A_LETTER.sub("-", post["title"].lower()).strip("-")
    slugs = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return {"slug": next(itertools.filterfalse(is_taken, slugs))}  # noqa: F821
