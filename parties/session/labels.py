"""The run labels that a role has used, a file each.

A label names one run. Used twice, it would let a broker replay the first run's messages into the
second, and a contributor would hide two inputs under one mask.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from parties.table import fold
from protocol.core.errors import InputError
from protocol.core.messages import digest

FORMAT = 1


@dataclass(frozen=True)
class RunLabel:
    folder: Path
    role: str
    text: str

    @property
    def _path(self) -> Path:
        name = digest(b"blindsum label 1", fold(self.role).encode(), self.text.encode()).hex()
        return self.folder / "labels" / f"{name[:32]}.json"

    def check(self) -> None:
        """Refuse now what `claim` would refuse after a long wait."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(self._path.parent, os.W_OK):
                raise PermissionError(0, "Permission denied")
            if self._path.exists():
                raise self._used()
        except OSError as error:
            raise self._unusable(error) from None

    def claim(self) -> None:
        """Return once the label is on disk. Of two processes at once, only one returns."""
        try:
            with self._path.open("x", encoding="utf-8") as file:
                json.dump({"format": FORMAT, "role": self.role, "label": self.text}, file)
                file.flush()
                os.fsync(file.fileno())
            folder = os.open(self._path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
        except FileExistsError:
            raise self._used() from None
        except OSError as error:
            raise self._unusable(error) from None

    def _used(self) -> InputError:
        return InputError(
            f'label: {self.role} has already begun a run as "{self.text}", and a label is good for '
            "one run only. Agree on a new one with the others."
        )

    def _unusable(self, error: OSError) -> InputError:
        return InputError(f"{self.folder}: {error.strerror}. Choose another folder with --ledger.")
