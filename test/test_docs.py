import re
import runpy
from xml.etree import ElementTree

import pytest
from catkin_pkg import changelog, package
from conftest import ROOT

from quat_attitude.build import VERSION

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["parameters", "titles"])
def test_a_generated_page_is_current(name):
    page = runpy.run_path(str(ROOT / "docs" / f"{name}.py"))["page"]()
    assert (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8") == page, "run `make docs`"


def test_the_version_is_the_manifests():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == VERSION


def test_bloom_can_read_the_manifest_and_the_changelog():
    warnings = []
    package.parse_package(str(ROOT), warnings)
    assert warnings == []
    versions = changelog.get_changelog_from_path(str(ROOT)).foreach_version(reverse=True)
    assert next(versions)[0] == VERSION


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_examples_on_the_python_page_run():
    text, names = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert len(names["track"].wxyz) == 1201
    assert names["q"].as_q16() == (62361, 2499, 12406, 15683)
