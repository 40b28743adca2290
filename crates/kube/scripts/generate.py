"""Writes data/apis.txt and data/types.txt. See data/README.md."""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from api_server import cluster

OLDEST, OLDEST_WITH_SCHEMAS = 16, 31
Api = tuple[str, str]
Field = dict[str, Any]
Types = dict[str, dict[str, Field]]

# No server is at hand for 1.16, 1.19 and 1.26 to 1.28. These facts about them come from Kubernetes' release notes.
FIRST = {
    "storage.k8s.io/v1 CSINode": 17,
    "discovery.k8s.io/v1beta1": 17,
    "networking.k8s.io/v1 Ingress": 19,
    "networking.k8s.io/v1 IngressClass": 19,
    "certificates.k8s.io/v1 CertificateSigningRequest": 19,
    "events.k8s.io/v1": 19,
    "flowcontrol.apiserver.k8s.io/v1beta3": 26,
    "authentication.k8s.io/v1 SelfSubjectReview": 28,
}
LAST = {"storage.k8s.io/v1beta1 CSIStorageCapacity": 26, "flowcontrol.apiserver.k8s.io/v1beta2": 28}
REMOVED_IN_OLDEST = {
    "extensions/v1beta1": "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet",
    "apps/v1beta1": "ControllerRevision Deployment StatefulSet",
    "apps/v1beta2": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
}
# These were always off by default, and are older than the releases that k8s-openapi describes.
OLD_OPTIONAL = {
    "batch/v2alpha1": "CronJob",
    "rbac.authorization.k8s.io/v1alpha1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1alpha1": "PriorityClass",
    "node.k8s.io/v1alpha1": "RuntimeClass",
    "flowcontrol.apiserver.k8s.io/v1alpha1": "FlowSchema PriorityLevelConfiguration",
    "resource.k8s.io/v1alpha2": "ResourceClaim ResourceClaimTemplate",
    "resource.k8s.io/v1alpha3": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
}
# Before these releases the server drops the field, as its feature is off, and so allows any value in it.
DROPPED_BEFORE = {
    ("core.v1.SecurityContext", "procMount"): 33,
    ("core.v1.PodSecurityContext", "supplementalGroupsPolicy"): 33,
    ("core.v1.ImageVolumeSource", "pullPolicy"): 35,
    ("core.v1.Lifecycle", "stopSignal"): 99,
}
SCALARS = {
    "resource.Quantity": "quantity",
    "intstr.IntOrString": "int-or-string",
    "meta.v1.Time": "time",
    "meta.v1.MicroTime": "time",
    "meta.v1.FieldsV1": "any",
    "runtime.RawExtension": "any",
    "apiextensions.v1.JSON": "any",
    "apiextensions.v1.JSONSchemaPropsOrArray": "any",
    "apiextensions.v1.JSONSchemaPropsOrBool": "any",
    "apiextensions.v1.JSONSchemaPropsOrStringArray": "any",
}


def short(name: str) -> str:
    """Shortens `io.k8s.api.apps.v1.Deployment` to `apps.v1.Deployment`."""
    parts = name.split("/")[-1].split(".")
    return ".".join(parts[-3:] if re.match(r"v\d", parts[-2]) else parts[-2:])


def type_of(schema: dict[str, Any]) -> str:
    if "allOf" in schema:
        return type_of(schema["allOf"][0])
    if "$ref" in schema:
        return SCALARS.get(short(schema["$ref"]), short(schema["$ref"]))
    match schema.get("type"), schema.get("format"):
        case "array", _:
            return "[]" + type_of(schema["items"])
        case "object", _:
            return "{}" + type_of(schema["additionalProperties"]) if "additionalProperties" in schema else "any"
        case "string", "byte":
            return "base64"
        case "integer", width:
            return width or "int64"
        case name, _:
            return name or "any"


