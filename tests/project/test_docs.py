"""The manual's samples run, and its links lead somewhere. doc_samples.py has the rules."""

import re
from pathlib import Path

import pytest
from doc_samples import BLOCK
from oracle import run_python

ROOT = Path(__file__).resolve().parents[2]
RUNNER = ROOT / "tests/support/doc_samples.py"
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in sorted(
        [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")]
    )
}


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if BLOCK.search(text)], ids=lambda page: page.name
)
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run_python(RUNNER, page)
    assert done.returncode == 0, done.stdout + done.stderr
    if not re.search(rf"{page.name}:\d+ ran", done.stdout):
        pytest.skip("each sample needs a GPU or a library that is not here")


@pytest.mark.parametrize("wrong", ["```python\nga.ones(2)[0]\n```", "```pycon\n>>> n\n2\n```"])
def test_a_wrong_sample_fails(wrong, tmp_path):
    page = tmp_path / "page.md"
    left_out = "<!-- needs 999 GPUs -->\n```python\nm = 1 / 0\n```\n```python\nm\n```\n"
    page.write_text(f"{left_out}```python\nn = 1\n```\n{wrong}\n")
    done = run_python(RUNNER, page)
    assert done.returncode == 1
    assert re.findall(r"page.md:\d+ (.*)", done.stdout) == ["left out", "left out", "ran"]


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
        for path, anchor in re.findall(r"\]\(([^:#)]*)(?:#([^)]*))?\)", prose):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(PAGES[target])):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_files_that_pages_name_exist():
    folders = "csrc|kernels|gpuarr|tests|examples|benchmarks|docs"
    named = re.findall(rf"[` ]((?:{folders})/[\w./-]*)[` ]", "".join(PAGES.values()))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([^#)]+)\)", PAGES[index])}
    assert set(index.parent.rglob("*.md")) - listed == {index}


def test_no_page_is_over_2000_words():
    """A word has a letter, so a table's rules and figures do not count. The changelog may grow."""
    words = {
        page.relative_to(ROOT): sum(any(map(str.isalpha, word)) for word in text.split())
        for page, text in PAGES.items()
        if page.name != "CHANGELOG.md"
    }
    assert {name: count for name, count in words.items() if count > 2000} == {}
