//! Collects the declarations in all files of a version, and resolves the names that they use.

use std::collections::{HashMap, HashSet};

use charthouse_core::{Files, Finding, Position, Rule, files, files::folder_of, limits, shorten};
use charthouse_syntax::{
    kcl::{self, Declaration},
    text,
};

use super::{
    manifest,
    scope::{ImportTarget, Scopes},
};

pub(super) struct Module<'a> {
    /// The declarations, ordered by the path of their file.
    pub(super) items: Vec<Item<'a>>,
    by_id: HashMap<String, usize>,
    /// The imports of each file, keyed by the name that the file uses for them.
    imports: Vec<HashMap<String, ImportedPackage>>,
    /// The finding for the first file that is not text, and whose declarations are therefore
    /// unknown.
    pub(super) unreadable: Option<Finding>,
}

/// A schema, mixin, protocol or type alias.
pub(super) struct Item<'a> {
    pub(super) id: String,
    pub(super) path: &'a str,
    pub(super) declaration: Declaration<'a>,
    /// The indexes of the item, its ancestors and its mixins. A later item overrides an earlier
    /// one.
    lineage: Vec<usize>,
    /// Whether everything that the item inherits is known.
    pub(super) is_complete: bool,
    /// The limit that prevented some of the item's ancestors from being followed.
    excess: Option<ExceededLimit>,
    file: usize,
}

#[derive(Clone, Copy)]
enum ExceededLimit {
    Ancestors,
    Bytes,
}

/// The ancestors of one item that have been visited so far.
#[derive(Default)]
struct LineageTrace {
    seen: HashSet<usize>,
    lineage: Vec<usize>,
    excess: Option<ExceededLimit>,
}

impl Item<'_> {
    pub(super) fn is_public(&self) -> bool {
        !self.declaration.name.starts_with('_')
    }

    /// Returns a finding if the item inherits more than a limit allows.
    pub(super) fn excess(&self) -> Option<Finding> {
        let name = shorten(&self.id, 200);
        let message = match self.excess? {
            ExceededLimit::Ancestors => format!(
                "`{name}` inherits from more than the limit of {} schemas",
                limits::KCL_ANCESTORS
            ),
            ExceededLimit::Bytes => format!(
                "with `{name}`, the schemas inherit more than the limit of {} of source",
                limits::format_size(limits::KCL_INHERITED_BYTES)
            ),
        };
        let line = self.declaration.line;
        let help = "inherit from fewer schemas";
        Some(
            Finding::new(Rule::TooCostly, self.path, message, help)
                .at(Position { line, column: 1 }),
        )
    }

    pub(super) fn is_over_limit(&self) -> bool {
        self.excess.is_some()
    }
}

struct ImportedPackage {
    path: String,
    dependency: Option<String>,
}

