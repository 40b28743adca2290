//! Reads and writes `vendor/<upstream>/<name>/pins.yaml`, which says what an old version's range
//! means if `vendor/` had no match when that version was committed.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use charthouse_core::{Finding, Range, Rule, Version, VersionId, limits};
use charthouse_syntax::{read_yaml, yaml::Dialect};
use serde_json::Value;

use super::{ObjectReadError, Objects, TreeNode};

pub(crate) const PINS_FILE: &str = "pins.yaml";
const FIX: &str = "restore the file from git, and run `charthouse vendor --history`";

/// A dependent, and its range for the chart as the manifest writes it.
pub(crate) type PinKey = (VersionId, String);

/// The contents of one `pins.yaml`.
#[derive(Default)]
pub(crate) struct PinsFile(pub(crate) BTreeMap<PinKey, Version>);

impl PinsFile {
    pub(crate) fn parse(bytes: &[u8], path: &str) -> Result<Self, Box<Finding>> {
        let document = read_yaml(bytes, Dialect::Core)
            .map_err(|error| error.into_finding(Rule::VendorInvalid, path))?;
        let invalid = |pointer: &str, message: &str| {
            Finding::new(Rule::VendorInvalid, path, message, FIX).at(document.position(pointer))
        };
        let entries = match &document.value {
            Value::Null => &[][..],
            Value::Array(entries) => entries,
            _ => return Err(invalid("", "this file is not a list of pins").into()),
        };
        let mut pins = BTreeMap::new();
        for (index, entry) in entries.iter().enumerate() {
            let pointer = format!("/{index}");
            let (key, version) = parse_entry(entry).ok_or_else(|| {
                let message = "a pin needs `dependent: NAME:VERSION`, a `range`, and a `version` in that range";
                invalid(&pointer, message)
            })?;
            if *pins.entry(key).or_insert(version.clone()) != version {
                return Err(
                    invalid(&pointer, "this range is already pinned to another version").into(),
                );
            }
        }
        Ok(Self(pins))
    }

    pub(crate) fn to_text(&self) -> String {
        let mut text =
            "# Written by `charthouse vendor`. A pin is permanent once it is merged.\n".to_owned();
        for ((dependent, range), version) in &self.0 {
            let range = Value::from(range.as_str());
            // Writing to a string can't fail.
            _ = writeln!(
                text,
                "- {{dependent: \"{dependent}\", range: {range}, version: {version}}}"
            );
        }
        text
    }
}

fn parse_entry(entry: &Value) -> Option<(PinKey, Version)> {
    let (name, number) = entry["dependent"].as_str()?.split_once(':')?;
    let dependent = VersionId::new(&name.parse().ok()?, &number.parse().ok()?);
    let range: Range = entry["range"].as_str()?.parse().ok()?;
    let version: Version = entry["version"].as_str()?.parse().ok()?;
    (range.matches(&version)).then(|| ((dependent, range.to_string()), version))
}

/// The first pin that was committed for a dependent's range.
#[derive(Clone, Debug)]
pub(crate) struct VendorPin {
    pub(crate) version: Version,
    /// The position of the commit that added it, in first-parent history.
    pub(crate) commit_index: usize,
}

/// The pins of all charts, up to some commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct VendorPins {
    /// The pins, by the path of their file.
    first: BTreeMap<String, Arc<BTreeMap<PinKey, VendorPin>>>,
    /// What is wrong with each current file, by path.
    findings: BTreeMap<String, Finding>,
}

impl VendorPins {
    pub(super) fn set(
        &mut self,
        objects: &Objects,
        path: String,
        node: Option<TreeNode>,
        commit_index: usize,
    ) -> Result<(), ObjectReadError> {
        self.findings.remove(&path);
        let file = match node {
            None => return Ok(()),
            Some(node) if !node.mode.is_file() || objects.size(node.id)? > limits::FILE_BYTES => {
                let limit = limits::format_size(limits::FILE_BYTES);
                let message = format!("this is not a regular file within the limit of {limit}");
                Err(Finding::new(Rule::VendorInvalid, &path, message, FIX).into())
            }
            Some(node) => PinsFile::parse(objects.blob(node.id)?.bytes(), &path),
        };
        let finding = match file {
            Ok(file) => self.add(&path, file, commit_index),
            Err(finding) => Some(*finding),
        };
        self.findings.extend(finding.map(|finding| (path, finding)));
        Ok(())
    }

    /// Adds the pins that are new, and reports the first one that differs from an earlier pin.
    fn add(&mut self, path: &str, file: PinsFile, commit_index: usize) -> Option<Finding> {
        let known = Arc::make_mut(self.first.entry(path.to_owned()).or_default());
        let mut finding = None;
        for (key, version) in file.0 {
            let pin = VendorPin {
                version: version.clone(),
                commit_index,
            };
            let first = &known.entry(key.clone()).or_insert(pin).version;
            if *first != version && finding.is_none() {
                let (dependent, range) = key;
                let message = format!(
                    "the range {range} of {dependent} was pinned to {first} before, and that pin stays in use"
                );
                finding = Some(Finding::new(
                    Rule::VendorMutated,
                    path,
                    message,
                    "put the line back as it was",
                ));
            }
        }
        finding
    }

    /// Returns the pin in the file at `path` for the `range` of `dependent`.
    pub(crate) fn get(
        &self,
        path: &str,
        dependent: &VersionId,
        range: &Range,
    ) -> Option<&VendorPin> {
        self.first
            .get(path)?
            .get(&(dependent.clone(), range.to_string()))
    }

    /// Returns the path and the version of each pin that was committed at `commit_index` or later.
    pub(super) fn since(&self, commit_index: usize) -> impl Iterator<Item = (&String, &Version)> {
        self.first.iter().flat_map(move |(path, pins)| {
            (pins
                .values()
                .filter(move |pin| pin.commit_index >= commit_index))
            .map(move |pin| (path, &pin.version))
        })
    }

    pub(super) fn len(&self) -> usize {
        self.first.values().map(|pins| pins.len()).sum()
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.findings.values().cloned()
    }
}
