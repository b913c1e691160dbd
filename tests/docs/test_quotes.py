"""C++ in the docs is quoted from sources that CI compiles and runs, and links lead somewhere."""
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def squeezed(code):
    return re.sub(r"//.*|\s", "", code)


SOURCES = [squeezed(file.read_text()) for folder in ("examples", "tests", "benchmarks")
           for file in (ROOT / folder).rglob("*") if file.suffix in (".cu", ".cuh", ".cpp", ".hpp", ".cl")]


# test_package.py builds the tutorial from its page.
@pytest.mark.parametrize("page", [page for page in PAGES if page.stem != "first-kernel-test"], ids=lambda page: page.name)
def test_code_is_quoted(page):
    blocks = re.findall(r"^```(?:cpp|c)\n(.*?)^```", page.read_text(), re.M | re.S)
    pieces = [piece for block in blocks for piece in re.split(r"\n\n|\n *\.\.\.\n|#include.*\n", block)]
    assert [piece for piece in pieces if not any(squeezed(piece) in source for source in SOURCES)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    assert [link for link in re.findall(r"\]\((?!https:)([^)#]+)", prose) if not (page.parent / link).exists()] == []
