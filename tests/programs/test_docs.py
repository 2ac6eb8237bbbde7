"""The tutorial and the API reference run, and print what they say."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import PROJECT, execute, mpiexec

BLOCK = re.compile(r"(?:as `([\w.]+)`(?:(?!```).)*)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
REFERENCE = ["api.md", "programs.md", "techniques.md", "compiling.md", "partitions.md"]


def blocks(page):
    """Each block's language and text, and the file that the reader is told to save it as."""
    return BLOCK.findall((PROJECT / "docs" / page).read_text())


def script_of(pages):
    return "\n".join(text for page in pages for _, language, text in blocks(page) if language == "python")


@pytest.mark.ranks
@pytest.mark.parametrize(
    ("page", "count"),
    [
        ("tutorial.md", 9),
        ("queries.md", 4),
        ("algorithms.md", 1),
        ("centrality.md", 10),
        ("paths.md", 8),
        ("groups.md", 11),
        ("similarity.md", 9),
        ("embeddings.md", 2),
    ],
)
def test_the_commands_of_a_page(page, count, tmp_path):
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    functions = f'bulkstep() {{ python -m bulkstep "$@"; }}; mpiexec() {{ command "{mpiexec()}" "$@"; }}; '
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    commands = 0
    for file, language, text in blocks(page):
        if file:
            (tmp_path / file).write_text(text)
        for line, shown in (
            re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE) if language == "console" else ()
        ):
            finished = execute(["bash", "-c", functions + line], cwd=tmp_path, env={"PATH": path})
            is_failure = shown.startswith("bulkstep: ")
            assert (finished.stderr if is_failure else finished.stdout) == shown, finished.stderr
            assert bool(finished.returncode) == is_failure
            commands += 1
    assert commands == count


@pytest.mark.ranks
@pytest.mark.parametrize(
    ("pages", "ranks"), [(REFERENCE, None), (REFERENCE, 2), (["subgraphs.md", "similarity.md", "embeddings.md"], None)]
)
def test_the_reference(pages, ranks):
    script = script_of(pages)
    shown = re.findall(r"^print\(.*\)  # (.*)", script, re.MULTILINE)
    only_rank_0 = "from bulkstep.comm.launch import launcher_rank\nif launcher_rank(): print = repr\n"
    finished = execute([sys.executable, "-c", only_rank_0 + script], ranks=ranks)
    assert finished.stdout.splitlines() == shown, finished.stderr


def test_the_tutorial_lists_every_example():
    listed = re.findall(r"\.\./examples/(\w+\.py)", (PROJECT / "docs" / "tutorial.md").read_text())
    assert sorted(listed) == sorted(path.name for path in (PROJECT / "examples").glob("*.py"))


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PROJECT.glob("*.md"), *(PROJECT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w\- ]", "", each).replace(" ", "-") for each in headings], (page, anchor)
