//! Makes a schema self-contained, without ever leaving its package.

use std::collections::{BTreeSet, HashMap, VecDeque};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::Url;

use super::refs::{self, Index, Site, Target, object_at};
use super::{Draft, draft_of};
use crate::domain::files;
use crate::syntax::document::{push, steps};

/// A schema whose references all stay inside it.
#[derive(Clone, Debug)]
pub(crate) struct Bundled {
    pub(crate) schema: Value,
    pub(crate) notes: Vec<RefNote>,
}

impl Bundled {
    /// Each URL that it refers to, once.
    pub(crate) fn urls(&self) -> BTreeSet<String> {
        let remote = self.notes.iter().filter(|it| it.kind == RefKind::Remote);
        remote
            .map(|it| refs::split(&it.reference).0.to_owned())
            .collect()
    }
}

/// A reference that left its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RefNote {
    /// The `$ref` key in the root file that is, or that led to, the reference.
    pub(crate) pointer: String,
    pub(crate) reference: String,
    pub(crate) kind: RefKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefKind {
    /// A file of the package, now inlined.
    File,
    /// A file that the package does not have; the reference now accepts anything.
    MissingFile,
    /// A URL, which is never fetched; the reference now accepts anything.
    Remote,
}

/// Inlines the files that `root` refers to. `read` is given normalised paths in the package.
pub(crate) fn bundle(
    root: &Value,
    root_path: &str,
    read: &dyn Fn(&str) -> Option<Value>,
) -> Bundled {
    let draft = draft_of(root, Draft::Draft202012);
    let mut bundler = Bundler {
        read,
        draft,
        shelf: if draft <= Draft::Draft7 {
            "definitions"
        } else {
            "$defs"
        },
        files: Vec::new(),
        by_path: HashMap::from([(root_path.to_owned(), Some(0))]),
        pending: VecDeque::new(),
    };
    bundler.add(root_path, String::new(), root.clone(), None);

    let mut notes = Vec::new();
    let mut edits = Vec::new();
    while let Some((file, site, origin)) = bundler.pending.pop_front() {
        let origin = origin.unwrap_or_else(|| push(&site.holder, site.keyword));
        let (target, kind) = bundler.follow(file, &site, &origin);
        notes.extend(kind.map(|kind| RefNote {
            pointer: origin,
            reference: site.reference.clone(),
            kind,
        }));
        edits.push((file, site, target));
    }
    let schema = bundler.assemble(&edits);
    Bundled { schema, notes }
}

struct File {
    path: String,
    /// The pointer of the file in the bundle.
    home: String,
    schema: Value,
    index: Index,
}

struct Bundler<'a> {
    read: &'a dyn Fn(&str) -> Option<Value>,
    draft: Draft,
    /// The keyword under which files are inlined.
    shelf: &'static str,
    /// The root comes first.
    files: Vec<File>,
    by_path: HashMap<String, Option<usize>>,
    /// References to follow: the file, the reference, and the root's reference that led there.
    pending: VecDeque<(usize, Site, Option<String>)>,
}

