//! Working folders: packages that are edited in place, where each new number is a version.

use std::collections::{HashMap, hash_map::Entry};

use serde_json::Value;

use super::{
    TYPES,
    changes::Comparer,
    objects::{Objects, Unreadable},
    tree::Node,
    vendor::VENDOR,
};
use crate::{
    domain::{Blob, Files, Finding, Invalid, ObjectId, Position, Rule, Version, VersionId, limits},
    syntax::{
        SyntaxError,
        glob::Glob,
        read_yaml, text,
        toml::Table,
        yaml::{Dialect, helm_string},
    },
};

const CHART: &str = "Chart.yaml";
const MODULE: &str = "kcl.mod";
pub(super) const MANIFESTS: [&str; 2] = [CHART, MODULE];

/// One of `sources`.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub(super) text: String,
    steps: Vec<Glob>,
    manifests: &'static [&'static str],
}

impl Pattern {
    /// `None` if it is malformed.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let steps = text.split('/').filter(|step| !matches!(*step, "" | "."));
        let steps =
            steps.map(|step| Glob::parse(step).filter(|_| step != ".." && !step.contains("**")));
        Some(Self {
            text: text.to_owned(),
            steps: steps.collect::<Option<_>>()?,
            manifests: &MANIFESTS,
        })
    }

    /// Where packages are looked for in a repository that has neither settings nor version folders.
    ///
    /// KCL keeps lines of one module side by side, as in `k8s/1.31`. Charts at that depth are more
    /// often examples and test data.
    pub(super) fn assumed() -> Vec<Self> {
        let modules = Self::parse("*/*").map(|it| Self {
            manifests: &[MODULE],
            ..it
        });
        [".", "*", "charts/*"]
            .into_iter()
            .filter_map(Self::parse)
            .chain(modules)
            .collect()
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        let steps: Vec<&str> = path.split('/').filter(|step| !step.is_empty()).collect();
        steps.len() == self.steps.len()
            && self
                .steps
                .iter()
                .zip(steps)
                .all(|(glob, step)| glob.matches(step))
    }
}

/// What a working folder holds after a commit.
pub(super) enum Content {
    Version(VersionId, Node),
    /// A package whose manifest does not say which version it is.
    Nameless(Box<Finding>),
    /// It may be any version, or none.
    Unreadable(Unreadable),
    Nothing,
}

/// The version that a manifest says it is of, or why it does not say.
type Claim = Result<VersionId, Box<Finding>>;

/// Finds the working folders that differ from one root to the next.
pub(super) struct Scanner<'a> {
    objects: &'a Objects,
    comparer: Comparer<'a>,
    /// By the id of the manifest, which most edits leave alone.
    claims: HashMap<ObjectId, Claim>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            comparer: Comparer::new(objects),
            claims: HashMap::new(),
        }
    }

    /// In byte order of path.
    pub(super) fn changes(
        &mut self,
        patterns: &[Pattern],
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<Vec<(String, Content)>, Unreadable> {
        let mut found = Vec::new();
        self.descend(
            &patterns.iter().collect::<Vec<_>>(),
            &mut Vec::new(),
            old,
            new,
            &mut found,
        )?;
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn descend(
        &mut self,
        patterns: &[&Pattern],
        path: &mut Vec<String>,
        was: Option<Node>,
        is: Option<Node>,
        found: &mut Vec<(String, Content)>,
    ) -> Result<(), Unreadable> {
        let [was, is] = [was, is].map(|node| node.filter(|node| node.as_tree().is_some()));
        if was == is || patterns.is_empty() {
            return Ok(());
        }
        let (ending, deeper): (Vec<&Pattern>, Vec<_>) =
            patterns.iter().partition(|it| it.steps.len() == path.len());
        if let Some(manifests) = ending
            .iter()
            .map(|it| it.manifests)
            .max_by_key(|it| it.len())
        {
            let folder = path.join("/");
            let content = self
                .content(manifests, is)
                .unwrap_or_else(Content::Unreadable);
            found.push((folder, content));
        }
        if deeper.is_empty() {
            return Ok(());
        }
        let [old, new] = self.comparer.trees(was, is)?;
        for (name, was, is) in old.differences(&new) {
            let name = String::from_utf8_lossy(name).into_owned();
            let is_reserved = path.is_empty() && (name == TYPES || name == VENDOR);
            let fits = |it: &&Pattern| {
                let step = &it.steps[path.len()];
                step.matches(&name)
                    && (step.is_literal() || !(is_reserved || name.starts_with('.')))
            };
            let patterns: Vec<&Pattern> = deeper.iter().copied().filter(fits).collect();
            path.push(name);
            self.descend(&patterns, path, was, is, found)?;
            path.pop();
        }
        Ok(())
    }

    fn content(&mut self, manifests: &[&str], node: Option<Node>) -> Result<Content, Unreadable> {
        let Some(node) = node else {
            return Ok(Content::Nothing);
        };
        let tree = self.objects.tree(node.id)?;
        let manifest = manifests
            .iter()
            .find_map(|name| Some((*name, tree.get(name)?)));
        let Some((file, manifest)) = manifest else {
            return Ok(Content::Nothing);
        };
        let claim = match self.claims.entry(manifest.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_claim(self.objects, file, manifest)?),
        };
        Ok((claim.clone()).map_or_else(Content::Nameless, |id| Content::Version(id, node)))
    }
}

