"""`blindsum.run` with a dict."""

import copy
import tomllib
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import blindsum
from blindsum.results.json_text import to_json
from blindsum.scenario.builtin import builtin_file

SCENARIO = {
    "columns": {"pay": {"bounds": (0, np.int64(100)), "decimals": 2}},
    "party": [{"name": "ana", "data": Path("ana.csv")}, {"name": "bo", "values": {"pay": 0.1}}],
    "release": {"mode": "exact", "epsilon": 1},
    "query": [{"name": "total", "statistic": "sum", "column": "pay", "q": None}],
}


@pytest.mark.parametrize("name", ["pay-gap", "salaries", "product"])
def test_a_dict_gives_what_its_file_does(name, monkeypatch):
    monkeypatch.chdir((file := builtin_file(name)).parent)
    document = tomllib.loads(file.read_text(encoding="utf-8"))
    ours, its = (blindsum.run(it, broker="memory", seed=1) for it in (document, file))
    assert ours.status == "released"
    for key in ("title", "results", "outputs", "privacy"):
        assert to_json(ours.get(key)) == to_json(its.get(key))


def test_pythons_own_types_serve_and_the_dict_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ana.csv").write_text("pay\n0.2\n")
    before = copy.deepcopy(SCENARIO)
    result = blindsum.run(MappingProxyType(SCENARIO), overrides={"query.total.name": "all"})
    assert (result.results[0].query, result.results[0].value) == ("all", 0.3)
    frames = {"ana": pd.DataFrame({"pay": [1, 2]})}
    assert blindsum.run(SCENARIO, data=frames, broker="memory").results[0].value == 3.1
    assert before == SCENARIO


def holding_itself():
    (loop := []).append(loop)
    return {"party": loop}


@pytest.mark.parametrize(
    ("scenario", "told"),
    [
        ({}, "scenario, party"),
        (None, "give a file, a built-in name, or a dict"),
        ([SCENARIO], "give a file, a built-in name, or a dict"),
        (SCENARIO | {"colums": {}}, 'scenario, colums: unknown key. Did you mean "columns"'),
        (SCENARIO | {"columns": {1: {}}}, "columns.1: a key is text"),
        (SCENARIO | {"release": {"epsilon": float("nan")}}, "release.epsilon: NaN will not do"),
        (SCENARIO | {"party": [{"name": "a", "data": pd.DataFrame()}]}, "Give a frame as"),
        (holding_itself(), "party: it is nested too deep"),
    ],
)
def test_a_bad_one_is_explained(scenario, told):
    with pytest.raises(blindsum.InputError, match=told):
        blindsum.run(scenario, broker="memory")
