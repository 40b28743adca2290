//! The declarations of all files of a version, and what their names refer to.

use std::collections::{HashMap, HashSet};

use super::{
    manifest,
    scope::{Scopes, Target, folder_of},
};
use crate::{
    domain::{Files, files},
    syntax::{
        kcl::{self, Declaration},
        text,
    },
};

/// How many schemas one may inherit from or mix in, at any depth.
const MOST_ANCESTORS: usize = 64;
/// Inheritance copies attributes. This bounds the source that is copied in one version.
const MOST_INHERITED_BYTES: usize = 32 << 20;

pub(super) struct Module<'a> {
    /// In the order of their files' paths.
    pub(super) items: Vec<Item<'a>>,
    by_id: HashMap<String, usize>,
    /// For each file, by the name that it uses.
    imports: Vec<HashMap<String, Package>>,
}

pub(super) struct Item<'a> {
    pub(super) id: String,
    pub(super) path: &'a str,
    pub(super) declaration: Declaration<'a>,
    /// The items that make it up, itself included. A later one overrides an earlier one.
    lineage: Vec<usize>,
    /// Whether all that it inherits is known.
    pub(super) is_complete: bool,
    file: usize,
}

impl Item<'_> {
    pub(super) fn is_public(&self) -> bool {
        !self.declaration.name.starts_with('_')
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
        };
        let is_source = |path: &str| path.ends_with(".k") && !path.ends_with("_test.k");
        for (path, blob) in files.iter().filter(|(path, _)| is_source(path)) {
            let file = kcl::parse(text::decode(blob.bytes()).unwrap_or_default());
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

    fn inherit(&mut self) {
        let mut budget = MOST_INHERITED_BYTES;
        for index in 0..self.items.len() {
            let mut lineage = Vec::new();
            let is_complete = self.trace(index, &mut HashSet::new(), &mut lineage);
            let ancestors = lineage.iter().filter(|&&it| it != index);
            let size = ancestors.map(|&it| self.items[it].declaration.size).sum();
            if let Some(left) = budget.checked_sub(size) {
                budget = left;
                (self.items[index].lineage, self.items[index].is_complete) = (lineage, is_complete);
            }
        }
    }

    /// Adds an item's base, the item and its mixins to `lineage`, and tells whether all were found.
    fn trace(&self, index: usize, seen: &mut HashSet<usize>, lineage: &mut Vec<usize>) -> bool {
        if seen.len() > MOST_ANCESTORS || !seen.insert(index) {
            return seen.contains(&index);
        }
        let item = &self.items[index];
        let aliased = item.declaration.aliased.as_ref().map(|it| it.text);
        let mut follow = |name: &str, lineage: &mut Vec<usize>| {
            let found = self.position(item, name);
            found.is_some_and(|found| self.trace(found, seen, lineage))
        };
        // A schema can inherit through an alias, but an alias has no attributes of its own.
        let base = item
            .declaration
            .base
            .as_deref()
            .or(aliased.filter(|it| it.len() < 256));
        let mut is_complete = base.is_none_or(|base| follow(base, lineage));
        lineage.push(index);
        for mixin in item.declaration.mixins.iter().take(MOST_ANCESTORS) {
            is_complete &= follow(mixin, lineage);
        }
        is_complete && item.declaration.mixins.len() <= MOST_ANCESTORS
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
