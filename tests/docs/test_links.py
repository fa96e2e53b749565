"""Every relative link of the manual leads to a file, and to a heading if it names one."""

from urllib.parse import unquote, urlsplit

import pytest
from pages import PAGES, ROOT, anchors, links


def targets(page):
    for link in links(page):
        parts = urlsplit(link)
        if not parts.scheme:
            yield link, (page.parent / unquote(parts.path)).resolve() if parts.path else page, unquote(parts.fragment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        link
        for link, path, anchor in targets(page)
        if not (path.is_relative_to(ROOT) and path.exists())
        or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_is_linked_to():
    linked = {path for page in PAGES for _, path, _ in targets(page) if path != page}
    assert set(PAGES[1:]) - linked == set()
