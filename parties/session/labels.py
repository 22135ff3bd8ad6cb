"""The run labels that a role has used, a file each.

A label names one run. Used twice, it would let a broker replay the first run's messages into the
second, and a contributor would hide two inputs under one mask.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from parties.table import fold
from protocol.core.errors import InputError
from protocol.core.messages import digest
from release.accounting.storage import create_file, try_writing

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
            if self._path.exists():
                raise self._used()
            try_writing(self._path.parent)
        except OSError as error:
            raise self._unusable(error) from None

    def claim(self) -> None:
        """Return once the label is on disk. Of two processes at once, only one returns."""
        record = {"format": FORMAT, "role": self.role, "label": self.text}
        try:
            create_file(self._path, json.dumps(record).encode())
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
        return InputError(
            f"{self.folder}: {error.strerror}. Mend that, or move the whole folder and name it with "
            "--ledger."
        )
