"""A result as a table in a notebook."""

from blindsum.render.html.page import fragment
from blindsum.render.text.summary import show_summary
from blindsum.render.text.transcript import transcript
from blindsum.results.records import Outcome


def notebook_html(result: Outcome) -> str:
    return fragment("notebook.html", summary=transcript(show_summary, result))
