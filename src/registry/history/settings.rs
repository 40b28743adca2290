//! Parses a registry's configuration files: `charthouse.yaml`, and each type's `type.yaml`.

use std::collections::BTreeMap;

use charthouse_core::{Finding, Level, ObjectId, Range, Rule, RuleClass, Version, limits};
use charthouse_kube::Release;
use charthouse_syntax::{
    document::{self, Document},
    glob::PathPattern,
    read_yaml,
    schema::Schema,
    yaml::Dialect,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

pub(crate) use super::layout::{SETTINGS_FILE, TYPE_CONFIG_FILE};
use super::{ObjectReadError, Objects, working::SourcePattern};
use crate::{
    analysis::install::{KubeVersions, describe_releases},
    package::builtin_schemas,
};

/// The contents of `charthouse.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) name: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) urls: Vec<String>,
    pub(crate) sources: Vec<String>,
    pub(crate) exempt: Vec<String>,
    pub(crate) merges: MergeMode,
    pub(crate) history_starts_here: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keep_detected_versions: bool,
    /// The addresses that `vendor` downloads from, by the address that charts name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) mirrors: BTreeMap<String, String>,
    /// A range of Kubernetes versions. One that is not valid is reported, and is not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kube_versions: Option<String>,
    /// The levels by rule id. An id that this release doesn't know is reported, but doesn't
    /// invalidate the file.
    pub(crate) rules: BTreeMap<String, RuleLevel>,
}

/// How pull requests reach the published branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MergeMode {
    /// Each pull request is squashed into one new commit.
    Squash,
    /// Each pull request is merged with a merge commit.
    Merge,
    /// Each commit of a pull request is kept, by rebase or fast-forward.
    #[default]
    Rebase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleLevel {
    Off,
    #[serde(untagged)]
    On(Level),
}

/// The contents of `type.yaml`, which holds what may change about a type after its versions are
/// committed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TypeConfig {
    pub(crate) owners: Vec<String>,
    pub(crate) deprecated: Option<String>,
    pub(crate) yanked: BTreeMap<Version, String>,
    pub(crate) removed: BTreeMap<Version, String>,
    pub(crate) waivers: BTreeMap<Version, BTreeMap<String, String>>,
}

/// A file's contents, or `None` if the file is invalid, and the findings about it.
pub(crate) type Parsed<T> = (Option<T>, Vec<Finding>);

impl Settings {
    pub(crate) fn parse(bytes: &[u8]) -> Parsed<Self> {
        parse(bytes, SETTINGS_FILE, &builtin_schemas::SETTINGS, |file| {
            file.check_rules("/rules");
            file.check_kube_versions();
            file.check_globs("/sources", |text| SourcePattern::parse(text).is_some());
            file.check_globs("/exempt", |text| PathPattern::parse(text).is_some());
        })
    }

    /// Returns the versions of Kubernetes that `check` validates objects for.
    pub(crate) fn kube_versions(&self) -> KubeVersions {
        let range = self
            .kube_versions
            .as_ref()
            .and_then(|text| text.parse().ok());
        let versions = range.map(KubeVersions::Within);
        versions
            .filter(|versions| !versions.select(|_| true).is_empty())
            .unwrap_or_default()
    }

    /// Returns whether the file at `path` in a working folder may change without a new version.
    pub(crate) fn is_exempt(&self, path: &str) -> bool {
        (self
            .exempt
            .iter()
            .filter_map(|text| PathPattern::parse(text)))
        .any(|pattern| pattern.matches(path))
    }

    /// Returns `finding` at the level that this registry configures, or `None` if its rule is
    /// turned off or waived.
    pub(crate) fn apply_rule_config(
        &self,
        config: &TypeConfig,
        mut finding: Finding,
    ) -> Option<Finding> {
        if finding.rule.class() != RuleClass::Quality {
            return Some(finding);
        }
        let waived = finding
            .version
            .as_ref()
            .and_then(|version| config.waivers.get(version));
        if waived.is_some_and(|rules| rules.contains_key(finding.rule.id())) {
            return None;
        }
        match self.rules.get(finding.rule.id()) {
            Some(RuleLevel::Off) => return None,
            Some(RuleLevel::On(level)) => finding.level = *level,
            None => {}
        }
        Some(finding)
    }
}

/// Returns the `branch` setting of the registry at `root` in `commit`.
///
/// The setting is read on its own, because it decides which history to replay. So it still applies
/// if another line of the file is invalid.
pub(crate) fn published_branch(
    objects: &Objects,
    commit: ObjectId,
    root: &str,
) -> Result<Option<String>, ObjectReadError> {
    let tree = objects.commit(commit)?.tree;
    let file = objects.find(tree, &format!("{root}/{SETTINGS_FILE}"))?;
    let Some(file) = file.filter(|node| node.mode.is_file()) else {
        return Ok(None);
    };
    if objects.size(file.id)? > limits::FILE_BYTES {
        return Ok(None);
    }
    // A file that doesn't parse is reported when history is replayed.
    let settings = read_yaml(objects.blob(file.id)?.bytes(), Dialect::Core).ok();
    Ok(settings.and_then(|document| Some(document.value.get("branch")?.as_str()?.to_owned())))
}

