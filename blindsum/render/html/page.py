"""Fills a template. Every value is escaped, and the page may run only its own script."""

import base64
import hashlib
import re
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from blindsum.render.html.axes import linear
from blindsum.render.html.wide_tables import column_parts
from blindsum.render.text.terminal import printable
from blindsum.results.figures import byte_size, duration, figure, margin_figure

# A command or a name from the code, as a message for a terminal quotes it.
_QUOTED = re.compile(r"(?<!\w)`([^`\n]+)`(?!\w)")


def _shown(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return printable(value) if type(value) is str else value


def _with_code(text: str) -> Markup:
    # Given Markup, `sub` would escape its own tags.
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(printable(text)))))


_TEMPLATES = Environment(
    loader=PackageLoader("blindsum.render.html"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "axis": linear,
    "code": _with_code,
    "column_parts": column_parts,
    "figure": figure,
    "margin": margin_figure,
    "bytes": byte_size,
    "duration": duration,
}


def fragment(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def page(template: str, **values: object) -> str:
    script = files("blindsum.render.html").joinpath("templates/stepper.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return fragment(
        template, script=Markup(script), script_hash=digest, version=version("blindsum"), **values
    )
