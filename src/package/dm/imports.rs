//! Collects the files that a template imports, through its own schema and the schemas of its
//! imports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use charthouse_core::{Files, Finding, Name, PackagePath, Position, Rule, files, shorten, suggest};
use charthouse_syntax::{read_yaml, text, yaml::Dialect};
use regex::Regex;

use super::{example, references, source};
use crate::package::fixed_regex::fixed_regex;

pub(super) struct Imports<'a> {
    files: &'a Files,
    /// The path of each import, by name. It is `None` if the file is missing from the version.
    names: BTreeMap<String, Option<&'a str>>,
    /// The top-level template, and every file that it imports directly or indirectly.
    pub(super) reachable: BTreeSet<&'a str>,
    pub(super) missing: Vec<Finding>,
}

impl<'a> Imports<'a> {
    pub(super) fn of(name: &Name, files: &'a Files) -> Self {
        let mut imports = Self {
            files,
            names: BTreeMap::new(),
            reachable: BTreeSet::new(),
            missing: Vec::new(),
        };
        let mut pending =
            Vec::from_iter(imports.resolve_path("", &source::template_path(name, files)));
        let mut unresolved = Vec::new();
        for example in example::paths(name) {
            pending.extend(imports.register_declared(&example));
            unresolved.extend(imports.mentions(&example));
        }
        while let Some(path) = pending.pop() {
            if imports.reachable.insert(path) {
                pending.extend(imports.register_declared(&format!("{path}.schema")));
                if source::is_template(path) {
                    let mentions = imports.mentions(path);
                    pending.extend(
                        mentions
                            .iter()
                            .filter_map(|(from, name, _)| imports.find(from, name)),
                    );
                    unresolved.extend(mentions);
                }
            }
        }
        // All imports share one namespace, so a name can be reported as missing only after every
        // import is known.
        for (from, name, at) in unresolved {
            if !imports.names.contains_key(&name) && imports.resolve_path(&from, &name).is_none() {
                imports.report_missing(&from, &name, at);
            }
        }
        imports
    }

    /// Returns the path of the file that `name` refers to in the template at `from`.
    pub(super) fn find(&self, from: &str, name: &str) -> Option<&'a str> {
        self.names
            .get(name)
            .copied()
            .unwrap_or_else(|| self.resolve_path(from, name))
    }

    /// Returns the name and the path of each import.
    pub(super) fn named(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.names
            .iter()
            .filter_map(|(name, path)| Some((name.as_str(), (*path)?)))
    }

    /// Returns the text of each import by name, or a finding for each import that is not text.
    pub(super) fn texts(&self) -> Result<BTreeMap<&str, &'a str>, Vec<Finding>> {
        let (mut texts, mut errors) = (BTreeMap::new(), BTreeMap::new());
        for (name, path) in self.named() {
            match text::decode(self.files[path].bytes()) {
                Ok(text) => _ = texts.insert(name, text),
                Err(error) => {
                    drop(errors.insert(path, error.into_finding(Rule::ImportMissing, path)))
                }
            }
        }
        match errors.is_empty() {
            true => Ok(texts),
            false => Err(errors.into_values().collect()),
        }
    }

    /// Resolves `path` relative to the importing file, or else relative to the version's folder.
    /// Deployment Manager's clients differ on which of these they use.
    fn resolve_path(&self, from: &str, path: &str) -> Option<&'a str> {
        let folder = files::folder_of(from);
        let find = |folder| {
            Some(
                self.files
                    .get_key_value(&files::join(folder, path)?)?
                    .0
                    .as_str(),
            )
        };
        find(folder).or_else(|| find(""))
    }

    /// Registers the `imports` of a schema or an example, and returns their paths.
    fn register_declared(&mut self, from: &str) -> Vec<&'a str> {
        let read = self
            .files
            .get(from)
            .map(|blob| read_yaml(blob.bytes(), Dialect::Python));
        let Some(Ok(document)) = read else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (index, import) in document.value["imports"]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
        {
            let Some(path) = import["path"].as_str() else {
                continue;
            };
            let file = self.resolve_path(from, path);
            if file.is_none() && !path.contains("://") && !path.contains('*') {
                self.report_missing(
                    from,
                    path,
                    document.position(&format!("/imports/{index}/path")),
                );
            }
            let name = self
                .names
                .entry(import["name"].as_str().unwrap_or(path).to_owned())
                .or_default();
            *name = name.or(file);
            found.extend(file);
        }
        found
    }

    /// Returns the files that `from` names literally, in a Jinja statement or under `type:`.
    fn mentions(&self, from: &str) -> Vec<(String, String, Position)> {
        static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"\{%[-+]?\s*(?:include|import|from|extends)\s*["']([^"']*)["']\s*(?:[-+]?%\}|as\b|import\b|with)"#;
            fixed_regex(pattern)
        });
        let code = source::read_code(self.files, from);
        let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let mut found = references::types(&code);
        found.retain(|(name, _)| source::is_template(name) && name.chars().all(is_plain));
        if from.ends_with(".jinja") {
            let names = STATEMENT
                .captures_iter(&code)
                .filter_map(|groups| groups.get(1))
                .take(source::MAX_FINDINGS);
            found.extend(names.map(|name| (name.as_str(), text::position(&code, name.start()))));
        }
        found
            .into_iter()
            .map(|(name, at)| (from.to_owned(), name.to_owned(), at))
            .collect()
    }

    fn report_missing(&mut self, from: &str, name: &str, at: Position) {
        if self.missing.len() < source::MAX_FINDINGS {
            let message = format!("`{}` is not a file in this version", shorten(name, 200));
            let help = match suggest::nearest(name, self.files.keys().map(PackagePath::as_str)) {
                Some(nearest) => format!("did you mean {nearest}?"),
                None => "add the file to the version's folder, or correct the path".to_owned(),
            };
            self.missing
                .push(Finding::new(Rule::ImportMissing, from, message, help).at(at));
        }
    }
}
