//! Makes a schema self-contained by inlining the files of its package that it refers to.

use std::collections::{BTreeSet, HashMap, VecDeque};

use charthouse_core::files;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::Url;

use super::{
    Draft, draft_of,
    refs::{self, RefIndex, RefSite, RefTarget, object_at},
};
use crate::document::{child_pointer, pointer_segments};

/// A schema that has only internal references.
#[derive(Clone, Debug)]
pub struct BundledSchema {
    pub schema: Value,
    pub external_refs: Vec<ExternalRef>,
}

impl BundledSchema {
    /// Returns the distinct URLs that the original schema refers to.
    pub fn remote_urls(&self) -> BTreeSet<String> {
        let remote = self
            .external_refs
            .iter()
            .filter(|external| external.kind == ExternalRefKind::Remote);
        remote
            .map(|external| refs::split(&external.reference).0.to_owned())
            .collect()
    }
}

/// A reference to something outside its own file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalRef {
    /// The pointer to the `$ref` key in the root file that is this reference or leads to it.
    pub pointer: String,
    pub reference: String,
    pub kind: ExternalRefKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExternalRefKind {
    /// The target is a file in the package, and was inlined.
    File,
    /// The target file is not in the package, so the reference now accepts any value.
    MissingFile,
    /// The target is a URL. It is never fetched, so the reference now accepts any value.
    Remote,
}

/// Inlines the files that `root` refers to. `read` is called with normalized paths in the package.
pub fn bundle(
    root: &Value,
    root_path: &str,
    read: &dyn Fn(&str) -> Option<Value>,
) -> BundledSchema {
    let draft = draft_of(root, Draft::Draft202012);
    let mut bundler = Bundler {
        read,
        draft,
        definitions_keyword: if draft <= Draft::Draft7 {
            "definitions"
        } else {
            "$defs"
        },
        files: Vec::new(),
        by_path: HashMap::from([(root_path.to_owned(), Some(0))]),
        pending: VecDeque::new(),
    };
    bundler.add(root_path, String::new(), root.clone(), None);

    let base_url = (root["$id"].as_str().and_then(|id| Url::parse(id).ok()))
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut notes = Vec::new();
    let mut edits = Vec::new();
    while let Some((file, site, origin)) = bundler.pending.pop_front() {
        let origin = origin.unwrap_or_else(|| child_pointer(&site.holder, site.keyword));
        let (target, kind) = bundler.resolve_reference(file, &site, &origin);
        // Helm resolves a relative reference against `$id`, so the file may be published there.
        let url = (base_url.as_ref())
            .filter(|_| file == 0 && kind == Some(ExternalRefKind::MissingFile))
            .and_then(|base| base.join(&site.reference).ok());
        notes.extend(kind.map(|kind| ExternalRef {
            pointer: origin,
            kind: url.as_ref().map_or(kind, |_| ExternalRefKind::Remote),
            reference: url.map_or_else(|| site.reference.clone(), String::from),
        }));
        edits.push((file, site, target));
    }
    let schema = bundler.assemble(&edits);
    BundledSchema {
        schema,
        external_refs: notes,
    }
}

struct SchemaFile {
    path: String,
    /// The pointer at which the file is inlined in the bundle.
    bundle_pointer: String,
    schema: Value,
    index: RefIndex,
}

struct Bundler<'a> {
    read: &'a dyn Fn(&str) -> Option<Value>,
    draft: Draft,
    /// The keyword under which files are inlined.
    definitions_keyword: &'static str,
    /// The root file is first.
    files: Vec<SchemaFile>,
    by_path: HashMap<String, Option<usize>>,
    /// The references to resolve. Each has its file's index and the root file's reference that led
    /// to it.
    pending: VecDeque<(usize, RefSite, Option<String>)>,
}

