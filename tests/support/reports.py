"""Makes reports, and reads them back."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from commands import command

# Each would run, load something or break the page, if it were read as markup.
HOSTILE = [
    "<script>window.pwned=1</script>",
    '"><img src=absent.png onerror=window.pwned=1>',
    "</title></template></svg>{{ 7*7 }}&amp;",
]
_EMPTY = {"meta", "link", "input"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        parts = (it if isinstance(it, str) else it.text for it in self.children)
        return " ".join(" ".join(parts).split())

    def all(self, name=None):
        """Find by tag, by .class or by #id. What a <template> holds is only found from it."""
        found = []
        for it in self.children:
            if isinstance(it, Element):
                classes = (f".{word}" for word in it.attributes.get("class", "").split())
                found += [it] * (name in (None, it.tag, f"#{it.attributes.get('id')}", *classes))
                found += it.all(name) if it.tag != "template" or name is None else []
        return found

    def one(self, name):
        [it] = self.all(name)
        return it


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(it := Element(tag, dict(attributes)))
        self.open += [it] * (tag not in _EMPTY)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parsed(html):
    """Fails unless every element is closed in order."""
    (reader := _Reader()).feed(html)
    [root] = reader.open
    return root


def reported(folder, *arguments):
    """Return the command's JSON, and its page."""
    printed = command(*arguments, "--json", "--report", path := folder / "report.html")
    assert path.exists(), printed.err
    return printed.json, parsed(path.read_text("utf-8"))


def run_reported(folder, scenario, *settings, broker="memory", options=()):
    sets = (word for setting in settings for word in ("--set", setting))
    return reported(folder, "run", scenario, "--broker", broker, *sets, *options)


def hostile_scenario(folder):
    a, b, c = (f"'{text}'" for text in HOSTILE)
    people = zip([a, b, c, "'dee'"], [a, b, c, c], strict=True)
    parties = "".join(f"[[party]]\nname = {it}\nvalues = {{ {b} = {of} }}\n" for it, of in people)
    (path := folder / "hostile.toml").write_text(
        f"title = {c}\n[columns]\n{b} = {{ categories = [{a}, {b}, {c}] }}\n{parties}"
        f'[protocol]\nname = "robust"\n[release]\nepsilon = 1\nbudget = 2\n'
        f'[[query]]\nname = {a}\nstatistic = "count"\nby = [{b}]\n'
        f'[[query]]\nname = {b}\nstatistic = "mode"\ncolumn = {b}\n'
        f'[adversary]\ncorrupt = [{b}]\nstrategy = "tamper"\neffort = 0\n',
        encoding="utf-8",
    )
    return path


def split_scenario(folder, split, rest=""):
    (folder / "all.csv").write_text("x\n" + "".join(f"{row % 10}\n" for row in range(200)))
    (path := folder / "split.toml").write_text(
        f'[columns]\nx = {{ bounds = [0, 9] }}\n[split]\ndata = "all.csv"\n{split}\n'
        f'[release]\nepsilon = 1\nmax_rows = 200\n[[query]]\nname = "x"\nstatistic = "sum"\n'
        f'column = "x"\n{rest}'
    )
    return path


def long_scenario(folder, rounds):
    """A program that opens so many sums, and whose last party dies halfway."""
    (folder / "long.py").write_text(
        "async def long(mpc, mine):\n    x = await mpc.sum(mine)\n"
        f"    for _ in range({rounds}):\n        await mpc.open(x)\n"
    )
    parties = "".join(f'[[party]]\nname = "{name}"\ninput = 1\n' for name in "abc")
    (path := folder / "long.toml").write_text(
        f'program = "long.py:long"\n{parties}[protocol]\nname = "shamir"\n'
        f'[adversary]\ncorrupt = ["c"]\nstrategy = "crash"\nwhen = {rounds // 2}\neffort = 0\n'
    )
    return path
