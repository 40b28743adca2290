"""Compares the library's verdicts with a real API server's, on real objects and on damaged copies of them."""

import argparse
import copy
import json
import random
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from api_server import Client, cluster, prefix
from damage import damaged

Object = dict[str, Any]

MANAGED_BY = "app.kubernetes.io/managed-by"
DEFINITION = "CustomResourceDefinition"


class Server:
    """Applies objects as Helm 4 does, but keeps none of them unless asked."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.discover()

    def discover(self) -> None:
        self.resources = {
            (version, resource["kind"]): resource
            for version, resources in self.client.resources().items()
            for resource in resources
            if "/" not in resource["name"]
        }

    def refusal(self, original: Object, dry_run: bool = True) -> str | None:
        body = copy.deepcopy(original)
        version, metadata = body.get("apiVersion"), body.get("metadata")
        resource = self.resources.get((str(version), str(body.get("kind"))))
        if resource is None:
            return "the server has no such kind"
        if not isinstance(metadata, dict) or not isinstance(metadata.get("name"), str) or not metadata["name"]:
            return "the object has no name"
        if isinstance(labels := metadata.get("labels"), dict) and isinstance(labels.get(MANAGED_BY), str):
            labels[MANAGED_BY] = "Helm"
        path = prefix(version)
        if resource["namespaced"]:
            path += "/namespaces/" + quote(str(metadata.get("namespace") or "default"), safe="")
        elif isinstance(metadata.get("namespace"), str):
            del metadata["namespace"]
        path += f"/{resource['name']}/{quote(metadata['name'], safe='')}"
        # A dry run doesn't check node ports.
        is_deleted = body["kind"] == "Service"
        options = "?fieldManager=helm&fieldValidation=Strict" + ("&dryRun=All" if dry_run and not is_deleted else "")
        status, answer = self.client.send("PATCH", path + options, body)
        if is_deleted and status < 300:
            self.client.send("DELETE", path)
        return None if status < 300 else answer["message"]


class Library:
    """Asks the `verdicts` example."""

    def __init__(self, program: Path, release: str) -> None:
        self.process = subprocess.Popen([program, release], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.times: dict[str, list[int]] = defaultdict(list)

    def problems(self, body: Object, install: bool = False) -> list[str] | None:
        print(json.dumps({"object": body, "install": install}), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.times[str(body.get("kind"))].append(answer["microseconds"])
        return answer["problems"]


def compare(server: Server, library: Library, body: Object, label: str) -> str:
    """Returns the outcome for one object, and prints it if the verdicts differ."""
    problems = library.problems(body)
    if problems is None:
        return "unchecked"
    refusal = server.refusal(body)
    if problems and not refusal:
        print(f"FALSE ALARM {body.get('kind')} {label}: {problems[0]}")
        return "false alarm"
    if refusal and not problems:
        print(f"MISSED {body.get('kind')} {label}: {refusal.split(' is invalid: ')[-1][:300]!r}")
        return "missed"
    return "both refuse" if refusal else "both accept"


def install_definitions(server: Server, library: Library, objects: list[Object]) -> None:
    """Installs the first definition of each custom kind that is used, without its conversion webhook."""
    used = {(str(body.get("apiVersion")).split("/")[0], body.get("kind")) for body in objects}
    for body in objects:
        if body.get("kind") == DEFINITION and (kind := (body["spec"]["group"], body["spec"]["names"]["kind"])) in used:
            body = {**body, "spec": {**body["spec"], "conversion": {"strategy": "None"}}}
            if server.refusal(body, dry_run=False) is None:
                used.remove(kind)
                library.problems(body, install=True)
    time.sleep(5)
    server.discover()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api-server", type=Path, required=True)
    parser.add_argument("--etcd", type=Path, required=True)
    parser.add_argument("--verdicts", type=Path, required=True, help="the built example")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--refused", type=int, default=1000, help="stop when the server has refused this many copies")
    parser.add_argument("--slot", type=int, default=50, help="the last two digits of the servers' ports")
    parser.add_argument("corpus", type=Path, help="the output of corpus.py")
    arguments = parser.parse_args()
    entries = [json.loads(line) for line in arguments.corpus.read_text().splitlines()]
    with cluster(arguments.api_server, arguments.etcd, arguments.slot) as client:
        server, library = Server(client), Library(arguments.verdicts, client.get("/version")["minor"])
        install_definitions(server, library, [entry["object"] for entry in entries])

        real: Counter[str] = Counter()
        valid = defaultdict(list)
        for entry in entries:
            body = entry["object"]
            outcome = compare(server, library, body, entry["source"])
            real[outcome] += 1
            # Large objects are nearly all definitions, which take the server long.
            if outcome == "both accept" and len(json.dumps(body)) < 30_000:
                valid[body["kind"]].append(body)
        speed = library.times["Deployment"]
        print(f"A Deployment takes {statistics.median(speed)} µs (median), and the first took {speed[0]} µs.")

        # A kind's weight is the square root of its bytes, which keeps common kinds from crowding out the rest.
        chance, kinds = random.Random(arguments.seed), sorted(valid)
        weights = [sum(len(json.dumps(body)) for body in valid[kind]) ** 0.5 for kind in kinds]
        copies: Counter[str] = Counter()
        while copies["both refuse"] + copies["missed"] < arguments.refused:
            if result := damaged(chance.choice(valid[chance.choices(kinds, weights)[0]]), chance):
                copies[compare(server, library, result[1], result[0])] += 1
        print(f"Real objects: {dict(real)}\nDamaged copies: {dict(copies)}")


if __name__ == "__main__":
    main()
