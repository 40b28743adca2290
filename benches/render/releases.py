"""Renders, installs and upgrades charts with Helm, against a real API server."""

import contextlib
import dataclasses
import json
import pathlib
import tempfile
import urllib.request
from collections.abc import Iterator

import charts
import programs
import yaml
from cases import Case
from cluster import Cluster, Json

CONFIRMED = "confirmed"
REFUTED = "NOT CONFIRMED"


@dataclasses.dataclass
class Result:
    claim: str
    outcome: str
    detail: str = ""


class ObjectLoader(yaml.CSafeLoader):
    """Reads YAML as Kubernetes does, which has no dates and no `=` or base 60 values."""

    yaml_implicit_resolvers = {
        first: [entry for entry in entries if not entry[0].endswith((":timestamp", ":value"))]
        for first, entries in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def ask(url: str, body: bytes | None = None) -> Json:
    with urllib.request.urlopen(url, body) as response:
        return json.load(response)


@contextlib.contextmanager
def downloaded(registry: str, name: str, *versions: str) -> Iterator[list[charts.Chart]]:
    with tempfile.TemporaryDirectory() as folder:
        urls = [f"{registry}/archives/{name}/{name}-{version}.tgz" for version in versions]
        yield [charts.load(url, pathlib.Path(folder)) for url in urls]


def with_values(values: Json, *flags: str) -> Case:
    return Case("", json.dumps(values).encode(), flags)


def objects(output: programs.Output) -> list[Json]:
    documents = [item for item in yaml.load_all(output.text, ObjectLoader) if item]
    lists = [item.get("items") or [] if item.get("kind") == "List" else [item] for item in documents]
    return [item for items in lists for item in items]


def last_line(output: programs.Output) -> str:
    return " ".join(output.text.decode(errors="replace").rpartition("Error:")[2].split())[:400]


class Helm:
    def __init__(self, program: str, cluster: Cluster) -> None:
        self.program = programs.locate(program)
        self.cluster = cluster
        self.cluster_apis = ("--api-versions", ",".join(cluster.api_versions()))

    def run(self, chart: charts.Chart, case: Case, *arguments: str) -> programs.Output:
        variables = {"KUBECONFIG": str(self.cluster.kubeconfig), "GOGC": "400", "GOMAXPROCS": "1"}
        return programs.run([self.program, *arguments], case, chart.path.parent, **variables)

    def template(self, chart: charts.Chart, case: Case, *flags: str) -> programs.Output:
        return self.run(chart, case, "template", programs.RELEASE, str(chart.path), *flags)

    def upgrade(self, old: charts.Chart, new: charts.Chart, case: Case) -> programs.Output | None:
        """Returns `None` if the old version doesn't install. Hooks would never finish."""
        flags = ("--namespace", self.cluster.new_namespace(), "--no-hooks")
        try:
            install = ("install", programs.RELEASE, str(old.path), "--take-ownership", *flags)
            if not self.run(old, case, *install).ok:
                return None
            return self.run(new, case, "upgrade", programs.RELEASE, str(new.path), *flags)
        finally:
            self.run(old, Case(""), "uninstall", programs.RELEASE, *flags)
            self.cluster.remove_crds()

    def refusals(self, rendered: list[Json]) -> list[str]:
        """Returns why the API server refuses each object that it has a schema for."""
        is_crd = [item.get("kind") == "CustomResourceDefinition" for item in rendered]
        self.cluster.add_crds([item for item, crd in zip(rendered, is_crd, strict=True) if crd])
        refusals, seen = [], set()
        for item in rendered:
            metadata = item.get("metadata") or {}
            name = f"{item.get('kind')} {metadata.get('name')}"
            identity = (name, metadata.get("namespace") or "default")
            reason = "it exists" if identity in seen else self.cluster.refusal(item)
            if "helm.sh/hook" not in (metadata.get("annotations") or {}):
                seen.add(identity)
            if reason:
                refusals.append(f"{name}: {reason}")
        self.cluster.remove_crds()
        return refusals
