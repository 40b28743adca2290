//! The files that a template needs, through its schema and those of what it imports.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use super::{example, references, source};
use crate::{
    domain::{Files, Finding, Name, Position, Rule, files, shorten, suggest},
    syntax::{read_yaml, text, yaml::Dialect},
};

pub(super) struct Imports<'a> {
    files: &'a Files,
    /// The path of each import by its name. `None` if the version does not have it.
    names: BTreeMap<String, Option<&'a str>>,
    /// The top-level template and every file that it leads to.
    pub(super) reached: BTreeSet<&'a str>,
    pub(super) missing: Vec<Finding>,
}

impl<'a> Imports<'a> {
    pub(super) fn of(name: &Name, files: &'a Files) -> Self {
        let mut imports = Self {
            files,
            names: BTreeMap::new(),
            reached: BTreeSet::new(),
            missing: Vec::new(),
        };
        let mut pending = Vec::from_iter(imports.file("", &super::template_path(name, files)));
        let mut unresolved = Vec::new();
        for example in example::paths(name) {
            pending.extend(imports.declared_in(&example));
            unresolved.extend(imports.mentions(&example));
        }
        while let Some(path) = pending.pop() {
            if imports.reached.insert(path) {
                pending.extend(imports.declared_in(&format!("{path}.schema")));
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
        // All imports share one set of names, so a name is missing only once all are known.
        for (from, name, at) in unresolved {
            if !imports.names.contains_key(&name) && imports.file(&from, &name).is_none() {
                imports.report(&from, &name, at);
            }
        }
        imports
    }

    /// The file that `name` means in the template at `from`.
    pub(super) fn find(&self, from: &str, name: &str) -> Option<&'a str> {
        self.names
            .get(name)
            .copied()
            .unwrap_or_else(|| self.file(from, name))
    }

    /// The path of each import by its name.
    pub(super) fn named(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.names
            .iter()
            .filter_map(|(name, path)| Some((name.as_str(), (*path)?)))
    }

    /// The text of each import by its name, or a finding for each that is not text.
    pub(super) fn texts(&self) -> Result<BTreeMap<&str, &'a str>, Vec<Finding>> {
        let (mut texts, mut faults) = (BTreeMap::new(), BTreeMap::new());
        for (name, path) in self.named() {
            match text::decode(self.files[path].bytes()) {
                Ok(text) => _ = texts.insert(name, text),
                Err(error) => drop(faults.insert(path, error.finding(Rule::ImportMissing, path))),
            }
        }
        match faults.is_empty() {
            true => Ok(texts),
            false => Err(faults.into_values().collect()),
        }
    }

    /// Clients differ on whether a path is told from the importing file or from the top.
    fn file(&self, from: &str, path: &str) -> Option<&'a str> {
        let folder = from.rsplit_once('/').map_or("", |(folder, _)| folder);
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

    /// Takes in the `imports` of a schema or an example, and gives their files.
    fn declared_in(&mut self, from: &str) -> Vec<&'a str> {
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
            let file = self.file(from, path);
            if file.is_none() && !path.contains("://") && !path.contains('*') {
                self.report(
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

    /// The files that `from` names literally, in a Jinja statement or under `type:`.
    fn mentions(&self, from: &str) -> Vec<(String, String, Position)> {
        static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"\{%[-+]?\s*(?:include|import|from|extends)\s*["']([^"']*)["']\s*(?:[-+]?%\}|as\b|import\b|with)"#;
            Regex::new(pattern).expect("a fixed pattern")
        });
        let code = source::code(self.files, from);
        let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let mut found = references::types(&code);
        found.retain(|(name, _)| source::is_template(name) && name.chars().all(is_plain));
        if from.ends_with(".jinja") {
            let names = STATEMENT
                .captures_iter(&code)
                .filter_map(|it| it.get(1))
                .take(source::MOST_FINDINGS);
            found.extend(names.map(|name| (name.as_str(), text::position(&code, name.start()))));
        }
        found
            .into_iter()
            .map(|(name, at)| (from.to_owned(), name.to_owned(), at))
            .collect()
    }

    fn report(&mut self, from: &str, name: &str, at: Position) {
        if self.missing.len() < source::MOST_FINDINGS {
            let message = format!("`{}` is not a file of this version", shorten(name, 200));
            let help = match suggest::nearest(name, self.files.keys().map(String::as_str)) {
                Some(nearest) => format!("did you mean {nearest}?"),
                None => "add the file to the version's folder, or correct the path".to_owned(),
            };
            self.missing
                .push(Finding::new(Rule::ImportMissing, from, message, help).at(at));
        }
    }
}
