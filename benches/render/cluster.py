"""A real API server on loopback, which has no nodes and no controllers."""

import contextlib
import itertools
import json
import pathlib
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

sys.path.append(str(pathlib.Path(__file__).parents[2] / "crates/kube/scripts"))
import api_server  # noqa: E402

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Many charts need these operators. Their objects are accepted whatever they contain.
COMMON_KINDS = {
    "monitoring.coreos.com": ["ServiceMonitor", "PodMonitor", "PrometheusRule"],
    "cert-manager.io": ["Certificate", "Issuer"],
}

Json = dict[str, Any]


class Cluster:
    def __init__(self, client: api_server.Client, kubeconfig: pathlib.Path) -> None:
        self.client, self.kubeconfig = client, kubeconfig
        self.namespaces = itertools.count()
        url = f"https://127.0.0.1:{client.port}"
        server = {"server": url, "certificate-authority": str(client.certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": api_server.TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        # The server closes a connection that has been idle.
        self.client.connection.close()
        return self.client.send(method, path, body)

    def new_namespace(self) -> str:
        name = f"trial-{next(self.namespaces)}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        return name

    def api_versions(self) -> list[str]:
        """Returns what Helm finds for `.Capabilities.APIVersions`."""
        groups = self.request("GET", "/apis")[1]["groups"]
        versions = ["v1", *(item["groupVersion"] for group in groups for item in group["versions"])]
        kinds = [f"{api}/{found['kind']}" for api in versions for found in self.resources(api)]
        return versions + kinds

    def resources(self, api: str) -> list[Json]:
        listed = self.request("GET", api_path(api))[1].get("resources", [])
        return [resource for resource in listed if "/" not in resource["name"]]

    def refusal(self, item: Json, dry_run: bool = True) -> str | None:
        """Applies an object as Helm 4 does, and returns why the server refuses it."""
        api, metadata = item.get("apiVersion"), item.get("metadata") or {}
        if not (isinstance(api, str) and item.get("kind") and metadata.get("name")):
            return "it has no apiVersion, kind or name"
        resource = next((r for r in self.resources(api) if r["kind"] == item["kind"]), None)
        if resource is None:
            return f"{api} has no kind {item['kind']}"
        scope = ""
        if resource["namespaced"]:
            namespace = str(metadata.get("namespace") or "default")
            self.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
            scope = f"/namespaces/{quote(namespace)}"
        query = "fieldManager=helm&force=true&fieldValidation=Strict" + "&dryRun=All" * dry_run
        path = f"{api_path(api)}{scope}/{resource['name']}/{quote(str(metadata['name']))}?{query}"
        status, answer = self.request("PATCH", path, item)
        return None if status < 300 else answer.get("message", str(status))

    def add_crds(self, crds: list[Json]) -> None:
        for crd in crds:
            self.refusal(crd, dry_run=False)
        time.sleep(0.5 if crds else 0)

    def remove_crds(self) -> None:
        """Removes the CRDs that charts have installed."""
        path = f"{CRDS}?labelSelector=!common"
        self.request("DELETE", path)
        for _ in range(100):
            if not self.request("GET", path)[1]["items"]:
                return
            time.sleep(0.2)


def quote(text: str) -> str:
    return urllib.parse.quote(text, safe="")


def api_path(api: str) -> str:
    return ("/apis/" if "/" in api else "/api/") + urllib.parse.quote(api)


def common_crd(group: str, kind: str) -> Json:
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "labels": {"common": "yes"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@contextlib.contextmanager
def start(programs: pathlib.Path, slot: int) -> Iterator[Cluster]:
    """Starts `etcd` and `kube-apiserver`, which are in the folder `programs`."""
    server = api_server.cluster(programs / "kube-apiserver", programs / "etcd", slot)
    with server as client, tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(client, pathlib.Path(folder) / "kubeconfig")
        kinds = COMMON_KINDS.items()
        cluster.add_crds([common_crd(group, kind) for group, names in kinds for kind in names])
        yield cluster
