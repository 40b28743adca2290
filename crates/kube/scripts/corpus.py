"""Renders the current charts of some git repositories, and writes their distinct objects as JSON lines."""

import argparse
import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml


class Loader(yaml.CSafeLoader):
    """Leaves times and `=` as strings, as Kubernetes does."""


for tag in "timestamp", "value":
    Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_yaml_str)


def settle_dependencies(chart: Path) -> None:
    """Copies in Bitnami's `common`, and drops the other dependencies that aren't in the repository."""
    manifest = yaml.load((chart / "Chart.yaml").read_text(), Loader)
    kept = []
    for dependency in manifest.get("dependencies") or []:
        target = chart / "charts" / dependency["name"]
        if dependency["name"] == "common" and (chart.parent / "common").is_dir() and not target.exists():
            shutil.copytree(chart.parent / "common", target)
        if target.exists():
            kept.append(dependency)
    (chart / "Chart.yaml").write_text(json.dumps({**manifest, "dependencies": kept}))


def render(helm: Path, chart: Path) -> Iterator[dict[str, Any]]:
    for values in [None, *sorted(chart.glob("ci/*.yaml"))]:
        # A values schema can name a URL, which Helm would fetch.
        command = [helm, "template", "test", chart, "--skip-schema-validation", "--kube-version=1.34.3"]
        command += ["--values", values] if values else ["--include-crds"]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        try:
            documents = [document for document in yaml.load_all(output, Loader) if isinstance(document, dict)]
        except yaml.YAMLError:
            continue
        for document in documents:
            for item in document.get("items") or [] if str(document.get("kind")).endswith("List") else [document]:
                yield {"source": f"{chart.name} {values.name if values else 'defaults'}", "object": item}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helm", type=Path, required=True)
    parser.add_argument("repositories", type=Path, nargs="+")
    arguments = parser.parse_args()
    seen = set()
    for repository in arguments.repositories:
        archive = subprocess.run(["git", "-C", repository, "archive", "HEAD"], capture_output=True, check=True).stdout
        with tempfile.TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(name, filter="data")
            for manifest in sorted([*Path(name).glob("*/Chart.yaml"), *Path(name).glob("*/*/Chart.yaml")]):
                settle_dependencies(manifest.parent)
                for entry in render(arguments.helm, manifest.parent):
                    digest = hashlib.sha256(json.dumps(entry["object"]).encode()).digest()
                    if digest not in seen:
                        seen.add(digest)
                        sys.stdout.write(json.dumps(entry) + "\n")


if __name__ == "__main__":
    main()
