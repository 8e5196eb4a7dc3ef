"""The manual agrees with the code."""

import re

import pytest

from edge.config import iter_config_keys, parse_config
from edge.messages.events import EVENT_TYPES
from edge.pointing.result import PointingReason
from firmware_bridge.reasons import StopReason
from tests.support.data import REPOSITORY_ROOT

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
PAGES = [
    *REPOSITORY_ROOT.glob("*.md"),
    *DOCS_DIRECTORY.glob("*.md"),
    *REPOSITORY_ROOT.glob("models/*/README.md"),
]


def list_anchors(page):
    """Return the fragment identifiers that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_config_reference_lists_every_key():
    reference = (DOCS_DIRECTORY / "config.md").read_text()
    names = [key.rpartition(".")[2] for key in iter_config_keys()]
    assert [name for name in names if not re.search(rf"[`\[.]{name}[`\]]", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY_ROOT)))
def test_page_has_valid_config_examples_and_links(page):
    for example in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL):
        parse_config(example.encode(), page)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_every_event_is_documented():
    manual = (DOCS_DIRECTORY / "usage.md").read_text()
    names = {event_type.__struct_config__.tag for event_type in EVENT_TYPES}
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_every_reason_is_documented_and_named_by_a_test():
    manual = "".join(page.read_text() for page in DOCS_DIRECTORY.glob("*.md"))
    tests = "".join(path.read_text() for path in REPOSITORY_ROOT.glob("tests/**/test_*.py"))
    reasons = [*StopReason, *PointingReason]
    assert [reason for reason in reasons if f"`{reason}`" not in manual] == []
    assert [
        reason for reason in reasons if not re.search(rf'"{reason}"|\.{reason.name}\b', tests)
    ] == []


def test_makefile_runs_every_benchmark_that_the_manual_cites():
    manual = "".join(page.read_text() for page in PAGES)
    makefile = (REPOSITORY_ROOT / "Makefile").read_text().replace("\\\n", " ")
    lists = re.findall(r"^(?:BENCHMARKS|SLOW_CHECKS) = (.*)", makefile, re.MULTILINE)
    names = {item.partition(":")[0] for item in " ".join(lists).split()}
    names.add("viewers")  # it gives no figure, and needs the paths of two other programs
    assert set(re.findall(r"\bbench\.([a-z]\w*)", manual)) - names == set()
    assert [name for name in names if not (REPOSITORY_ROOT / f"bench/{name}.py").exists()] == []