impl Bundler<'_> {
    fn add(
        &mut self,
        path: &str,
        bundle_pointer: String,
        schema: Value,
        origin: Option<&str>,
    ) -> usize {
        let file = self.files.len();
        self.files.push(SchemaFile {
            path: path.to_owned(),
            bundle_pointer,
            index: RefIndex::new(draft_of(&schema, self.draft)),
            schema,
        });
        self.scan(file, "", origin);
        file
    }

    fn scan(&mut self, file: usize, pointer: &str, origin: Option<&str>) {
        let SchemaFile { schema, index, .. } = &mut self.files[file];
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
            let mut bundle_pointer =
                child_pointer(&child_pointer("", self.definitions_keyword), path);
            while self.files[0].schema.pointer(&bundle_pointer).is_some() {
                bundle_pointer.push('_');
            }
            self.add(path, bundle_pointer, schema, Some(origin))
        });
        self.by_path.insert(path.to_owned(), file);
        file
    }

    /// Returns the pointer in the bundle that `site` refers to, and its kind if it is external.
    fn resolve_reference(
        &mut self,
        file: usize,
        site: &RefSite,
        origin: &str,
    ) -> (Option<String>, Option<ExternalRefKind>) {
        let (address, fragment) = refs::split(&site.reference);
        let from = &self.files[file];
        match &site.target {
            RefTarget::Local(pointer) => {
                return (Some(format!("{}{pointer}", from.bundle_pointer)), None);
            }
            RefTarget::Dangling => return (Some(dangling(&from.bundle_pointer, &fragment)), None),
            RefTarget::Outside if address.starts_with("//") || Url::parse(address).is_ok() => {
                return (None, Some(ExternalRefKind::Remote));
            }
            RefTarget::Outside => {}
        }
        let relative = percent_decode_str(address).decode_utf8_lossy();
        let path = files::join(files::folder_of(&from.path), &relative);
        let Some(other) = path.and_then(|path| self.load(&path, origin)) else {
            return (None, Some(ExternalRefKind::MissingFile));
        };
        let to = &self.files[other];
        let local = site.reference.strip_prefix(address).unwrap_or_default();
        let target = match to.index.resolve(&to.schema, "", local) {
            RefTarget::Local(pointer) => {
                let target = format!("{}{pointer}", to.bundle_pointer);
                self.scan(other, &pointer, Some(origin));
                target
            }
            RefTarget::Dangling | RefTarget::Outside => dangling(&to.bundle_pointer, &fragment),
        };
        (
            Some(target),
            (other != file).then_some(ExternalRefKind::File),
        )
    }

    fn assemble(mut self, edits: &[(usize, RefSite, Option<String>)]) -> Value {
        // If nothing is inlined, the file keeps its ids, anchors and working references unchanged.
        let has_inlined_files = self.files.len() > 1;
        for (file, site, target) in edits {
            let Some(holder) = object_at(&mut self.files[*file].schema, &site.holder) else {
                continue;
            };
            match target {
                None => {
                    holder.shift_remove(site.keyword);
                    // The missing schema might be the one that evaluates the keys.
                    holder.shift_remove("unevaluatedProperties");
                }
                Some(target) if has_inlined_files || matches!(site.target, RefTarget::Outside) => {
                    holder.insert(site.keyword.to_owned(), refs::local_reference(target));
                }
                Some(_) => {}
            }
        }
        for file in self.files.iter_mut().filter(|_| has_inlined_files) {
            file.index.strip_identifiers(&mut file.schema);
        }
        for (file, site, _) in edits.iter().rev().filter(|edit| edit.2.is_none()) {
            relax_parent(&mut self.files[*file].schema, &site.holder);
        }

        let mut files = self.files.into_iter();
        let mut root = files.next().map(|file| file.schema).unwrap_or_default();
        if has_inlined_files
            && let Some(root) = root.as_object_mut()
            && let Value::Object(definitions) = root
                .entry(self.definitions_keyword)
                .or_insert(Map::new().into())
        {
            for file in files {
                let name = pointer_segments(&file.bundle_pointer).pop();
                definitions.insert(name.unwrap_or_default(), file.schema);
            }
        }
        root
    }
}

/// Adjusts the `not` or `oneOf` around a subschema that now accepts any value. Otherwise it would
/// reject valid values.
fn relax_parent(schema: &mut Value, holder: &str) {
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

/// Returns a pointer that is still dangling in the bundle, so that compiling reports it.
fn dangling(bundle_pointer: &str, fragment: &str) -> String {
    if fragment.is_empty() || fragment.starts_with('/') {
        format!("{bundle_pointer}{fragment}")
    } else {
        child_pointer(bundle_pointer, &format!("#{fragment}"))
    }
}