impl Bundler<'_> {
    fn add(&mut self, path: &str, home: String, schema: Value, origin: Option<&str>) -> usize {
        let file = self.files.len();
        self.files.push(File {
            path: path.to_owned(),
            home,
            index: Index::new(draft_of(&schema, self.draft)),
            schema,
        });
        self.scan(file, "", origin);
        file
    }

    fn scan(&mut self, file: usize, pointer: &str, origin: Option<&str>) {
        let File { schema, index, .. } = &mut self.files[file];
        let origin = origin.filter(|_| file != 0);
        let sites = index.scan(schema, pointer).into_iter();
        self.pending
            .extend(sites.map(|site| (file, site, origin.map(str::to_owned))));
    }

    fn load(&mut self, path: &str, origin: &str) -> Option<usize> {
        if let Some(&known) = self.by_path.get(path) {
            return known;
        }
        let file = (self.read)(path).map(|schema| {
            let mut home = push(&push("", self.shelf), path);
            while self.files[0].schema.pointer(&home).is_some() {
                home.push('_');
            }
            self.add(path, home, schema, Some(origin))
        });
        self.by_path.insert(path.to_owned(), file);
        file
    }

    /// The pointer in the bundle that `site` refers to, and what to note about it.
    fn follow(
        &mut self,
        file: usize,
        site: &Site,
        origin: &str,
    ) -> (Option<String>, Option<RefKind>) {
        let (address, fragment) = refs::split(&site.reference);
        let from = &self.files[file];
        match &site.target {
            Target::Local(pointer) => return (Some(format!("{}{pointer}", from.home)), None),
            Target::Dangling => return (Some(dangling(&from.home, &fragment)), None),
            Target::Outside if address.starts_with("//") || Url::parse(address).is_ok() => {
                return (None, Some(RefKind::Remote));
            }
            Target::Outside => {}
        }
        let path = beside(&from.path, address);
        let Some(other) = path.and_then(|path| self.load(&path, origin)) else {
            return (None, Some(RefKind::MissingFile));
        };
        let to = &self.files[other];
        let local = site.reference.strip_prefix(address).unwrap_or_default();
        let target = match to.index.resolve(&to.schema, "", local) {
            Target::Local(pointer) => {
                let target = format!("{}{pointer}", to.home);
                self.scan(other, &pointer, Some(origin));
                target
            }
            Target::Dangling | Target::Outside => dangling(&to.home, &fragment),
        };
        (Some(target), (other != file).then_some(RefKind::File))
    }

    fn assemble(mut self, edits: &[(usize, Site, Option<String>)]) -> Value {
        // A lone file keeps its names, and so the references that already work.
        let inlines = self.files.len() > 1;
        for (file, site, target) in edits {
            let Some(holder) = object_at(&mut self.files[*file].schema, &site.holder) else {
                continue;
            };
            match target {
                None => {
                    holder.shift_remove(site.keyword);
                    // The missing schema may be the one that evaluates the keys.
                    holder.shift_remove("unevaluatedProperties");
                }
                Some(target) if inlines || matches!(site.target, Target::Outside) => {
                    holder.insert(site.keyword.to_owned(), refs::to(target));
                }
                Some(_) => {}
            }
        }
        for file in self.files.iter_mut().filter(|_| inlines) {
            file.index.strip_names(&mut file.schema);
        }
        for (file, site, _) in edits.iter().rev().filter(|edit| edit.2.is_none()) {
            relax(&mut self.files[*file].schema, &site.holder);
        }

        let mut files = self.files.into_iter();
        let mut root = files.next().map(|file| file.schema).unwrap_or_default();
        if inlines
            && let Some(root) = root.as_object_mut()
            && let Value::Object(shelf) = root.entry(self.shelf).or_insert(Map::new().into())
        {
            for file in files {
                let name = steps(&file.home).pop();
                shelf.insert(name.unwrap_or_default(), file.schema);
            }
        }
        root
    }
}

/// A schema that accepts anything would make the `not` or `oneOf` around it refuse good values.
fn relax(schema: &mut Value, holder: &str) {
    let Some((parent, step)) = holder.rsplit_once('/') else {
        return;
    };
    if step == "not" && !parent.ends_with("/properties") {
        if let Some(parent) = object_at(schema, parent) {
            parent.insert("not".to_owned(), serde_json::json!({"not": {}}));
        }
    } else if step.parse::<usize>().is_ok()
        && let Some(owner) = parent.strip_suffix("/oneOf")
        && let Some(owner) = object_at(schema, owner)
        && let Some(branches) = owner.shift_remove("oneOf")
    {
        owner.entry("anyOf").or_insert(branches);
    }
}

/// A pointer that still dangles in the bundle, so that compiling reports it.
fn dangling(home: &str, fragment: &str) -> String {
    if fragment.is_empty() || fragment.starts_with('/') {
        format!("{home}{fragment}")
    } else {
        push(home, &format!("#{fragment}"))
    }
}

/// The path that `address` has when seen from the file at `path`, if it is in the package.
fn beside(path: &str, address: &str) -> Option<String> {
    let address = percent_decode_str(address).decode_utf8_lossy();
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    files::join(folder, &address)
}
