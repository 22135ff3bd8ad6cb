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


def builtin_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(_FOLDER.glob("*/*.toml"))}


def builtin_titles() -> dict[str, str]:
    files = builtin_files().items()
    return {name: tomllib.loads(file.read_text(encoding="utf-8"))["title"] for name, file in files}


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
