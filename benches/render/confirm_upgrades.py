"""Confirms the comparisons of consecutive versions."""

import argparse
import collections
import concurrent.futures
import copy
import dataclasses
import itertools
import json
import pathlib
import random
import re
import urllib.parse
from collections.abc import Iterator

import cases
import charts
import releases
import yaml
from cluster import Cluster, Json
from releases import CONFIRMED, REFUTED, Helm, Result, with_values

NOT_INSTALLED = "the old version doesn't install"
TEMPLATE_RULES = ("render-refused", "resource-removed", "parameter-ignored", "parameter-renamed")
IMMUTABLE = re.compile(r"immutable|Forbidden: |may not change|cannot change|may not be set")


@dataclasses.dataclass
class Pair:
    registry: str
    name: str
    old: str
    new: str
    changes: list[Json] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} {self.old} {self.new}"


def consecutive(registry: str) -> Iterator[Pair]:
    index = yaml.load(charts.download(f"{registry}/index.yaml"), yaml.CBaseLoader)
    for name, entries in sorted(index["entries"].items()):
        served = [e for e in entries if "charthouse/waiting" not in e.get("annotations", {})]
        for new, old in itertools.pairwise(entry["version"] for entry in served):
            yield Pair(registry, name, old, new)


def compare(pair: Pair, cache: pathlib.Path | None) -> Pair:
    host = urllib.parse.urlsplit(pair.registry).port
    entry = cache and cache / f"{host} {pair}.json"
    if entry and entry.exists():
        return dataclasses.replace(pair, changes=json.loads(entry.read_text()))
    sides = {"old": f"{pair.name}:{pair.old}", "new": f"{pair.name}:{pair.new}"}
    changes = releases.ask(f"{pair.registry}/api/v1/diff?{urllib.parse.urlencode(sides)}")["changes"]
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps(changes))
    return dataclasses.replace(pair, changes=changes)


def run(arguments: argparse.Namespace, _: Cluster, helm: Helm) -> Iterator[Result]:
    generator = random.Random(arguments.seed)
    found = [pair for registry in arguments.registries for pair in consecutive(registry)]
    if arguments.sample is not None:
        found = generator.sample(found, min(arguments.sample, len(found)))
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        pairs = list(pool.map(compare, found, [arguments.cache] * len(found)))
    yield from (Result("pairs", "compared") for _ in pairs)
    claims = collections.defaultdict(list)
    for pair in pairs:
        for change in pair.changes:
            is_proven = (change["impact"], change["certainty"]) == ("breaking", "proven")
            if is_proven and change["witness"] is not None:
                claims[change["rule"]].append((pair, change))

    upgrades: dict[str, str | None] = {}
    for rule in ("immutable-field-changed", "resource-refused"):
        for pair, change in claims[rule]:
            key = f"{pair} {json.dumps(change['witness'])}"
            if key not in upgrades:
                upgrades[key] = upgrade_error(helm, pair, with_values(change["witness"]))
            yield judge_upgrade(rule, change, key, upgrades[key])
    for rule in TEMPLATE_RULES:
        count = min(len(claims[rule]), arguments.witnesses or len(claims[rule]))
        yield from (Result(rule, "not tried") for _ in claims[rule][count:])
        for pair, change in generator.sample(claims[rule], count):
            with releases.downloaded(pair.registry, pair.name, pair.old, pair.new) as (old, new):
                outcome = CONFIRMED if shows(helm, old, new, change) else REFUTED
            yield Result(rule, outcome, f"{pair} {change['message']} {json.dumps(change['witness'])}")

    safe = [pair for pair in pairs if all(c["impact"] in ("feature", "fix") for c in pair.changes)]
    generator.shuffle(safe)
    results = (try_safe(helm, pair, generator) for pair in safe)
    yield from itertools.islice(filter(None, results), arguments.safe)


def upgrade_error(helm: Helm, pair: Pair, case: cases.Case) -> str | None:
    """Returns an empty string if the upgrade works, and `None` if it can't be tried."""
    with releases.downloaded(pair.registry, pair.name, pair.old, pair.new) as (old, new):
        output = helm.upgrade(old, new, case)
    return output and ("" if output.ok else output.text.decode(errors="replace"))