def field_of(schema: dict[str, Any]) -> Field:
    field = {"type": type_of(schema), "about": schema.get("description")}
    if schema.get("x-kubernetes-list-type") == "set":
        field["unique"] = "set"
    elif keys := schema.get("x-kubernetes-list-map-keys"):
        field["unique"] = "keys=" + ",".join(keys)
    if values := schema.get("enum") or schema.get("items", {}).get("enum"):
        field["enum"] = sorted(set(values) - {""})
    return field


def read_server(api_server: Path, etcd: Path, cache: Path) -> tuple[int, dict[str, Any]]:
    """Returns a server's release and what it says about itself."""
    version = subprocess.run([api_server, "--version"], capture_output=True, text=True, check=True).stdout
    release = int(version.split(".")[1])
    path = cache / f"{release}.json"
    if not path.exists():
        with cluster(api_server, etcd, release) as client:
            definitions = client.get("/openapi/v2")["definitions"] if release >= OLDEST_WITH_SCHEMAS else {}
            path.write_text(json.dumps({"resources": client.resources(), "definitions": definitions}))
    return release, json.loads(path.read_text())


def read_crate(folder: Path) -> tuple[Types, dict[Api, tuple[str, str]]]:
    """Returns the types of one release in k8s-openapi, and the scope and type of each kind."""
    types, kinds = {}, {}
    for path in sorted(folder.rglob("*.rs")):
        text = path.read_text()
        name = re.match(r"// Generated from definition (\S+)", text)
        body = re.search(r"json_schema!\((\{.*\})\)", text, re.S)
        if not name or not body or short(name[1]) in SCALARS:
            continue
        source = re.sub(r"__gen\.subschema_for::<crate::([\w:]+)>\(\)", lambda found: reference(found[1]), body[1])
        # A described reference is a block of Rust that adds the description to the subschema.
        source = re.sub(r"\(\{\n\s*let mut schema_obj = (\{.*?\});.*?\n\s*schema_obj\n\s*\}\)", r"\1", source, flags=re.S)
        source = re.sub(r": \((\{\"\$ref\": \"[\w.]+\"\})\)", r": \1", source)
        try:
            schema = json.loads(re.sub(r",(\n\s*[}\]])", r"\1", source), strict=False)
        except ValueError as error:
            raise SystemExit(f"{path} has a schema that this script can't read: {error}") from error
        types[short(name[1])] = {key: field_of(value) for key, value in schema.get("properties", {}).items()}
        if resource := re.search(r'API_VERSION: .*? = "(.*?)";.*?KIND: .*? = "(.*?)";.*?Scope = crate::(\w+)', text, re.S):
            scope = {"NamespaceResourceScope": "namespaced", "ClusterResourceScope": "cluster"}.get(resource[3])
            if scope and "meta.v1." not in name[1]:
                kinds[resource[1], resource[2]] = scope, short(name[1])
    return types, kinds


def reference(rust_path: str) -> str:
    return json.dumps({"$ref": rust_path.replace("::", ".")})


def carry_over(types: Types, last_served: Types, last_described: Types) -> None:
    """Adds list keys and enums, which k8s-openapi lacks, from the newest server."""
    for name, fields in types.items():
        for key, field in fields.items():
            known = last_served.get(name, {}).get(key, {})
            if known.get("type") != field["type"]:
                continue
            field.update({fact: known[fact] for fact in ("unique", "enum") if fact in known})
            # A new value comes with a new description.
            if "enum" in field and field["about"] != last_described[name][key]["about"]:
                field["open"] = True


def words_of(field: Field) -> str:
    words = [field["type"], field.get("unique")]
    if "enum" in field:
        words.append(("known=" if field.get("open") else "enum=") + ",".join(field["enum"]))
    return " ".join(word for word in words if word)


def span(releases: list[int], oldest: int, newest: int) -> str:
    first, last = min(releases), max(releases)
    return f"{'' if first <= oldest else first}-{'' if last == newest else last}"


def runs(releases: list[int]) -> list[list[int]]:
    found: list[list[int]] = []
    for release in sorted(releases):
        if found and found[-1][-1] == release - 1:
            found[-1].append(release)
        else:
            found.append([release])
    return found