impl TypeConfig {
    pub(super) fn parse(bytes: &[u8], path: &str) -> Parsed<Self> {
        parse(bytes, path, &builtin_schemas::TYPE_CONFIG, |file| {
            for section in ["/yanked", "/removed", "/waivers"] {
                for (key, pointer) in file.keys(section) {
                    if let Err(invalid) = key.parse::<Version>() {
                        file.report(&pointer, invalid.message, invalid.help);
                    } else if section == "/waivers" {
                        file.check_rules(&pointer);
                    }
                }
            }
        })
    }
}

struct ConfigFile<'a> {
    path: &'a str,
    document: Document,
    findings: Vec<Finding>,
}

fn parse<T: DeserializeOwned>(
    bytes: &[u8],
    path: &str,
    shape: &Schema,
    check: impl FnOnce(&mut ConfigFile<'_>),
) -> Parsed<T> {
    let mut document = match read_yaml(bytes, Dialect::Core) {
        Ok(document) => document,
        Err(error) => return (None, vec![error.into_finding(Rule::SettingsInvalid, path)]),
    };
    if document.value.is_null() {
        document.value = Value::Object(serde_json::Map::new());
    }
    let violations = shape.violations(&document.value).into_iter();
    let findings: Vec<_> = violations
        .map(|violation| violation.finding(Rule::SettingsInvalid, path, &document))
        .collect();
    if !findings.is_empty() {
        return (None, findings);
    }
    let mut file = ConfigFile {
        path,
        document,
        findings,
    };
    check(&mut file);
    let mut value = file.document.value.take();
    if let Value::Object(keys) = &mut value {
        keys.retain(|_, value| !value.is_null());
    }
    let content = serde_json::from_value(value);
    if let Err(error) = &content
        && file.findings.is_empty()
    {
        file.report("", error.to_string(), "correct the value".to_owned());
    }
    (content.ok(), file.findings)
}

impl ConfigFile<'_> {
    /// Returns the keys of the map at `pointer`, each with its own JSON pointer.
    fn keys(&self, pointer: &str) -> Vec<(String, String)> {
        let map = self
            .document
            .value
            .pointer(pointer)
            .and_then(Value::as_object);
        let keys = map.into_iter().flat_map(|map| map.keys());
        keys.map(|key| (key.clone(), document::child_pointer(pointer, key)))
            .collect()
    }

    fn check_globs(&mut self, list: &str, is_valid: impl Fn(&str) -> bool) {
        let items = self
            .document
            .value
            .pointer(list)
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        for (index, item) in items
            .iter()
            .enumerate()
            .filter(|(_, item)| !item.as_str().is_some_and(&is_valid))
        {
            let help = "write one `*` for each level, as in charts/*, and close each `[`";
            self.report(
                &format!("{list}/{index}"),
                format!("{item} is not a pattern, so it is not used"),
                help.to_owned(),
            );
        }
    }

    fn check_kube_versions(&mut self) {
        const POINTER: &str = "/kubeVersions";
        let Some(text) = self.document.value.pointer(POINTER).and_then(Value::as_str) else {
            return;
        };
        match text.parse::<Range>() {
            Err(invalid) => self.report(POINTER, invalid.message, invalid.help),
            Ok(range)
                if KubeVersions::Within(range.clone())
                    .select(|_| true)
                    .is_empty() =>
            {
                let known = describe_releases(&Vec::from_iter(Release::known()));
                let help = format!("allow at least one of {known}, or upgrade Charthouse");
                self.report(
                    POINTER,
                    format!("`{range}` allows no known version of Kubernetes"),
                    help,
                );
            }
            Ok(_) => {}
        }
    }

    fn check_rules(&mut self, pointer: &str) {
        for (id, pointer) in self.keys(pointer) {
            let stays_error = self
                .document
                .value
                .pointer(&pointer)
                .is_some_and(|level| level == "error");
            match id.parse::<Rule>() {
                Err(invalid) => self.report(&pointer, invalid.message, invalid.help),
                Ok(rule) if rule.class() != RuleClass::Quality && !stays_error => {
                    let message = format!("`{rule}` can be neither lowered nor waived");
                    self.report(&pointer, message, "delete this line".to_owned());
                }
                Ok(_) => {}
            }
        }
    }

    fn report(&mut self, pointer: &str, message: String, help: String) {
        let finding = Finding::new(Rule::SettingsInvalid, self.path, message, help);
        self.findings
            .push(finding.at(self.document.position(pointer)));
    }
}
