"""Confirms that `validate` refuses what Helm does, and more only with a reason."""

import argparse
import collections
import json
import random
from collections.abc import Iterator

import cases
import charts
import releases
from cluster import Cluster
from releases import CONFIRMED, REFUTED, Helm, Result


def run(arguments: argparse.Namespace, cluster: Cluster, helm: Helm) -> Iterator[Result]:
    registry, helm3 = arguments.registry, Helm(arguments.helm3, cluster)
    chosen = random.Random(arguments.seed).choices(charts.find(registry), k=arguments.changes)
    for url, count in sorted(collections.Counter(chosen).items()):
        name, file = url.split("/")[-2:]
        version = file.removeprefix(f"{name}-").removesuffix(".tgz")
        with releases.downloaded(registry, name, version) as (chart,):
            for case in cases.changed(chart, count, arguments.seed):
                # The server takes a file of values, and no flags.
                case.flags = ()
                address = f"{registry}/api/v1/types/{name}/{version}/validate"
                findings = releases.ask(address, case.values)["findings"]
                errors = [finding["message"] for finding in findings if finding["level"] == "error"]
                output = helm.template(chart, case, "--include-crds")
                detail = f"{name} {case.values.decode()} {json.dumps(errors[:1])}"
                if not output.ok:
                    outcome = CONFIRMED if errors else REFUTED
                    yield Result("Helm 4 refuses", outcome, f"{detail} {releases.last_line(output)}")
                elif not errors:
                    yield Result("both accept", CONFIRMED)
                elif not helm3.template(chart, case, "--kube-version", "1.36").ok:
                    yield Result("Helm 3 refuses", CONFIRMED)
                else:
                    yield Result("the API server refuses", refused(helm, chart, case, errors), detail)


def refused(helm: Helm, chart: charts.Chart, case: cases.Case, errors: list[str]) -> str:
    """Only the kinds that the errors name are sent, since others may need a missing operator."""
    output = helm.template(chart, case, "--include-crds", *helm.cluster_apis)
    rendered = releases.objects(output) if output.ok else []
    named = [o for o in rendered if any(f"refuse {o.get('kind') or 'an'}" in e for e in errors)]
    is_custom = any(not helm.cluster.resources(str(o.get("apiVersion"))) for o in named)
    crds = [o for o in rendered if is_custom and o.get("kind") == "CustomResourceDefinition"]
    return CONFIRMED if helm.refusals([o for o in crds if o not in named] + named) else REFUTED
