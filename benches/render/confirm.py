#!/usr/bin/env python3
"""Holds the verdicts of `diff`, `check` and `validate` to real Helm and a real API server.

Each verdict that is not confirmed is printed, and makes the exit status 1.
"""

import argparse
import collections
import pathlib
import sys

import cluster
import confirm_faults
import confirm_upgrades
import confirm_values
import releases


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helm", default="helm", help="Helm 4")
    parser.add_argument(
        "--kubernetes", type=pathlib.Path, required=True, help="a folder with kube-apiserver and etcd"
    )
    parser.add_argument("--slot", type=int, default=0, help="the last two digits of their ports")
    parser.add_argument("--seed", type=int, default=1)
    commands = parser.add_subparsers(required=True)

    upgrades = commands.add_parser("upgrades", help="compare consecutive versions")
    upgrades.add_argument("registries", nargs="+", metavar="URL")
    upgrades.add_argument("--sample", type=int, help="compare only this many pairs")
    upgrades.add_argument("--safe", type=int, default=300, help="upgrade this many safe pairs")
    upgrades.add_argument("--witnesses", type=int, help="try only this many of each other rule")
    upgrades.add_argument("--cache", type=pathlib.Path, help="keep the comparisons in this folder")
    upgrades.set_defaults(run=confirm_upgrades.run)

    faults = commands.add_parser("faults", help="confirm the errors of `check --all`")
    faults.add_argument("report", type=pathlib.Path, help="its output, as JSON")
    faults.add_argument("registry", metavar="URL", help="a server of the same repository")
    faults.set_defaults(run=confirm_faults.run)

    values = commands.add_parser("values", help="validate seeded changes of values")
    values.add_argument("registry", metavar="URL")
    values.add_argument("--helm3", required=True, help="Helm 3")
    values.add_argument("--changes", type=int, default=2000)
    values.set_defaults(run=confirm_values.run)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    totals: collections.Counter[tuple[str, str]] = collections.Counter()
    with cluster.start(arguments.kubernetes.absolute(), arguments.slot) as server:
        for result in arguments.run(arguments, server, releases.Helm(arguments.helm, server)):
            totals[result.claim, result.outcome] += 1
            if result.outcome == releases.REFUTED:
                print(f"{result.claim}: {result.detail}", flush=True)
    for (claim, outcome), count in sorted(totals.items()):
        print(f"{count:8} {claim}: {outcome}")
    return int(any(outcome == releases.REFUTED for _, outcome in totals))


if __name__ == "__main__":
    sys.exit(main())
