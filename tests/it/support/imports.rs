//! Finds out which source files of a crate use items that are defined in which other files.
//!
//! A `mod` line or a re-export is not a use, and unit tests are left out.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use regex::Regex;
use syn::{
    ItemMod, ItemUse, Macro, UseTree, Visibility,
    visit::{self, Visit},
};

/// The path of a module from the root of its crate.
pub(crate) type Module = Vec<String>;

#[derive(Default)]
struct SourceFile {
    path: PathBuf,
    children: Vec<String>,
    /// The full path of each name that a `use` declares.
    aliases: BTreeMap<String, Vec<String>>,
    /// The paths that the code mentions.
    mentions: BTreeSet<Vec<String>>,
}

impl SourceFile {
    fn read_use(&mut self, tree: &UseTree, mut path: Vec<String>, is_re_export: bool) {
        let (name, alias) = match tree {
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.read_use(&inner.tree, path, is_re_export);
            }
            UseTree::Group(group) => {
                return (group.items.iter())
                    .for_each(|item| self.read_use(item, path.clone(), is_re_export));
            }
            UseTree::Glob(_) => {
                self.mentions.insert([path, vec!["*".into()]].concat());
                return;
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.mentions.extend((!is_re_export).then(|| path.clone()));
        self.aliases
            .insert(alias.unwrap_or(path.last().unwrap().clone()), path);
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        let is_test = module
            .attrs
            .iter()
            .any(|attribute| attribute.path().is_ident("cfg"));
        match module.content {
            _ if is_test => {}
            Some(_) => visit::visit_item_mod(self, module),
            None => self.children.push(module.ident.to_string()),
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.read_use(
            &item.tree,
            Vec::new(),
            !matches!(item.vis, Visibility::Inherited),
        );
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string());
        self.mentions.insert(segments.collect());
        visit::visit_path(self, path);
    }

    /// Extracts paths from the text of a macro's arguments, which are only available as tokens.
    fn visit_macro(&mut self, call: &Macro) {
        thread_local!(static PATH: Regex = Regex::new(r"[[:word:]]+( :: [[:word:]]+)+").unwrap());
        PATH.with(|pattern| {
            for path in pattern.find_iter(&call.tokens.to_string()) {
                self.mentions
                    .insert(path.as_str().split(" :: ").map(String::from).collect());
            }
        });
    }
}

pub(crate) struct ModuleGraph(BTreeMap<Module, SourceFile>);

impl ModuleGraph {
    /// Reads the library whose `lib.rs` is in `src`.
    pub(crate) fn read(src: &Path) -> Self {
        let mut files = BTreeMap::new();
        let mut pending = vec![Module::new()];
        while let Some(module) = pending.pop() {
            let base = src.join(module.join("/"));
            let path = [
                base.join("lib.rs"),
                base.join("mod.rs"),
                base.with_extension("rs"),
            ];
            let path = path.into_iter().find(|path| path.exists()).unwrap();
            let syntax = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
            let mut file = SourceFile {
                path,
                ..SourceFile::default()
            };
            file.visit_file(&syntax);
            pending.extend(
                file.children
                    .iter()
                    .map(|child| [&module[..], std::slice::from_ref(child)].concat()),
            );
            files.insert(module, file);
        }
        Self(files)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.values().map(|file| file.path.as_path())
    }

    /// Returns the names of the modules that `module` declares, in their order.
    pub(crate) fn children(&self, module: &Module) -> &[String] {
        &self.0[module].children
    }

    /// Returns each pair of modules in which the first uses an item that the second defines.
    pub(crate) fn imports(&self) -> BTreeSet<(Module, Module)> {
        let mut imports = BTreeSet::new();
        for (module, file) in &self.0 {
            for path in &file.mentions {
                if let Some((target, true)) = self.resolve(module, path)
                    && target != *module
                {
                    imports.insert((module.clone(), target));
                }
            }
        }
        imports
    }

    /// Follows `path` from the module `start`. Returns the module that it ends in, and whether it
    /// names an item there rather than the module itself. Returns `None` for another crate's items.
    fn resolve(&self, start: &Module, path: &[String]) -> Option<(Module, bool)> {
        let mut module = start.clone();
        for (index, name) in path.iter().enumerate() {
            let file = &self.0[&module];
            let alias = file.aliases.get(name);
            let is_last = index + 1 == path.len();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                // A module may have the same name as a function that is re-exported from it.
                _ if file.children.contains(name) && !(is_last && alias.is_some()) => {
                    module.push(name.clone())
                }
                _ => match alias {
                    Some(target) if target[0] == *name && !file.children.contains(name) => {
                        return None;
                    }
                    Some(target) => match self.resolve(&module, target)? {
                        (target, false) => module = target,
                        item => return Some(item),
                    },
                    None => return (index > 0).then_some((module, true)),
                },
            }
        }
        Some((module, false))
    }
}
