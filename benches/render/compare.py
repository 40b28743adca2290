#!/usr/bin/env python3
"""Compares `charthouse render` with `helm template` on the charts of a registry.

Each chart is rendered with its defaults and with each of its `ci/*-values.yaml`, or with seeded
changes of its values. The exit status is 1 if any render differs.
"""

import argparse
import collections
import concurrent.futures
import pathlib
import random
import sys
import tempfile

import cases
import charts
import programs
import verdicts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="the URL of a registry, or a folder that contains chart folders or .tgz files",
    )
    parser.add_argument("--helm", default="helm", help="the Helm program")
    parser.add_argument("--charthouse", default="charthouse", help="the program to compare")
    parser.add_argument("--sample", type=int, help="use only this many versions")
    parser.add_argument("--changes", type=int, help="render this many changes of values instead")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cache", type=pathlib.Path, help="keep Helm's output in this folder")
    parser.add_argument("--only-helm", action="store_true", help="only fill the cache")
    parser.add_argument(
        "--out",
        type=pathlib.Path,
        default=pathlib.Path("differences"),
        help="save the chart, the values and both outputs of each difference here",
    )
    return parser.parse_args()


def compare_chart(
    arguments: argparse.Namespace, location: str, changes: int | None
) -> list[tuple[verdicts.Verdict, str]]:
    results = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = pathlib.Path(temporary)
        chart = charts.load(location, folder)
        helm = programs.Helm(arguments.helm, arguments.cache)
        if changes is None:
            selected = cases.own(chart)
        else:
            selected = cases.changed(chart, changes, arguments.seed)
        for case in selected:
            if arguments.only_helm:
                helm.render(chart, case, folder, 0)
                continue
            ours = programs.charthouse(arguments.charthouse, chart, case, folder)
            verdict, theirs = verdicts.judge(ours, helm.renders(chart, case, folder))
            name = f"{chart.name} {case.name}"
            if verdict.is_difference:
                programs.save(arguments.out / name.replace("/", "_"), chart, case, ours, theirs)
            results.append((verdict, name))
    return results


def main() -> int:
    arguments = parse_arguments()
    locations = [found for source in arguments.sources for found in charts.find(source)]
    generator = random.Random(arguments.seed)
    if arguments.sample is not None:
        locations = generator.sample(locations, min(arguments.sample, len(locations)))
    work: dict[str, int | None] = dict.fromkeys(locations)
    if arguments.changes is not None:
        work = dict(collections.Counter(generator.choices(locations, k=arguments.changes)))
    totals: collections.Counter[verdicts.Verdict] = collections.Counter()
    with concurrent.futures.ProcessPoolExecutor(arguments.jobs) as pool:
        for results in pool.map(compare_chart, [arguments] * len(work), work, work.values()):
            for verdict, name in results:
                totals[verdict] += 1
                if verdict.is_difference:
                    print(f"{name}: {verdict.value}", flush=True)
    print(f"{len(work)} versions, {totals.total()} renders")
    for verdict in verdicts.Verdict:
        print(f"{totals[verdict]:8} {verdict.value}")
    return int(any(verdict.is_difference for verdict in totals))


if __name__ == "__main__":
    sys.exit(main())
