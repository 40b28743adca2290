"""The values that a chart is rendered with."""

import dataclasses
import json
import random
import re
from collections.abc import Iterator

import yaml
from charts import Chart

Path = tuple[str, ...]

# Each has another type than most of the values that it replaces.
REPLACEMENTS: list[object] = [
    *(True, False, 0, 7, 1.5, 1000000, "", "text", "010", "two words: é\nand a line"),
    *([], ["a", "b"], [{"name": "a", "value": 1}], {}, {"a": "b", "c": {"d": [1, None]}}),
]


@dataclasses.dataclass
class Case:
    name: str
    values: bytes = b""
    flags: tuple[str, ...] = ()


def own(chart: Chart) -> list[Case]:
    """Returns the defaults, and the chart's own files of test values."""
    names = [name for name in chart.files if re.fullmatch(r"ci/[^/]*-values\.yaml", name)]
    return [Case("defaults"), *(Case(name, chart.files[name]) for name in names)]


def changed(chart: Chart, count: int, seed: int) -> list[Case]:
    """Returns cases that each flip switches, or set one value to null or to another type."""
    generator = random.Random(f"{seed} {chart.digest}")
    try:
        defaults = yaml.load(chart.files.get("values.yaml", b""), yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        defaults = None
    known = list(entries(defaults, ())) or [(("nameOverride",), "")]
    switches = [(path, value) for path, value in known if isinstance(value, bool)]
    return [change(f"change {index}", known, switches, generator) for index in range(count)]


def change(
    name: str,
    known: list[tuple[Path, object]],
    switches: list[tuple[Path, bool]],
    generator: random.Random,
) -> Case:
    values: dict[str, object] = {}
    kind = generator.choices(["switches", "null", "type", "flag"], [8, 4, 7, 1])[0]
    flips = generator.choice([1, 2, 4, 8, 16] if kind == "switches" else [0, 0, 2])
    for path, value in generator.sample(switches, min(flips, len(switches))):
        assign(values, path, not value)
    path = generator.choice(known)[0]
    flags: tuple[str, ...] = ()
    if kind == "null":
        assign(values, path, None)
    elif kind == "flag" and all(re.fullmatch(r"\w+", key) for key in path):
        flags = ("--set", f"{'.'.join(path)}={generator.choice([0, 3, 1000000])}")
    elif kind != "switches":
        assign(values, path, generator.choice(REPLACEMENTS))
    return Case(name, json.dumps(values).encode(), flags)


def entries(value: object, path: Path) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(key, str):
                yield (*path, key), inner
                yield from entries(inner, (*path, key))


def assign(values: dict[str, object], path: Path, value: object) -> None:
    for key in path[:-1]:
        inner = values.setdefault(key, {})
        assert isinstance(inner, dict), "a switch has no keys below it"
        values = inner
    values[path[-1]] = value
