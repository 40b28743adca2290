//! Edits the text of `charthouse.yaml`, and keeps its comments.

use anyhow::{Context, Result, bail};
use charthouse_syntax::{Language, text, yaml::Dialect};
use serde_json::Value;

use crate::{
    authoring::author::edit::{Editor, explain},
    registry::history::settings::{SETTINGS_FILE, Settings},
};

const LANGUAGE: Language = Language::Yaml(Dialect::Core);
/// A new file. A setting takes the place of its example.
const TEMPLATE: &str = "\
# A Charthouse registry. Merging a folder types/<name>/<version>/ publishes it.

# A chart that depends on \"@<name>\", or on one of these URLs, depends on this registry.
# name: stable
# urls: [https://charts.example.com]

# The branch that is published, if it is not the repository's default branch.
# branch: release

# How pull requests are merged: squash, merge or rebase. A rebase puts each of their commits on the
# branch, so `charthouse check` then requires every new version to be final in its first commit.
merges: rebase

# The level of a quality rule: off, advice, warning or error.
# rules:
#   schema-missing: error
";

fn comment(key: &str) -> &'static str {
    match key {
        "sources" => {
            "Working folders are edited in place. Each new version in a manifest is published."
        }
        "exempt" => "The files in a working folder that may change without a new version.",
        "historyStartsHere" => {
            "History starts at the commit that adds this setting. Earlier commits are ignored."
        }
        "keepDetectedVersions" => {
            "The commits before this file publish what they did without settings."
        }
        "mirrors" => "Where `charthouse vendor` downloads from, in place of a retired address.",
        _ => "",
    }
}

pub(super) struct SettingsFile {
    pub(super) text: String,
}

impl SettingsFile {
    pub(super) fn new() -> Self {
        Self {
            text: TEMPLATE.to_owned(),
        }
    }

    pub(super) fn existing(bytes: &[u8]) -> Result<Self> {
        text::decode(bytes)
            .map_err(explain)
            .context(SETTINGS_FILE)?;
        Ok(Self {
            text: str::from_utf8(bytes)?.to_owned(),
        })
    }

    /// Returns the settings, or the first error in them.
    pub(super) fn settings(&self) -> Result<Settings> {
        match Settings::parse(self.text.as_bytes()) {
            (_, findings) if !findings.is_empty() => {
                bail!("{}; {}", findings[0].message, findings[0].help)
            }
            (settings, _) => settings.context("the settings are not valid"),
        }
    }

    fn editor(&self) -> Result<Editor<'_>> {
        Editor::new(self.text.as_bytes(), LANGUAGE)
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.text = self.editor()?.put(key, &value.into(), comment(key))?;
        Ok(())
    }

    /// Adds the `items` that the list `key` lacks.
    pub(super) fn extend(&mut self, key: &str, items: &[String]) -> Result<()> {
        for item in items {
            self.text = self.editor()?.push(key, item, comment(key))?;
        }
        Ok(())
    }

    pub(super) fn add_mirror(&mut self, old: &str, new: &str) -> Result<()> {
        if self.editor()?.value("mirrors").is_null() {
            return self.set("mirrors", Value::from_iter([(old, new)]));
        }
        self.text = self.editor()?.insert("mirrors", old, new)?;
        Ok(())
    }
}
