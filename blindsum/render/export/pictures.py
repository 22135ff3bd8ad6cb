"""Saves a figure in the format that its file's name asks for."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from blindsum.render.export.files import write_bytes


def write_picture(path: Path, figure: Figure) -> None:
    drawn = io.BytesIO()
    figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=130)
    write_bytes(path, drawn.getvalue())