fn read_claim(objects: &Objects, file: &str, node: Node) -> Result<Claim, Unreadable> {
    if !node.mode.is_file() || objects.size(node.id)? > limits::CHART_FILE_BYTES {
        let message = "this manifest is not a regular file of a sensible size";
        let fault = Finding::new(Rule::ManifestInvalid, file, message, "replace it with one");
        return Ok(Err(fault.into()));
    }
    Ok(claim(file, &objects.blob(node.id)?))
}

/// The version that an archive's manifest says it is of, and those that may have been embedded in it.
pub(crate) fn declared_versions(files: &Files) -> impl Iterator<Item = VersionId> {
    files.iter().filter_map(|(path, blob)| {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let id = claim(MANIFESTS.into_iter().find(|it| *it == file)?, blob).ok()?;
        let embedded_at = format!("charts/{}-{}", id.name, id.version);
        (folder.is_empty() || folder.ends_with(&embedded_at)).then_some(id)
    })
}

/// The number of `version` as the manifest among its `files` has it, if that leaves parts out.
pub(crate) fn short_spelling(version: &Version, files: &Files) -> Option<Box<str>> {
    let mut manifests = MANIFESTS.iter().filter(|_| version.patch() == 0);
    let (file, blob) = manifests.find_map(|file| Some((file, files.get(*file)?)))?;
    let [_, (text, _)] = fields(file, blob).ok()?;
    let is_short = |text: &String| text.matches('.').count() < 2 && !text.contains(['-', '+']);
    text.filter(is_short).map(Into::into)
}

/// The text of a manifest's key, and where it is.
type Field = (Option<String>, Position);

/// The name and the version in a manifest. The rest of it is for admission to judge.
fn fields(file: &str, blob: &Blob) -> Result<[Field; 2], Box<Finding>> {
    let broken = |error: SyntaxError| error.finding(Rule::ManifestInvalid, file);
    Ok(match file {
        CHART => {
            let chart = read_yaml(blob.bytes(), Dialect::Helm).map_err(broken)?;
            ["name", "version"].map(|key| {
                // Helm takes keys in any letter case, and the last in byte order wins.
                let spellings = chart.value.as_object().into_iter().flatten();
                let field = spellings
                    .filter(|(found, _)| found.eq_ignore_ascii_case(key))
                    .max_by_key(|it| it.0);
                (
                    field.and_then(|(_, value)| helm_string(value)),
                    chart.position(&format!("/{key}")),
                )
            })
        }
        _ => {
            let table = text::decode(blob.bytes())
                .and_then(Table::parse)
                .map_err(broken)?;
            ["/package/name", "/package/version"].map(|key| {
                (
                    table
                        .value
                        .pointer(key)
                        .and_then(Value::as_str)
                        .map(str::to_owned),
                    table.position(key),
                )
            })
        }
    })
}

fn claim(file: &str, blob: &Blob) -> Claim {
    let [name, version] = fields(file, blob)?;
    let invalid =
        |rule, at| move |bad: Invalid| Finding::new(rule, file, bad.message, bad.help).at(at);
    Ok(VersionId {
        name: name
            .0
            .unwrap_or_default()
            .parse()
            .map_err(invalid(Rule::NameInvalid, name.1))?,
        version: Version::parse_loosely(&version.0.unwrap_or_default())
            .map_err(invalid(Rule::VersionInvalid, version.1))?,
    })
}
