"""Finds and reads the charts to compare."""

import dataclasses
import hashlib
import io
import json
import pathlib
import re
import tarfile
import urllib.parse
import urllib.request
from collections.abc import Iterator

import yaml

Files = dict[str, bytes]

BUILT_IN_DRAFT = re.compile(
    r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?"
)


@dataclasses.dataclass
class Chart:
    name: str
    files: Files
    # The folder or archive that both programs render.
    path: pathlib.Path
    digest: str


def find(source: str) -> list[str]:
    """Returns the URL or path of each chart in a registry or a folder."""
    if is_url(source):
        base = source.rstrip("/") + "/"
        index = yaml.load(download(base + "index.yaml"), yaml.CBaseLoader)
        return sorted(
            urllib.parse.urljoin(base, entry["urls"][0])
            for entries in index["entries"].values()
            for entry in entries
            if "charthouse/waiting" not in entry.get("annotations", {})
        )
    root = pathlib.Path(source)
    folders = {path.parent for path in root.rglob("Chart.yaml")}
    found = [*folders, *root.rglob("*.tgz")]
    return sorted(str(path) for path in found if folders.isdisjoint(path.parents))


def load(location: str, temporary: pathlib.Path) -> Chart:
    path = pathlib.Path(location).absolute()
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if file.is_file())
        files = {file.relative_to(path).as_posix(): file.read_bytes() for file in inside}
    else:
        archive = download(location) if is_url(location) else path.read_bytes()
        files = unpack(archive)
        path = temporary / path.name
        path.write_bytes(archive)
    offline = without_remote_schemas(files)
    if offline != files:
        path = temporary / path.name
        path = path if path.suffix == ".tgz" else path.with_name(path.name + ".tgz")
        path.write_bytes(pack(offline))
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return Chart(path.name.removesuffix(".tgz"), files, path, digest.hexdigest())


def is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def download(url: str) -> bytes:
    with urllib.request.urlopen(url) as response:
        return response.read()


def unpack(archive: bytes) -> Files:
    """Returns no files for a damaged archive, which both programs should refuse."""
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            return {
                member.name.partition("/")[2]: content.read()
                for member in tar
                if member.isfile() and (content := tar.extractfile(member))
            }
    except (tarfile.TarError, EOFError):
        return {}


def pack(files: Files) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"chart/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def without_remote_schemas(files: Files) -> Files:
    """Removes each schema that would make Helm fetch a URL, in packed subcharts too."""
    kept = {}
    for name, content in files.items():
        if name.endswith("values.schema.json") and refers_elsewhere(content):
            continue
        if name.endswith(".tgz"):
            inner = unpack(content)
            offline = without_remote_schemas(inner)
            content = content if offline == inner else pack(offline)
        kept[name] = content
    return kept


def refers_elsewhere(schema: bytes) -> bool:
    try:
        document = json.loads(schema)
    except ValueError:
        return b"://" in schema
    return any(
        (key in ("$ref", "$dynamicRef", "$recursiveRef") and not text.startswith("#"))
        or (key == "$schema" and not BUILT_IN_DRAFT.fullmatch(text))
        for key, text in string_entries(document)
    )


def string_entries(value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, str):
                yield key, inner
            else:
                yield from string_entries(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from string_entries(inner)
