"""Leaves the dearer cases of a test to the campaign."""

import pytest


def slow(*cases):
    """Each case is a value, or a tuple with one for each of the test's parameters."""
    return [
        pytest.param(*(it if isinstance(it, tuple) else [it]), marks=pytest.mark.campaign)
        for it in cases
    ]
