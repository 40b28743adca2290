//! A registry's own two files: `charthouse.yaml` and each type's `type.yaml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Objects, Unreadable, working::Pattern};
use crate::{
    domain::{Class, Finding, Level, ObjectId, Rule, Version, limits},
    syntax::{
        document::{self, Document},
        glob::Glob,
        read_yaml,
        schema::Schema,
        shapes,
        yaml::Dialect,
    },
};

pub(crate) const SETTINGS_FILE: &str = "charthouse.yaml";
pub(crate) const NOTES_FILE: &str = "type.yaml";

/// `charthouse.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) name: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) urls: Vec<String>,
    pub(crate) sources: Vec<String>,
    pub(crate) exempt: Vec<String>,
    pub(crate) merges: Merges,
    pub(crate) history_starts_here: bool,
    /// By rule id. An id that this release lacks is reported, but does not break the file.
    pub(crate) rules: BTreeMap<String, RuleLevel>,
}

/// How pull requests reach the published branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Merges {
    /// As one new commit.
    Squash,
    /// As a merge commit.
    Merge,
    /// Commit by commit, by rebase or fast-forward.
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

/// `type.yaml`: what may change about a type after its versions have landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub(crate) owners: Vec<String>,
    pub(crate) deprecated: Option<String>,
    pub(crate) yanked: BTreeMap<Version, String>,
    pub(crate) removed: BTreeMap<Version, String>,
    pub(crate) waivers: BTreeMap<Version, BTreeMap<String, String>>,
}

/// A file's content, unless it is broken, and what is wrong with it.
pub(super) type Parsed<T> = (Option<T>, Vec<Finding>);

impl Settings {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        parse(bytes, SETTINGS_FILE, &shapes::SETTINGS, |file| {
            file.check_rules("/rules");
            file.check_globs("/sources", |it| Pattern::parse(it).is_some());
            file.check_globs("/exempt", |it| exemption(it).is_some());
        })
    }

    /// Whether the file at `path` in a working folder may change without a new version.
    pub(crate) fn exempts(&self, path: &str) -> bool {
        any_matches(self.exempt.iter().map(String::as_str), path)
    }

    /// `finding` at the level that this registry gives it, or `None` if it is off or waived.
    pub(crate) fn weigh(&self, notes: &Notes, mut finding: Finding) -> Option<Finding> {
        if finding.rule.class() != Class::Quality {
            return Some(finding);
        }
        let waived = finding
            .version
            .as_ref()
            .and_then(|version| notes.waivers.get(version));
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

/// The `branch` in the settings of the registry at `root` in `commit`.
///
/// It is read by itself, since it says which history to replay. So a fault in another line leaves it in force.
pub(crate) fn published_branch(
    objects: &Objects,
    commit: ObjectId,
    root: &str,
) -> Result<Option<String>, Unreadable> {
    let tree = objects.commit(commit)?.tree;
    let file = objects.find(tree, &format!("{root}/{SETTINGS_FILE}"))?;
    let Some(file) = file.filter(|it| it.mode.is_file()) else {
        return Ok(None);
    };
    if objects.size(file.id)? > limits::FILE_BYTES {
        return Ok(None);
    }
    // The replay reports a file that doesn't parse.
    let settings = read_yaml(objects.blob(file.id)?.bytes(), Dialect::Core).ok();
    Ok(settings.and_then(|it| Some(it.value.get("branch")?.as_str()?.to_owned())))
}

/// Whether one of `patterns`, which are written as those of `exempt` are, has the file at `path`.
pub(crate) fn any_matches<'a>(patterns: impl Iterator<Item = &'a str>, path: &str) -> bool {
    let above = || {
        path.match_indices('/')
            .map(|(end, _)| &path[..end])
            .chain([path])
    };
    patterns
        .filter_map(exemption)
        .any(|(glob, is_anchored)| match is_anchored {
            true => above().any(|path| glob.matches(path)),
            false => path.split('/').any(|name| glob.matches(name)),
        })
}

/// One of `exempt`, and whether it is told from the top of the folder and not at any depth.
fn exemption(text: &str) -> Option<(Glob, bool)> {
    let inner = text
        .trim_start_matches("**/")
        .trim_end_matches("/**")
        .trim_end_matches('/');
    let glob = Glob::parse(inner.trim_start_matches('/')).filter(|_| !inner.contains("**"))?;
    Some((glob, inner.contains('/')))
}

impl Notes {
    pub(super) fn parse(bytes: &[u8], path: &str) -> Parsed<Self> {
        parse(bytes, path, &shapes::TYPE_NOTES, |file| {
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

struct File<'a> {
    path: &'a str,
    document: Document,
    findings: Vec<Finding>,
}

fn parse<T: DeserializeOwned>(
    bytes: &[u8],
    path: &str,
    shape: &Schema,
    check: impl FnOnce(&mut File<'_>),
) -> Parsed<T> {
    let mut document = match read_yaml(bytes, Dialect::Core) {
        Ok(document) => document,
        Err(error) => return (None, vec![error.finding(Rule::SettingsInvalid, path)]),
    };
    if document.value.is_null() {
        document.value = Value::Object(serde_json::Map::new());
    }
    let violations = shape.violations(&document.value).into_iter();
    let findings: Vec<_> = violations
        .map(|one| one.finding(Rule::SettingsInvalid, path, &document))
        .collect();
    if !findings.is_empty() {
        return (None, findings);
    }
    let mut file = File {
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

impl File<'_> {
    /// The keys of the map at `pointer`, each with its own pointer.
    fn keys(&self, pointer: &str) -> Vec<(String, String)> {
        let map = self
            .document
            .value
            .pointer(pointer)
            .and_then(Value::as_object);
        let keys = map.into_iter().flat_map(|map| map.keys());
        keys.map(|key| (key.clone(), document::push(pointer, key)))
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
            .filter(|(_, it)| !it.as_str().is_some_and(&is_valid))
        {
            let help = "write one `*` for each level, as in charts/*, and close each `[`";
            self.report(
                &format!("{list}/{index}"),
                format!("{item} is not a pattern, so it is not used"),
                help.to_owned(),
            );
        }
    }

    fn check_rules(&mut self, pointer: &str) {
        for (id, pointer) in self.keys(pointer) {
            let stays_error = self
                .document
                .value
                .pointer(&pointer)
                .is_some_and(|v| v == "error");
            match id.parse::<Rule>() {
                Err(invalid) => self.report(&pointer, invalid.message, invalid.help),
                Ok(rule) if rule.class() != Class::Quality && !stays_error => {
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
