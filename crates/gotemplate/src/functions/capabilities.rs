//! `.Capabilities`: what a chart is told about the cluster and about Helm.

use std::{fmt, str::FromStr};

use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    fault::Limit,
    heap::Heap,
    value::{Field, ListType, Struct, Value},
};

/// The version of Helm whose output is matched, and its default version of Kubernetes.
const HELM_VERSION: &str = "v4.2.0";
const DEFAULT_KUBE_VERSION: [u64; 3] = [1, 36, 0];
/// What `helm template` lists whatever the version of Kubernetes, including removed versions.
const BUILT_IN_API_VERSIONS: &str = include_str!("api_versions.txt");

const CAPABILITIES_TYPE: &str = "*common.Capabilities";
const KUBE_VERSION_TYPE: &str = "common.KubeVersion";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub kube_version: KubeVersion,
    /// These are listed after the built-in ones.
    pub api_versions: Vec<String>,
    /// Whether to list only `api_versions`, as when Helm asks a cluster.
    pub is_complete: bool,
}

/// A version of Kubernetes: two or more numbers, and any suffix, as in `v1.30.1-gke.1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubeVersion {
    text: String,
    numbers: Vec<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("a Kubernetes version has at least two numbers, as in 1.33 or v1.33.2")]
pub struct InvalidKubeVersion;

impl Default for KubeVersion {
    fn default() -> Self {
        let [major, minor, patch] = DEFAULT_KUBE_VERSION;
        Self {
            text: format!("v{major}.{minor}.{patch}"),
            numbers: DEFAULT_KUBE_VERSION.into(),
        }
    }
}

impl FromStr for KubeVersion {
    type Err = InvalidKubeVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let text = text.strip_prefix('v').unwrap_or(text);
        let dotted = text.split(|c: char| c != '.' && !c.is_ascii_digit()).next();
        let parts = dotted.unwrap_or_default().split('.');
        let numbers: Vec<u64> = parts.map_while(|part| part.parse().ok()).collect();
        if numbers.len() < 2 || !text.starts_with(&format!("{}.", numbers[0])) {
            return Err(InvalidKubeVersion);
        }
        let text = format!("v{text}");
        Ok(Self { text, numbers })
    }
}

impl KubeVersion {
    /// Returns the version 1.`minor`.`patch`.
    pub fn new(minor: u16, patch: u16) -> Self {
        Self {
            text: format!("v1.{minor}.{patch}"),
            numbers: vec![1, minor.into(), patch.into()],
        }
    }

    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    /// Returns the version without its suffix. A chart's `kubeVersion` is compared with this.
    pub fn normalized(&self) -> String {
        let numbers: Vec<String> = self.numbers.iter().map(u64::to_string).collect();
        format!("v{}", numbers.join("."))
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Capabilities {
    pub fn to_value<'a>(&self, heap: &Heap<'a>) -> Result<Value<'a>, Limit> {
        let field = |name, json_name, value| Field {
            name,
            json_name,
            value,
        };
        let KubeVersion { text, numbers } = &self.kube_version;
        let normalized = heap.copy(self.kube_version.normalized().as_bytes())?;
        let kube_version = [
            field("Version", None, heap.string(text)?),
            field("normalizedVersion", None, Value::Str(normalized)),
            field("Major", None, heap.string(numbers[0].to_string())?),
            field("Minor", None, heap.string(numbers[1].to_string())?),
        ];
        let [major, minor, _] = DEFAULT_KUBE_VERSION;
        let client_version = heap.string(format!("v{major}.{minor}"))?;
        let helm_version = [
            field("Version", Some("version"), Value::text(HELM_VERSION)),
            field("GitCommit", Some("git_commit"), Value::text("")),
            field("GitTreeState", Some("git_tree_state"), Value::text("")),
            field("GoVersion", Some("go_version"), Value::text("")),
            field(
                "KubeClientVersion",
                Some("kube_client_version"),
                client_version,
            ),
        ];
        let built_in = BUILT_IN_API_VERSIONS.lines().filter(|_| !self.is_complete);
        let mut api_versions: Vec<_> = built_in.map(Value::text).collect();
        for added in &self.api_versions {
            api_versions.push(heap.string(added)?);
        }
        let kube_version = heap.structure(KUBE_VERSION_TYPE, &kube_version, Some(normalized))?;
        let api_versions = heap.list(ListType::ApiVersions, &api_versions)?;
        let helm_version = heap.structure("version.BuildInfo", &helm_version, None)?;
        let fields = [
            field("KubeVersion", None, kube_version),
            field("APIVersions", None, api_versions),
            field("HelmVersion", None, helm_version),
        ];
        heap.structure(CAPABILITIES_TYPE, &fields, None)
    }
}

pub(super) const API_VERSIONS_METHODS: &[Function] = &[Function::new("Has", &[Str], |call| {
    let listed = match call.receiver {
        Value::List(list) => list.items(),
        _ => &[],
    };
    call.heap.step(listed.len() / 8)?;
    let is_wanted = |item: &Value<'_>| matches!(item, Value::Str(text) if *text == call.string(0));
    Ok(Value::Bool(listed.iter().any(is_wanted)))
})];

pub(super) fn struct_methods(structure: &Struct<'_>) -> &'static [Function] {
    const CAPABILITIES: &[Function] = &[Function::new("Copy", &[], |call| Ok(call.receiver))];
    const KUBE_VERSION: &[Function] = &[
        Function::new("GitVersion", &[], |call| field(call, "Version")),
        Function::new("String", &[], |call| field(call, "normalizedVersion")),
    ];
    match structure.type_name {
        CAPABILITIES_TYPE => CAPABILITIES,
        KUBE_VERSION_TYPE => KUBE_VERSION,
        _ => &[],
    }
}

fn field<'a>(call: &Call<'a, '_>, name: &str) -> CallResult<'a> {
    Ok(match call.receiver {
        Value::Struct(structure) => structure.field(name).unwrap_or(Value::Nil),
        _ => Value::Nil,
    })
}
