"""A result as a table in a notebook."""

from blindsum.output.summary import show_summary
from blindsum.output.transcript import transcript
from blindsum.report.page import fragment
from blindsum.result import Outcome


def notebook_html(result: Outcome) -> str:
    return fragment("notebook.html", summary=transcript(show_summary, result))
