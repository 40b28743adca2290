//! The declarations of all files of a version, and what their names refer to.

use std::collections::{HashMap, HashSet};

use super::{
    manifest,
    scope::{Scopes, Target, folder_of},
};
use crate::{
    domain::{Files, Finding, Position, Rule, files, limits, shorten},
    syntax::{
        kcl::{self, Declaration},
        text,
    },
};

pub(super) struct Module<'a> {
    /// In the order of their files' paths.
    pub(super) items: Vec<Item<'a>>,
    by_id: HashMap<String, usize>,
    /// For each file, by the name that it uses.
    imports: Vec<HashMap<String, Package>>,
    /// The first file that is not text, so that what it declares is unknown.
    pub(super) unreadable: Option<Finding>,
}

pub(super) struct Item<'a> {
    pub(super) id: String,
    pub(super) path: &'a str,
    pub(super) declaration: Declaration<'a>,
    /// The items that make it up, itself included. A later one overrides an earlier one.
    lineage: Vec<usize>,
    /// Whether all that it inherits is known.
    pub(super) is_complete: bool,
    /// The limit that kept some of its ancestors from being followed.
    excess: Option<Excess>,
    file: usize,
}

#[derive(Clone, Copy)]
enum Excess {
    Ancestors,
    Bytes,
}

/// The ancestors of one item, as far as they have been followed.
#[derive(Default)]
struct Trace {
    seen: HashSet<usize>,
    lineage: Vec<usize>,
    excess: Option<Excess>,
}

impl Item<'_> {
    pub(super) fn is_public(&self) -> bool {
        !self.declaration.name.starts_with('_')
    }

    /// The finding for an item that inherits more than a limit allows.
    pub(super) fn excess(&self) -> Option<Finding> {
        let name = shorten(&self.id, 200);
        let message = match self.excess? {
            Excess::Ancestors => format!(
                "`{name}` inherits from more than the limit of {} schemas",
                limits::KCL_ANCESTORS
            ),
            Excess::Bytes => format!(
                "with `{name}`, the schemas inherit more than the limit of {} of source",
                limits::size(limits::KCL_INHERITED_BYTES)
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

struct Package {
    path: String,
    dependency: Option<String>,
}

impl<'a> Module<'a> {
    pub(super) fn read(files: &'a Files) -> Self {
        let (scopes, modules) = (Scopes::read(files), manifest::imported_modules(files));
        let package = |target: Target<'_>| match target {
            // A single file can be imported too. Its schemas go by the name of its folder.
            Target::Local(path) => {
                let is_folder = files::below(files, &format!("{path}/")).next().is_some();
                let path = if is_folder { &path } else { folder_of(&path) };
                Some(Package {
                    path: path.to_owned(),
                    dependency: None,
                })
            }
            Target::Dependency(name, path) => Some(Package {
                path: path.to_owned(),
                dependency: Some(modules.get(name).map_or(name, String::as_str).to_owned()),
            }),
            Target::System => None,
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
                        .get_or_insert(error.finding(Rule::FileIgnored, path));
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
            let imports = (file.imports.iter()).filter_map(|it| {
                Some((it.name.clone(), package(scopes.resolve(path, &it.path)?)?))
            });
            module.imports.push(imports.collect());
        }
        module.inherit();
        module
    }

    /// An item that is over a limit is left with only what it declares itself.
    fn inherit(&mut self) {
        let mut budget = limits::KCL_INHERITED_BYTES;
        for index in 0..self.items.len() {
            let mut trace = Trace::default();
            let is_complete = self.trace(index, &mut trace);
            let ancestors = trace.lineage.iter().filter(|&&it| it != index);
            let size: usize = ancestors.map(|&it| self.items[it].declaration.size).sum();
            let item = &mut self.items[index];
            item.excess = trace.excess.or((size > budget).then_some(Excess::Bytes));
            if item.excess.is_none() {
                budget -= size;
                (item.lineage, item.is_complete) = (trace.lineage, is_complete);
            }
        }
    }

    /// Adds an item's base, the item and its mixins to `trace`, and tells whether all were found.
    fn trace(&self, index: usize, trace: &mut Trace) -> bool {
        if trace.seen.contains(&index) {
            return true;
        }
        let item = &self.items[index];
        if trace.seen.len().max(item.declaration.mixins.len()) > limits::KCL_ANCESTORS {
            trace.excess = Some(Excess::Ancestors);
            return false;
        }
        trace.seen.insert(index);
        let aliased = item.declaration.aliased.as_ref().map(|it| it.text);
        let follow = |name: &str, trace: &mut Trace| {
            let found = self.position(item, name);
            found.is_some_and(|found| self.trace(found, trace))
        };
        // A schema can inherit through an alias, but an alias has no attributes of its own.
        let base = item
            .declaration
            .base
            .as_deref()
            .or(aliased.filter(|it| it.len() < 256));
        let mut is_complete = base.is_none_or(|base| follow(base, trace));
        trace.lineage.push(index);
        for mixin in &item.declaration.mixins {
            is_complete &= follow(mixin, trace);
        }
        is_complete
    }

    /// One finding for all items that are over a limit, at the first of them.
    pub(super) fn excess(&self) -> Option<Finding> {
        let mut over = self.items.iter().filter(|it| it.is_over_limit());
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

    /// The id that `name` has where `from` uses it, and the dependency that declares it, if one does.
    pub(super) fn identify(&self, from: &Item<'_>, name: &str) -> Option<(String, Option<&str>)> {
        let Some((package, name)) = name.split_once('.') else {
            return Some((id(folder_of(from.path), name), None));
        };
        let package = self.imports[from.file].get(package)?;
        Some((id(&package.path, name), package.dependency.as_deref()))
    }

    /// What `name` means where `from` uses it, if this version declares it.
    pub(super) fn find(&self, from: &Item<'_>, name: &str) -> Option<&Item<'a>> {
        self.position(from, name).map(|index| &self.items[index])
    }

    fn position(&self, from: &Item<'_>, name: &str) -> Option<usize> {
        let (id, _) = self.identify(from, name).filter(|it| it.1.is_none())?;
        self.by_id.get(&id).copied()
    }
}

fn id(package: &str, name: &str) -> String {
    match package {
        "" => name.to_owned(),
        _ => format!("{}.{name}", package.replace('/', ".")),
    }
}
