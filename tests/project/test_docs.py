"""The manual agrees with the product."""

import re
import runpy

import pytest

import sessions as s

PAGES = [s.ROOT / "README.md", *sorted((s.ROOT / "docs").glob("*.md"))]


def test_the_generated_references_are_current():
    for path, text in runpy.run_path(str(s.ROOT / "docs" / "generate.py"))["pages"]():
        assert path.read_text("utf-8") == text, "run docs/generate.py"


def test_the_tutorial_shows_the_files_that_are_tested():
    tutorial = (s.ROOT / "docs" / "writing-plugins.md").read_text("utf-8")
    for name in ("pyproject.toml", "lcc_dense.py", "test_dense.py"):
        assert (s.ROOT / "docs" / "example-ranker" / name).read_text("utf-8") in tutorial


@pytest.mark.parametrize(
    "name, printed", [("python.md", "row 7"), ("window.md", "batch 3, row 99")]
)
def test_the_python_examples_run(capsys, name, printed):
    page = (s.ROOT / "docs" / name).read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
