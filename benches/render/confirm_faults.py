"""Confirms the errors of `check --all`, with the values that their messages give."""

import argparse
import json
import re
import shlex
from collections.abc import Iterator

import releases
from cases import Case
from cluster import Cluster
from releases import CONFIRMED, REFUTED, Helm, Result

RULES = ("resource-invalid", "api-removed", "render-failed")


def run(arguments: argparse.Namespace, _: Cluster, helm: Helm) -> Iterator[Result]:
    for finding in json.loads(arguments.report.read_text())["findings"]:
        if finding["rule"] not in RULES or finding["level"] != "error":
            continue
        message, name = finding["message"], finding["name"]
        with releases.downloaded(arguments.registry, name, finding["version"]) as (chart,):
            flags = re.match(r"with `(.*?)`, ", message)
            example = re.match(r"with the values of (\S+), ", message)
            values = chart.files.get(example[1]) if example else b""
            if values is None:
                yield Result(finding["rule"], "its example is not in the archive")
                continue
            case = Case("", values, tuple(shlex.split(flags[1])) if flags else ())
            output = helm.template(chart, case, "--include-crds", *helm.cluster_apis)
        if finding["rule"] == "render-failed" or not output.ok:
            is_confirmed = finding["rule"] == "render-failed" and not output.ok
        else:
            subject = re.search(r"would refuse (?:an object|(\w+))", message)
            kind = (subject and subject[1]) or ""
            rendered = releases.objects(output)
            wanted = [o for o in rendered if not kind or o.get("kind") in (kind, "CustomResourceDefinition")]
            is_confirmed = any(reason.startswith(kind) for reason in helm.refusals(wanted))
        yield Result(finding["rule"], CONFIRMED if is_confirmed else REFUTED, f"{name} {message}")
