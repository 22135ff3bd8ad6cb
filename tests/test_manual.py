"""Follow the README and the tutorial as a reader would, and check the docs' links."""

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def shell(line, folder, stdin=None):
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    done = subprocess.run(
        ["sh", "-c", re.sub("^uv run (--no-dev )?", "", line)],
        cwd=folder,
        env=os.environ | {"PATH": path},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, (line, done.stderr)
    return done.stdout


def assert_shows(printed, lines):
    """The lines come in this order, with any others between."""
    rest = f" {' '.join(printed.split())} "
    for line in filter(None, (" ".join(line.split()) for line in lines)):
        assert f" {line} " in rest, printed
        rest = rest[rest.index(f" {line} ") + len(line) + 1 :]


def follow(text, folder):
    blocks = BLOCK.findall(text)
    assert blocks
    for kind, body in blocks:
        if name := re.match(r"# (\S+\.\w+)\n", body):
            (folder / name[1]).write_text(body, encoding="utf-8")
        elif kind == "python":
            assert_shows(shell("python -", folder, body), re.findall(r"(?m)^# (.*)", body))
        elif kind == "console":
            for line, *shown in map(str.splitlines, re.split(r"(?m)^\$ ", body)[1:]):
                assert_shows(shell(line, folder), shown)
        else:
            assert kind == "sh"
            for line in body.splitlines():
                shell(line, folder)


@pytest.mark.campaign
def test_the_readme(tmp_path):
    follow(PAGES[0].read_text(encoding="utf-8"), tmp_path)


@pytest.mark.campaign
@pytest.mark.parametrize("walk", ["Teach a class", "Test an attack", "Study five payrolls"])
def test_the_tutorial(tmp_path, walk):
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    follow(text.split(f"\n## {walk}\n")[1].split("\n## ")[0], tmp_path)


def course():
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    return re.findall(r"(?m)^\| \d+ \|[^|]+\| `(.*?)` \|", text)


# The pipeline has a walk of its own.
@pytest.mark.campaign
@pytest.mark.parametrize("line", [line for line in course() if "data-service" not in line])
def test_each_command_of_the_course_gives_a_page(tmp_path, line):
    shell(f"{line} --report page.html", tmp_path)
    assert "<h1" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.campaign
def test_a_citys_study_goes_from_raw_exports_to_a_page_and_a_second_year(tmp_path):
    follow((ROOT / "docs" / "city.md").read_text(encoding="utf-8"), tmp_path)
    assert "women" in (tmp_path / "pay-2026.html").read_text(encoding="utf-8")


@pytest.mark.campaign
def test_three_agencies_go_from_raw_files_to_a_page_despite_a_cheater(tmp_path):
    follow((ROOT / "docs" / "data-service.md").read_text(encoding="utf-8"), tmp_path)
    result = json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))
    assert (result["simulation"]["outcome"], result["blamed"]) == ("correct", ["tax-office"])
    assert [round(it["value"]) for it in result["simulation"]["truth"][:2]] == [34_661, 38_319]
    page = (tmp_path / "income.html").read_text(encoding="utf-8")
    assert "weighted to the census" in page
    assert "only the people linked in every table" in page


def test_each_example_of_a_new_part_runs(tmp_path):
    follow((ROOT / "docs" / "extending.md").read_text(encoding="utf-8"), tmp_path)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


@pytest.mark.campaign
def test_publishing(tmp_path):
    follow((ROOT / "docs" / "publishing.md").read_text(encoding="utf-8"), tmp_path)
