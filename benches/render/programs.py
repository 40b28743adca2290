"""Runs the two programs, and saves their output."""

import dataclasses
import hashlib
import itertools
import os
import pathlib
import shutil
import subprocess
import zlib
from collections.abc import Iterator

from cases import Case
from charts import Chart

RELEASE = "release"
TIME_LIMIT_SECONDS = 300


@dataclasses.dataclass
class Output:
    ok: bool
    # The documents, or else the error.
    text: bytes


def run(command: list[str], case: Case, folder: pathlib.Path, **variables: str) -> Output:
    if case.values:
        (folder / "values.yaml").write_bytes(case.values)
        command = [*command, "--values", "values.yaml"]
    # Neither program sees the user's settings, cluster or registries.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TZ": "UTC", **variables}
    result = subprocess.run(
        [*command, *case.flags],
        cwd=folder,
        env=environment,
        capture_output=True,
        timeout=TIME_LIMIT_SECONDS,
        check=False,
    )
    ok = result.returncode == 0
    return Output(ok, result.stdout if ok else result.stderr)


def locate(program: str) -> str:
    return os.path.abspath(shutil.which(program) or program)


def charthouse(program: str, chart: Chart, case: Case, folder: pathlib.Path) -> Output:
    return run([locate(program), "render", str(chart.path), "--name", RELEASE], case, folder)


@dataclasses.dataclass
class Helm:
    program: str
    # The cache is valid for one version of Helm.
    cache: pathlib.Path | None

    def renders(self, chart: Chart, case: Case, folder: pathlib.Path) -> Iterator[Output]:
        return (self.render(chart, case, folder, attempt) for attempt in itertools.count())

    def render(self, chart: Chart, case: Case, folder: pathlib.Path, attempt: int) -> Output:
        key = hashlib.sha256(repr((chart.digest, case.values, case.flags)).encode()).hexdigest()
        entry = self.cache and self.cache / key[:2] / f"{key}.{attempt}"
        if entry and entry.exists():
            stored = zlib.decompress(entry.read_bytes())
            return Output(stored[0] == 1, stored[1:])
        command = [locate(self.program), "template", RELEASE, str(chart.path)]
        # These settings only save CPU time.
        output = run(command, case, folder, GOGC="off", GOMEMLIMIT="1GiB", GOMAXPROCS="1")
        if entry:
            entry.parent.mkdir(parents=True, exist_ok=True)
            partial = entry.with_name(f"{entry.name}.{os.getpid()}")
            partial.write_bytes(zlib.compress(bytes([output.ok]) + output.text, 1))
            partial.replace(entry)
        return output


def save(folder: pathlib.Path, chart: Chart, case: Case, ours: Output, theirs: Output) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if chart.path.is_dir():
        shutil.copytree(chart.path, folder / "chart", dirs_exist_ok=True)
    else:
        shutil.copy(chart.path, folder / "chart.tgz")
    (folder / "values.yaml").write_bytes(case.values)
    (folder / "flags.txt").write_text(" ".join(case.flags))
    (folder / "charthouse.txt").write_bytes(ours.text)
    (folder / "helm.txt").write_bytes(theirs.text)
