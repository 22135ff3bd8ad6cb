"""Small studies, run and saved for the commands that read a result back."""

import json
from pathlib import Path

import blindsum
from blindsum.results.json_text import to_json

STORED = Path(__file__).parents[1] / "blindsum" / "deployment" / "format-1"
PARTIES = ("ana", "bo", "cy", "dee")
MEAN = {"name": "pay", "statistic": "mean", "column": "pay", "by": ["team"]}


def saved_run(path, *queries, pay=None, seed=None, **overrides):
    """Each party has 500 rows of team a and of team b, and one of team c. `pay` is by team."""
    pay = {"a": 40, "b": 61, "c": 93} | (pay or {})
    rows = "".join(f"{team},{it}\n" * (1 if team == "c" else 500) for team, it in pay.items())
    tables = {name: path.with_name(f"{name}.csv") for name in PARTIES}
    for name, table in tables.items():
        table.write_text("at,team,pay\n" + "".join(f"{name},{it}\n" for it in rows.splitlines()))
    scenario = {
        "columns": {
            "pay": {"bounds": [0, 100], "unit": "euros"},
            "team": {"categories": list(pay)},
        },
        "party": [{"name": name, "data": table} for name, table in tables.items()],
        "release": {"epsilon": 1, "max_rows": 10_000},
        "query": list(queries or [MEAN]),
    }
    settings = {key.replace("__", "."): value for key, value in overrides.items()}
    path.write_text(to_json(blindsum.run(scenario, broker="memory", overrides=settings, seed=seed)))
    return path


def edited(path, change, to=None):
    change(document := json.loads(path.read_text()))
    (to := to or path).write_text(json.dumps(document))
    return to


def as_first_released(document):
    """Take out what the first release did not write."""
    del document["queries"]
    for row in document["results"]:
        for contrast in filter(None, (row.get("difference"), row.get("ratio"))):
            contrast.pop("too_small", None)


def unseeded(document):
    """So that a repeatable run can stand for a private one."""
    document["simulation"]["seeded"], document["warnings"] = False, []