def judge_upgrade(rule: str, change: Json, key: str, error: str | None) -> Result:
    if error is None:
        return Result(rule, NOT_INSTALLED)
    if error and rule == "immutable-field-changed" and not IMMUTABLE.search(error):
        return Result(rule, "the upgrade fails on another fault first")
    return Result(rule, CONFIRMED if error else REFUTED, f"{key} {change['message']}")


def try_safe(helm: Helm, pair: Pair, generator: random.Random) -> Result | None:
    """Upgrades with the defaults, or with one of the old version's own examples."""
    with releases.downloaded(pair.registry, pair.name, pair.old, pair.new) as (old, new):
        case = generator.choice(cases.own(old))
        output = helm.upgrade(old, new, case)
    if output is None:
        return None
    detail = f"{pair} {case.name} {releases.last_line(output)}"
    return Result("safe", CONFIRMED if output.ok else REFUTED, detail)


def shows(helm: Helm, old: charts.Chart, new: charts.Chart, change: Json) -> bool:
    witness = change["witness"]

    def render(chart: charts.Chart, values: Json, *flags: str) -> bytes | None:
        output = helm.template(chart, with_values(values), *helm.cluster_apis, *flags)
        return output.text if output.ok else None

    def differ(chart: charts.Chart, values: Json, others: Json) -> bool:
        """Lines that differ between two runs with the same values don't count."""
        first, other = render(chart, values) or b"", render(chart, others) or b""
        if first == other:
            return False
        stable = [
            collections.Counter(text.splitlines())
            & collections.Counter((render(chart, given) or b"").splitlines())
            for text, given in ((first, values), (other, others))
        ]
        return stable[0] != stable[1]

    before = render(old, witness)
    if before is None:
        return False
    if change["rule"] == "render-refused" and change["path"].startswith("crds/"):
        # Only an installation reads these files.
        return helm.upgrade(new, new, with_values(witness)) is None
    if change["rule"] == "render-refused":
        return render(new, witness) is None or render(new, witness, "--is-upgrade") is None
    if change["rule"] == "resource-removed":
        listed = [helm.template(c, with_values(witness), *helm.cluster_apis) for c in (old, new)]
        names = [{f"{o['kind']}/{o['metadata']['name']}" for o in releases.objects(out)} for out in listed]
        return change["path"] in names[0] - names[1]
    if change["rule"] == "parameter-renamed" and "replacement" not in change:
        # The schemas prove the removal, and the new name is only a guess.
        return render(new, witness) is None
    without, value = take(witness, keys_of(change["path"]))
    is_refused = render(new, witness) is None
    if not differ(old, witness, without) or not (is_refused or not differ(new, witness, without)):
        return False
    if change["rule"] == "parameter-ignored":
        return not is_refused
    defaults = yaml.load(old.files["values.yaml"], releases.ObjectLoader)
    moved, moved_default = copy.deepcopy(without), copy.deepcopy(without)
    target = tuple(keys_of(change["replacement"]))
    cases.assign(moved, target, value)
    # The value that was tried may be the new default, so the old default is tried beside it.
    cases.assign(moved_default, target, take(defaults, keys_of(change["path"]))[1])
    has_effect = differ(new, moved, without) or differ(new, moved, moved_default)
    return render(new, moved) is not None and has_effect


def keys_of(path: str) -> list[str]:
    keys = re.findall(r'"(?:[^"\\]|\\.)*"|[^.]+', path)
    return [json.loads(key) if key.startswith('"') else key for key in keys]


def take(values: Json, keys: list[str]) -> tuple[Json, object]:
    """Returns `values` without the value at `keys`, and that value."""
    if not isinstance(values, dict) or keys[0] not in values:
        return values, None
    rest = {key: value for key, value in values.items() if key != keys[0]}
    if len(keys) == 1:
        return rest, values[keys[0]]
    inner, taken = take(values[keys[0]], keys[1:])
    return ({**rest, keys[0]: inner} if inner else rest), taken
