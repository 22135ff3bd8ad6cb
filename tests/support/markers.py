"""Leaves the dearer cases of a test to the campaign, or out of CI.

Each case is a value, or a tuple with one for each of the test's parameters.
"""

import pytest


def slow(*cases):
    return _marked(cases, pytest.mark.campaign)


def for_figures(*cases):
    """For cases that fill a table in the docs, where others check the same property."""
    return _marked(cases, [pytest.mark.campaign, pytest.mark.figures])


def _marked(cases, marks):
    return [pytest.param(*(it if isinstance(it, tuple) else [it]), marks=marks) for it in cases]
