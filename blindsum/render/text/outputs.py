"""What a program returned, once for all the parties that got the same."""

from collections.abc import Mapping
from typing import Any

from blindsum.render.text.terminal import Terminal
from blindsum.results.figures import plain
from blindsum.results.json_text import to_json
from blindsum.results.records import Outcome
from protocol.core.parameters import briefly

_LONGEST_KEY, _LONGEST_IN_A_SENTENCE = 40, 80


def show_outputs(out: Terminal, result: Outcome) -> None:
    groups = _alike(result.outputs or {})
    if len(groups) > 1 and not any(_is_named(it) for _, it in groups):
        out.heading("What each honest party returned")
        out.entries({briefly(names, 6): _text(it) for names, it in groups})
    else:
        for names, output in groups:
            who = "every honest party" if names[1:] and not groups[1:] else briefly(names, 6)
            out.heading(f"What {who} returned")
            _show(out, output)
    if result.program:
        out.heading("What the program returned")
        _show(out, result.output)


def outputs_sentence(result: Outcome) -> str:
    own = {} if result.output is None else {"this party": result.output}
    if not (outputs := result.outputs or own):
        return "The program finished."
    groups, count = _alike(outputs), len(outputs)
    names, output = groups[0]
    text = _text(output)
    if _is_named(output):
        text = "; ".join(f"{key} = {_text(it)}" for key, it in output.items())
    if groups[1:]:
        said = f"The program gave its {count} honest parties {len(groups)} different outputs"
        if len(groups) == count:
            said = f"The program gave each of its {count} honest parties an output of its own"
        if len(text) > _LONGEST_IN_A_SENTENCE:
            return f"{said}."
        return f"{said}, and to {names[0]} this one: {text.removesuffix('.')}."
    who = f"all {count} honest parties" if names[1:] else names[0]
    if len(text) > _LONGEST_IN_A_SENTENCE:
        parts = f", which lists {briefly(list(output), 6)}" if _is_named(output) else ""
        return f"The program gave {who} {'the same' if names[1:] else 'an'} output{parts}."
    return f"The program gave {who} this output: {text.removesuffix('.')}."


def _alike(outputs: Mapping[str, Any]) -> list[tuple[list[str], Any]]:
    groups: dict[str, tuple[list[str], Any]] = {}
    for name, output in outputs.items():
        groups.setdefault(_json(output), ([], output))[0].append(name)
    return list(groups.values())


def _show(out: Terminal, output: Any) -> None:
    if _is_named(output):
        out.entries({key: _text(it) for key, it in output.items()})
    else:
        out.paragraph(_text(output), indent=2)


def _is_named(output: Any) -> bool:
    keys = output if isinstance(output, dict) else ()
    return bool(keys) and all(isinstance(it, str) and 0 < len(it) <= _LONGEST_KEY for it in keys)


def _text(output: Any) -> str:
    return output if isinstance(output, str) and output.strip() else _json(output)


def _json(output: Any) -> str:
    """A program run from Python may return any object."""
    try:
        return to_json(output)
    except (TypeError, ValueError):
        return repr(plain(output))