impl<'a> Module<'a> {
    pub(super) fn read(files: &'a Files) -> Self {
        let (scopes, modules) = (Scopes::read(files), manifest::imported_modules(files));
        let package = |target: ImportTarget<'_>| match target {
            // A single file can be imported too. Its schemas are named after its folder.
            ImportTarget::Local(path) => {
                let is_folder = files::files_under(files, &format!("{path}/"))
                    .next()
                    .is_some();
                let path = if is_folder { &path } else { folder_of(&path) };
                Some(ImportedPackage {
                    path: path.to_owned(),
                    dependency: None,
                })
            }
            ImportTarget::Dependency(name, path) => Some(ImportedPackage {
                path: path.to_owned(),
                dependency: Some(modules.get(name).map_or(name, String::as_str).to_owned()),
            }),
            ImportTarget::System => None,
        };
        let mut module = Self {
            items: Vec::new(),
            by_id: HashMap::new(),
            imports: Vec::new(),
            unreadable: None,
        };
        let is_source = |path: &str| path.ends_with(".k") && !path.ends_with("_test.k");
        for (path, blob) in files.iter().filter(|(path, _)| is_source(path)) {
            let file = match text::decode(blob.bytes()) {
                Ok(code) => kcl::parse(code),
                Err(error) => {
                    module
                        .unreadable
                        .get_or_insert(error.into_finding(Rule::FileIgnored, path));
                    continue;
                }
            };
            for declaration in file.declarations {
                let id = id(folder_of(path), &declaration.name);
                let next = module.items.len();
                if *module.by_id.entry(id.clone()).or_insert(next) == next {
                    module.items.push(Item {
                        id,
                        path,
                        declaration,
                        lineage: vec![next],
                        is_complete: false,
                        excess: None,
                        file: module.imports.len(),
                    });
                }
            }
            let imports = (file.imports.iter()).filter_map(|import| {
                Some((
                    import.name.clone(),
                    package(scopes.resolve(path, &import.path)?)?,
                ))
            });
            module.imports.push(imports.collect());
        }
        module.resolve_inheritance();
        module
    }

    /// Computes the lineage of each item. An item that exceeds a limit keeps only its own
    /// attributes.
    fn resolve_inheritance(&mut self) {
        let mut budget = limits::KCL_INHERITED_BYTES;
        for index in 0..self.items.len() {
            let mut trace = LineageTrace::default();
            let is_complete = self.trace(index, &mut trace);
            let ancestors = trace.lineage.iter().filter(|&&ancestor| ancestor != index);
            let size: usize = ancestors
                .map(|&ancestor| self.items[ancestor].declaration.size)
                .sum();
            let item = &mut self.items[index];
            item.excess = trace
                .excess
                .or((size > budget).then_some(ExceededLimit::Bytes));
            if item.excess.is_none() {
                budget -= size;
                (item.lineage, item.is_complete) = (trace.lineage, is_complete);
            }
        }
    }

    /// Adds an item's base, the item itself and its mixins to `trace`. Returns whether all were
    /// found.
    fn trace(&self, index: usize, trace: &mut LineageTrace) -> bool {
        if trace.seen.contains(&index) {
            return true;
        }
        let item = &self.items[index];
        if trace.seen.len().max(item.declaration.mixins.len()) > limits::KCL_ANCESTORS {
            trace.excess = Some(ExceededLimit::Ancestors);
            return false;
        }
        trace.seen.insert(index);
        let aliased = item
            .declaration
            .aliased
            .as_ref()
            .map(|aliased| aliased.text);
        let follow = |name: &str, trace: &mut LineageTrace| {
            let found = self.index_of(item, name);
            found.is_some_and(|found| self.trace(found, trace))
        };
        // A schema can inherit through an alias, but an alias has no attributes of its own.
        let base = item
            .declaration
            .base
            .as_deref()
            .or(aliased.filter(|name| name.len() < 256));
        let mut is_complete = base.is_none_or(|base| follow(base, trace));
        trace.lineage.push(index);
        for mixin in &item.declaration.mixins {
            is_complete &= follow(mixin, trace);
        }
        is_complete
    }

    /// Returns one finding for all items that exceed a limit, located at the first of them.
    pub(super) fn excess(&self) -> Option<Finding> {
        let mut over = self.items.iter().filter(|item| item.is_over_limit());
        let mut finding = over.next()?.excess()?;
        if let more @ 1.. = over.count() {
            finding.message += &format!(", and {more} more are over a limit");
        }
        Some(finding)
    }

    pub(super) fn lineage(&self, item: &Item<'_>) -> impl DoubleEndedIterator<Item = &Item<'a>> {
        item.lineage.iter().map(|&index| &self.items[index])
    }

    pub(super) fn get(&self, id: &str) -> Option<&Item<'a>> {
        self.by_id.get(id).map(|&index| &self.items[index])
    }

    /// Resolves `name` as it is used in `from`. Returns its id, and the dependency that declares
    /// it, if any.
    pub(super) fn identify(&self, from: &Item<'_>, name: &str) -> Option<(String, Option<&str>)> {
        let Some((package, name)) = name.split_once('.') else {
            return Some((id(folder_of(from.path), name), None));
        };
        let package = self.imports[from.file].get(package)?;
        Some((id(&package.path, name), package.dependency.as_deref()))
    }

    /// Returns the item that `name` refers to in `from`, if this version declares it.
    pub(super) fn find(&self, from: &Item<'_>, name: &str) -> Option<&Item<'a>> {
        self.index_of(from, name).map(|index| &self.items[index])
    }

    fn index_of(&self, from: &Item<'_>, name: &str) -> Option<usize> {
        let (id, _) = self
            .identify(from, name)
            .filter(|(_, dependency)| dependency.is_none())?;
        self.by_id.get(&id).copied()
    }
}

fn id(package: &str, name: &str) -> String {
    match package {
        "" => name.to_owned(),
        _ => format!("{}.{name}", package.replace('/', ".")),
    }
}
