//! Finds the references of one schema file and resolves them through its `$id`s and anchors.

use std::{collections::HashMap, rc::Rc};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use super::{Draft, declared_draft, walk};

/// The base URL of a file that has no `$id`. Nothing is ever loaded from it.
const ANONYMOUS: &str = "schema:///.anonymous";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'~')
    .remove(b'$')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

/// One occurrence of a reference.
pub(super) struct RefSite {
    /// The pointer to the subschema that contains the reference.
    pub(super) holder: String,
    pub(super) keyword: &'static str,
    pub(super) reference: String,
    pub(super) target: RefTarget,
}

pub(super) enum RefTarget {
    /// The target is at this pointer from the root of the file.
    Local(String),
    /// The reference points into this file, but there is no schema at its target.
    Dangling,
    /// The reference points to another file or to a URL.
    Outside,
}

/// The base URL and draft that apply to a subschema and its descendants.
#[derive(Clone)]
struct Scope {
    base: Rc<str>,
    draft: Draft,
}

/// The ids, anchors and scopes of one schema file.
pub(super) struct RefIndex {
    outermost: Scope,
    /// The scope of every subschema seen so far, by pointer.
    scopes: HashMap<String, Scope>,
    /// The pointers of named subschemas, by address or by `address#anchor`.
    names: HashMap<String, String>,
    /// The subschemas that have an address or an anchor, each with the keyword that declares it.
    identified: Vec<(String, &'static str)>,
}

impl RefIndex {
    pub(super) fn new(draft: Draft) -> Self {
        Self {
            outermost: Scope {
                base: ANONYMOUS.into(),
                draft,
            },
            scopes: HashMap::new(),
            names: HashMap::from([(ANONYMOUS.to_owned(), String::new())]),
            identified: Vec::new(),
        }
    }

    /// Returns the new references in the subschema at `pointer` and in everything that it refers
    /// to. The target of a reference counts as a schema even if it is under an unknown keyword.
    pub(super) fn scan(&mut self, file: &Value, pointer: &str) -> Vec<RefSite> {
        let mut sites = Vec::new();
        self.enter(file, pointer, &mut sites);
        let mut next = 0;
        while let Some(site) = sites.get_mut(next) {
            site.target = self.resolve(file, &site.holder, &site.reference);
            if let RefTarget::Local(target) = &site.target {
                let target = target.clone();
                self.enter(file, &target, &mut sites);
            }
            next += 1;
        }
        sites
    }

    /// Iterates over the pointers of the subschemas seen so far, in arbitrary order.
    pub(super) fn schemas(&self) -> impl Iterator<Item = &str> {
        self.scopes.keys().map(String::as_str)
    }

    /// Removes ids and anchors, which would change the meaning of a pointer or clash with those of
    /// other files.
    pub(super) fn strip_identifiers(&self, file: &mut Value) {
        for (pointer, keyword) in &self.identified {
            if let Some(object) = object_at(file, pointer) {
                object.shift_remove(*keyword);
            }
        }
    }

    /// Resolves `reference` in the scope of the subschema at `holder`.
    pub(super) fn resolve(&self, file: &Value, holder: &str, reference: &str) -> RefTarget {
        let (address, fragment) = split(reference);
        let address = join(&self.scope_of(holder).base, address);
        let Some((address, root)) = address.and_then(|address| self.names.get_key_value(&address))
        else {
            return RefTarget::Outside;
        };
        let pointer = if fragment.is_empty() || fragment.starts_with('/') {
            Some(format!("{root}{fragment}"))
        } else {
            self.names.get(&format!("{address}#{fragment}")).cloned()
        };
        let is_schema = |value: &Value| value.is_object() || value.is_boolean();
        pointer
            .filter(|pointer| file.pointer(pointer).is_some_and(is_schema))
            .map_or(RefTarget::Dangling, RefTarget::Local)
    }

    fn scope_of(&self, mut pointer: &str) -> &Scope {
        loop {
            match (self.scopes.get(pointer), pointer.rsplit_once('/')) {
                (Some(scope), _) => return scope,
                (None, Some((parent, _))) => pointer = parent,
                (None, None) => return &self.outermost,
            }
        }
    }

    fn enter(&mut self, file: &Value, pointer: &str, sites: &mut Vec<RefSite>) {
        let Some(start) = file.pointer(pointer) else {
            return;
        };
        let mut pending = vec![(pointer.to_owned(), start, self.scope_of(pointer).clone())];
        while let Some((pointer, schema, outer)) = pending.pop() {
            let Some(object) = schema.as_object() else {
                continue;
            };
            if self.scopes.contains_key(&pointer) {
                continue;
            }
            let scope = self.register(&pointer, object, outer);
            let keywords: &[_] = match scope.draft {
                Draft::Draft202012 => &["$ref", "$dynamicRef"],
                Draft::Draft201909 => &["$ref", "$recursiveRef"],
                _ => &["$ref"],
            };
            for &keyword in keywords {
                if let Some(Value::String(reference)) = object.get(keyword) {
                    sites.push(RefSite {
                        holder: pointer.clone(),
                        keyword,
                        reference: reference.clone(),
                        target: RefTarget::Dangling,
                    });
                }
            }
            for child in walk::children(object).into_iter().rev() {
                pending.push((child.pointer(&pointer), child.schema, scope.clone()));
            }
            self.scopes.insert(pointer, scope);
        }
    }

    fn register(&mut self, pointer: &str, object: &Map<String, Value>, mut scope: Scope) -> Scope {
        if !pointer.is_empty() {
            scope.draft = declared_draft(object.get("$schema")).unwrap_or(scope.draft);
        }
        let id = scope.draft.id_keyword();
        for keyword in [id, "$anchor", "$dynamicAnchor"] {
            let Some(Value::String(name)) = object.get(keyword) else {
                continue;
            };
            self.identified.push((pointer.to_owned(), keyword));
            let (address, anchor) = if keyword == id {
                split(name)
            } else {
                ("", name.clone())
            };
            // Up to draft 7, keywords next to a `$ref` are ignored.
            let hidden = scope.draft <= Draft::Draft7 && object.contains_key("$ref");
            if !address.is_empty()
                && (!hidden || pointer.is_empty())
                && let Some(base) = join(&scope.base, address)
            {
                scope.base = base.as_str().into();
                self.names.entry(base).or_insert_with(|| pointer.to_owned());
            }
            if !anchor.is_empty() {
                let name = format!("{}#{anchor}", scope.base);
                self.names.entry(name).or_insert_with(|| pointer.to_owned());
            }
        }
        scope
    }
}

fn join(base: &str, address: &str) -> Option<String> {
    if address.is_empty() {
        return Some(base.to_owned());
    }
    Some(Url::parse(base).ok()?.join(address).ok()?.into())
}

/// Splits a reference into its address and its decoded fragment.
pub(super) fn split(reference: &str) -> (&str, String) {
    let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let fragment = percent_decode_str(fragment).decode_utf8_lossy();
    (address, fragment.into_owned())
}

/// Returns a reference to `pointer` in the same file.
pub(super) fn local_reference(pointer: &str) -> Value {
    Value::String(format!("#{}", utf8_percent_encode(pointer, ESCAPED)))
}

pub(super) fn object_at<'a>(
    file: &'a mut Value,
    pointer: &str,
) -> Option<&'a mut Map<String, Value>> {
    file.pointer_mut(pointer)?.as_object_mut()
}
