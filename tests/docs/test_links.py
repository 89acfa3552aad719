"""Every link of the manual refers to a file and a heading that exist."""

import re

import manual
import pytest
from manual import ROOT


def find_links(page):
    text = re.sub(r"`[^`\n]*`", "", manual.read_prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def find_anchors(path):
    """Returns the headings' anchors, as GitHub generates them."""
    headings = re.findall(r"^#+ (.*)", manual.read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    name, _, anchor = link.partition("#")
    target = (ROOT / page).parent / name if name else ROOT / page
    return target.exists() and (not anchor or anchor in find_anchors(target))


@pytest.mark.parametrize("page", [*manual.PAGES, "CHANGELOG.md"])
def test_links_resolve(page):
    assert [link for link in find_links(page) if not is_valid_link(page, link)] == []


def test_readme_links_to_every_page():
    assert set(manual.PAGES) - set(find_links("README.md")) == {"README.md"}