def types_text(types: dict[int, Types], roots: set[str]) -> str:
    lines: dict[str, list[str]] = {}
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in lines:
            continue
        variants = defaultdict(list)
        releases = [release for release in types if name in types[release]]
        if not releases:
            raise SystemExit(f"no release defines the type {name}")
        for release in releases:
            for key, field in types[release][name].items():
                is_dropped = release < DROPPED_BEFORE.get((name, key), 0)
                variants[key, field["type"] if is_dropped else words_of(field)].append(release)
                pending += re.findall(r"\w+\.[\w.]+", field["type"])
        lines[name] = [
            f"\t{key} {span(run, min(releases), max(releases))} {words}\n"
            for (key, words), having in sorted(variants.items())
            for run in runs(having)
        ]
    return "".join(f"{name}\n{''.join(lines[name])}" for name in sorted(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--etcd", type=Path, required=True)
    parser.add_argument("--k8s-openapi", type=Path, required=True, help="the folder with the crate's source")
    parser.add_argument("--cache", type=Path, required=True, help="a folder to keep the servers' answers in")
    parser.add_argument("servers", type=Path, nargs="+", help="a kube-apiserver program for each release")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    served: dict[Api, list[int]] = defaultdict(list)
    scopes: dict[Api, str] = {}
    roots: dict[Api, str] = {}
    types: dict[int, Types] = {}
    for release, answers in sorted(read_server(path, arguments.etcd, arguments.cache) for path in arguments.servers):
        for version, resources in answers["resources"].items():
            for resource in resources:
                api = version, resource["kind"]
                served[api].append(release)
                if "/" in resource["name"]:
                    scopes.setdefault(api, "subresource")
                else:
                    scopes[api] = "namespaced" if resource["namespaced"] else "cluster"
        for name, schema in answers["definitions"].items():
            fields = {key: field_of(value) for key, value in schema.get("properties", {}).items()}
            types.setdefault(release, {})[short(name)] = fields
            for kind in schema.get("x-kubernetes-group-version-kind", []):
                roots[f"{kind['group']}/{kind['version']}".lstrip("/"), kind["kind"]] = short(name)

    last_server = max(types)
    crate = {int(path.name[3:]): read_crate(path) for path in sorted(arguments.k8s_openapi.glob("src/v1_*"))}
    newest = max(crate)
    for release, (crate_types, kinds) in crate.items():
        for api, (scope, root) in kinds.items():
            scopes.setdefault(api, scope)
            if release > last_server and re.search(r"v\d+$", api[0]):
                served[api].append(release)
                roots[api] = root
        if release > last_server:
            carry_over(crate_types, types[last_server], crate[last_server][0])
            types[release] = crate_types
    for api, scope in scopes.items():
        if scope == "subresource" and last_server in served[api]:
            served[api].append(newest)
    scope_of_kind = {kind: scope for (_, kind), scope in scopes.items()}
    for table, releases in (REMOVED_IN_OLDEST, [OLDEST - 1]), (OLD_OPTIONAL, []):
        for version, names in table.items():
            for kind in names.split():
                scopes[version, kind] = scope_of_kind[kind]
                served[version, kind] += releases

    lines, used = [], set()
    for api, scope in sorted(scopes.items()):
        name, releases = " ".join(api), served[api]
        if releases:
            first = min(releases) if min(releases) > OLDEST + 1 else OLDEST
            first = FIRST.get(name, FIRST.get(api[0], first))
            releases = [min(first, max(releases)), LAST.get(name, LAST.get(api[0], max(releases)))]
        words = [name, span(releases, OLDEST, newest) if releases else "off", scope]
        if releases and api in roots and scope != "subresource":
            words.append(roots[api])
            used.add(roots[api])
        lines.append(" ".join(words) + "\n")
    data = Path(__file__).parent.parent / "data"
    (data / "apis.txt").write_text("".join(lines))
    (data / "types.txt").write_text(types_text(types, used))


if __name__ == "__main__":
    main()
