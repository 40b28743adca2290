"""Runs etcd and a Kubernetes API server on loopback."""

import contextlib
import http.client
import json
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TOKEN = "test-token"


class Client:
    """Talks to the API server on one loopback port, over one connection."""

    def __init__(self, port: int, certificate: Path) -> None:
        self.port, self.certificate = port, certificate
        context = ssl.create_default_context(cafile=certificate)
        self.connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=120)

    def send(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        media_type = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": media_type}
        payload = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        self.connection.request(method, path, payload, headers)
        response = self.connection.getresponse()
        text = response.read().decode()
        return response.status, json.loads(text) if text.startswith("{") else {"message": text}

    def get(self, path: str) -> dict[str, Any]:
        status, body = self.send("GET", path)
        if status != 200:
            raise RuntimeError(f"GET {path} gave {status}: {body}")
        return body

    def resources(self) -> dict[str, list[dict[str, Any]]]:
        """Returns the resources that the server lists for each apiVersion."""
        versions = [version["groupVersion"] for group in self.get("/apis")["groups"] for version in group["versions"]]
        return {version: self.get(prefix(version))["resources"] for version in ["v1", *versions]}


def prefix(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"


@contextlib.contextmanager
def process(arguments: list[object], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with open(folder / "log", "ab") as log:
        child = subprocess.Popen([str(argument) for argument in arguments], cwd=folder, stdout=log, stderr=log)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


@contextlib.contextmanager
def cluster(api_server: Path, etcd: Path, slot: int) -> Iterator[Client]:
    """Starts an empty cluster. `slot`, from 0 to 99, gives the last two digits of its ports."""
    port, clients, peers = 16400 + slot, f"http://127.0.0.1:{23700 + slot}", f"http://127.0.0.1:{23800 + slot}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key", "2048"], check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
        usage = subprocess.run([api_server, "--help"], capture_output=True, text=True, check=False).stdout
        etcd_arguments = [etcd, "--data-dir=etcd", f"--listen-client-urls={clients}"]
        etcd_arguments += [f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}"]
        server_arguments = [
            api_server,
            f"--etcd-servers={clients}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=AlwaysAllow",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            f"--service-account-issuer=https://127.0.0.1:{port}",
            "--service-cluster-ip-range=10.0.0.0/16",
            "--allow-privileged",
            # A chart's APIService then leads nowhere, since it has no endpoints.
            "--enable-aggregator-routing",
            # These plugins judge an object by what else is in the cluster, or call other servers.
            "--disable-admission-plugins=ServiceAccount,NamespaceLifecycle,Priority,RuntimeClass,"
            "StorageObjectInUseProtection,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        ]
        if "--insecure-port" in usage:
            server_arguments += ["--insecure-port=0", "--service-account-api-audiences=test"]
        with process(etcd_arguments, folder), process(server_arguments, folder) as server:
            yield wait_until_ready(server, port, folder)


def wait_until_ready(server: subprocess.Popen[bytes], port: int, folder: Path) -> Client:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            client = Client(port, folder / "certs/apiserver.crt")
            if client.send("GET", "/readyz")[0] == 200:
                return client
        time.sleep(0.3)
    raise RuntimeError(f"the API server did not start:\n{(folder / 'log').read_text()[-1500:]}")
