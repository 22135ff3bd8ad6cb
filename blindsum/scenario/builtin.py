"""The scenarios that ship with blindsum: each a folder that holds NAME.toml and its files."""

import tomllib
from contextlib import ExitStack
from pathlib import Path

from blindsum.scenario.errors import suggestion
from protocol.core.errors import InputError
from release.accounting.storage import create_file

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's scenarios/ folder inside the package.
_FOLDER = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent / "scenarios"

LESSONS = {
    "Secure sums, and the noise that protects them": "salaries five-modes two-coins differencing",
    "Collusion, and the thresholds": (
        "two-collude three-collude past-half past-third product curious-curator curious-broker "
        "skipped-noise"
    ),
    "Parties that stop or lie": "lost-laptop cheater",
    "Flawed protocols and mechanisms": (
        "reused-mask small-masks ring low-degree bare-product sparse-vector"
    ),
    "Computing on secrets": (
        "richest auction median covariance survival logistic logistic-exact price residency"
    ),
    "Studies of tables": "payroll pay-gap city selection-bias denominators",
    "Fairness": "lending two-holders similar-people",
    "Linking records": "linked-lending registries",
    "Synthetic data, and a reusable holdout": "synthetic holdout",
    "The whole pipeline": "data-service",
}


def builtin_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(_FOLDER.glob("*/*.toml"))}


def titles_by_lesson() -> dict[str, dict[str, str]]:
    files = builtin_files()
    return {
        lesson: {
            name: tomllib.loads(files[name].read_text(encoding="utf-8"))["title"]
            for name in names.split()
        }
        for lesson, names in LESSONS.items()
    }


def builtin_file(name: str) -> Path:
    files = builtin_files()
    if name not in files:
        raise InputError(f"{name}: no such file or built-in scenario. {suggestion(name, files)}")
    return files[name]


def copy_builtin(name: str, folder: Path) -> Path:
    """Copy a scenario and its files into `folder`, and return the new scenario file."""
    scenario = builtin_file(name)
    files = [file for file in scenario.parent.iterdir() if file.is_file()]
    try:
        for file in files:
            if (folder / file.name).exists():
                raise InputError(f"{folder / file.name}: already exists. Copy to another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        # Part of a copy would stand in the way of the next try.
        with ExitStack() as undo:
            for file in files:
                create_file(folder / file.name, file.read_bytes())
                undo.callback((folder / file.name).unlink)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Copy to another folder.") from None
    return folder / scenario.name
