//! A Kubernetes object that a package creates.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use charthouse_core::shorten;
use charthouse_kube::{CustomResources, ObjectId, Release, Validation};
use charthouse_syntax::document;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::analysis::render::install_order;

pub(crate) struct Object {
    /// It is `None` if the object has no kind or no name.
    pub(crate) id: Option<ObjectId>,
    pub(crate) value: Arc<Value>,
    pub(crate) role: ObjectRole,
    /// The path of the file that wrote it.
    pub(crate) template: String,
    /// The pointer to it in its document, which is empty unless it is an item of a `List`.
    pub(super) item: String,
    definitions: OnceLock<CustomResources>,
    /// The results so far. Scenarios share most of their objects.
    validations: Mutex<Vec<CachedValidation>>,
}

struct CachedValidation {
    release: Release,
    crd: Option<Arc<Value>>,
    result: Arc<Validation>,
}

/// What a list of objects says about one of them.
#[derive(Serialize)]
pub(crate) struct ObjectSummary {
    pub(crate) kind: String,
    pub(crate) name: String,
    /// Whether `name` is only the start of a name that differs in each installation.
    pub(crate) has_random_name: bool,
    /// It is `None` for a built-in kind that has no namespace.
    pub(crate) namespace: Option<String>,
    pub(crate) role: ObjectRole,
    pub(crate) template: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum ObjectRole {
    /// Helm creates, updates and deletes it.
    Resource,
    Hook,
    /// A hook that only `helm test` creates.
    Test,
    /// It is in `crds/`, so Helm creates it at the first installation and then leaves it alone.
    CrdFile,
}

impl Object {
    pub(crate) fn new(value: Value, role: ObjectRole, template: &str, namespace: &str) -> Self {
        Self {
            id: ObjectId::of(&value, namespace),
            value: Arc::new(value),
            role,
            template: template.to_owned(),
            item: String::new(),
            definitions: OnceLock::new(),
            validations: Mutex::default(),
        }
    }

    pub(crate) fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// `namespace` is that of the release.
    pub(crate) fn summary(&self, namespace: &str) -> ObjectSummary {
        const MAX_CHARS: usize = 253;
        let id = self.id.as_ref();
        let prefix = self.value["metadata"]["generateName"].as_str();
        let name = id.map(|id| id.name.as_str()).or(prefix);
        let namespace = id.map_or(Some(namespace), |id| id.namespace.as_deref());
        ObjectSummary {
            kind: shorten(self.kind(), MAX_CHARS),
            name: shorten(name.unwrap_or_default(), MAX_CHARS),
            has_random_name: id.is_none() && prefix.is_some(),
            namespace: namespace.map(|namespace| shorten(namespace, MAX_CHARS)),
            role: self.role,
            template: self.template.clone(),
        }
    }

    pub(crate) fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][key].as_str()
    }

    /// Returns whether Helm leaves it in the cluster once the release no longer has it.
    pub(crate) fn is_kept(&self) -> bool {
        self.annotation("helm.sh/resource-policy") == Some("keep")
    }

    /// Returns whether it is a Job that may be gone by the time of an upgrade.
    pub(crate) fn deletes_itself(&self) -> bool {
        !self.value["spec"]["ttlSecondsAfterFinished"].is_null()
    }

    /// Returns its own group and kind.
    pub(crate) fn group_and_kind(&self) -> (&str, &str) {
        let group = self.api_version().rsplit_once('/').unwrap_or_default().0;
        (group, self.kind())
    }

    /// Returns the group and the kind that it defines, if it is a CRD.
    pub(crate) fn defined_kind(&self) -> Option<(&str, &str)> {
        let spec = (self.kind() == "CustomResourceDefinition").then(|| &self.value["spec"])?;
        spec["group"].as_str().zip(spec["names"]["kind"].as_str())
    }

    pub(super) fn definitions(&self) -> &CustomResources {
        self.definitions.get_or_init(|| {
            let mut definitions = CustomResources::default();
            definitions.add(self.value.clone());
            definitions
        })
    }

    /// `crd` is the object that defines this one's kind.
    pub(super) fn validate(&self, release: Release, crd: Option<&Self>) -> Arc<Validation> {
        let address = crd.map(|crd| Arc::as_ptr(&crd.value));
        let is_match = |cached: &&CachedValidation| {
            cached.release == release && cached.crd.as_ref().map(Arc::as_ptr) == address
        };
        if let Some(cached) = self.validations.lock().iter().find(is_match) {
            return cached.result.clone();
        }
        let none = CustomResources::default();
        let definitions = crd.map_or(&none, Self::definitions);
        let result = Arc::new(charthouse_kube::validate(&self.value, release, definitions));
        self.validations.lock().push(CachedValidation {
            release,
            crd: crd.map(|crd| crd.value.clone()),
            result: result.clone(),
        });
        result
    }
}

impl ObjectSummary {
    /// Returns a key that sorts objects as `helm template` does, with the files of `crds/` last.
    pub(crate) fn order(&self) -> impl Ord + use<> {
        let role = match self.role {
            ObjectRole::Test => ObjectRole::Hook,
            role => role,
        };
        (role, install_order(&self.kind))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.id, self.kind()) {
            (Some(id), _) => f.write_str(&shorten(&id.to_string(), 100)),
            (None, "") => f.write_str("an object"),
            (None, kind) => f.write_str(&shorten(kind, 100)),
        }
    }
}

/// Returns `pointer` without its list indexes, which differ from one scenario to the next.
pub(crate) fn field_of(pointer: &str) -> String {
    let mut keys = document::pointer_segments(pointer);
    keys.retain(|key| key.parse::<usize>().is_err());
    keys.join(".")
}
