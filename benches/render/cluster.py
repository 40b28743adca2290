"""A real API server on loopback, which has no nodes and no controllers."""

import contextlib
import itertools
import json
import pathlib
import socket
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from typing import Any

TOKEN = "token"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Many charts need these operators. Their objects are accepted whatever they contain.
COMMON_KINDS = {
    "monitoring.coreos.com": ["ServiceMonitor", "PodMonitor", "PrometheusRule"],
    "cert-manager.io": ["Certificate", "Issuer"],
}
UNUSABLE_PLUGINS = (
    "ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook,"
    "StorageObjectInUseProtection,Priority,RuntimeClass"
)

Json = dict[str, Any]


class Cluster:
    def __init__(self, folder: pathlib.Path, port: int) -> None:
        self.url = f"https://127.0.0.1:{port}"
        self.certificate = folder / "certs/apiserver.crt"
        self.kubeconfig = folder / "kubeconfig"
        self.namespaces = itertools.count()
        server = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        kind = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
        data = None if body is None else json.dumps(body, default=str).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        context = ssl.create_default_context(cafile=self.certificate)
        try:
            with urllib.request.urlopen(request, context=context) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            text = error.read()
            return error.code, json.loads(text) if text.startswith(b"{") else {}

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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def start() -> Iterator[Cluster]:
    """Starts `etcd` and `kube-apiserver` from PATH."""
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as stack:
        folder = pathlib.Path(temporary)
        port, etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True)
        (folder / "tokens").write_text(f"{TOKEN},admin,1,system:masters\n")
        commands = [
            f"etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls {etcd} "
            f"--advertise-client-urls {etcd} --listen-peer-urls http://127.0.0.1:{free_port()}",
            # With aggregator routing, a chart's APIService leads nowhere, as it has no endpoints.
            f"kube-apiserver --etcd-servers={etcd} --secure-port={port} --bind-address=127.0.0.1 "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs "
            "--token-auth-file=tokens --authorization-mode=AlwaysAllow --allow-privileged "
            "--service-account-key-file=key --service-account-signing-key-file=key "
            "--service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.0.0.0/16 "
            f"--enable-aggregator-routing --disable-admission-plugins={UNUSABLE_PLUGINS}",
        ]
        for command in commands:
            log = stack.enter_context((folder / f"{command.split()[0]}.log").open("w"))
            process = subprocess.Popen(command.split(), cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
        cluster = Cluster(folder, port)
        for _ in range(600):
            with contextlib.suppress(OSError):
                if cluster.request("GET", "/api/v1/namespaces/default")[0] == 200:
                    break
            time.sleep(0.2)
        kinds = COMMON_KINDS.items()
        cluster.add_crds([common_crd(group, kind) for group, names in kinds for kind in names])
        yield cluster
