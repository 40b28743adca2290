//! A position in the values, and what each version's merging makes of what is given there.
//!
//! Nothing here knows how a tool merges: it asks the contracts.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use serde_json::{Value, json};

use crate::model::{Contract, underlay};

/// The version that has to accept a witness, or the one that has to refuse it.
pub(super) type Side = usize;
pub(super) const OLD: Side = 0;
pub(super) const NEW: Side = 1;

/// What each side's schemas see. `None` is a key that is not there.
pub(super) type Seen<'a> = [Option<&'a Value>; 2];

/// Two versions, and the values that turn on the subchart being compared.
pub(super) struct Versions<'a> {
    pub(super) contracts: [&'a dyn Contract; 2],
    pub(super) switches: Value,
}

pub(super) struct Place<'a> {
    versions: &'a Versions<'a>,
    /// `None` stands for an item of a list.
    path: Vec<Option<String>>,
    /// Whether both sides have the same default here.
    pub(super) is_alike: bool,
    /// Whether neither side has one.
    pub(super) is_bare: bool,
    inside: OnceCell<Views>,
    nulled: OnceCell<Views>,
    below: RefCell<HashMap<Option<String>, Rc<Place<'a>>>>,
}

/// Merged values by side: as the contracts have them, and without null defaults, as in Helm 4.
pub(super) struct Views {
    kept: [Option<Value>; 2],
    dropped: [Option<Value>; 2],
}

impl Views {
    pub(super) fn kept(&self) -> Seen<'_> {
        self.kept.each_ref().map(Option::as_ref)
    }

    pub(super) fn dropped(&self) -> Seen<'_> {
        self.dropped.each_ref().map(Option::as_ref)
    }
}

pub(super) fn under<'a>(seen: Seen<'a>, key: &str) -> Seen<'a> {
    seen.map(|value| value?.get(key))
}

impl<'a> Place<'a> {
    pub(super) fn top(versions: &'a Versions<'a>) -> Self {
        let mut top = Self::new(versions, Vec::new(), [None, None]);
        let [old, new] = top.inside().kept();
        (top.is_alike, top.is_bare) = (old == new, false);
        top
    }

    fn new(versions: &'a Versions<'a>, path: Vec<Option<String>>, [old, new]: Seen) -> Self {
        Self {
            versions,
            path,
            is_alike: old == new,
            is_bare: old.is_none() && new.is_none(),
            inside: OnceCell::new(),
            nulled: OnceCell::new(),
            below: RefCell::default(),
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.path.len()
    }

    /// The place of a key, or of the items.
    pub(super) fn below(&self, key: Option<&str>) -> Rc<Self> {
        let mut below = self.below.borrow_mut();
        let place = below
            .entry(key.map(str::to_owned))
            .or_insert_with_key(|step| {
                let defaults = key.map_or([None, None], |key| self.defaults(key));
                let path = self.path.iter().chain([step]).cloned().collect();
                Rc::new(Self::new(self.versions, path, defaults))
            });
        place.clone()
    }

    /// What an empty map given here is merged to.
    pub(super) fn inside(&self) -> &Views {
        self.inside.get_or_init(|| self.merge(&json!({})))
    }

    /// What a null given here is merged to.
    pub(super) fn nulled(&self) -> &Views {
        self.nulled.get_or_init(|| self.merge(&Value::Null))
    }

    pub(super) fn defaults(&self, key: &str) -> Seen<'_> {
        under(self.inside().kept(), key)
    }

    pub(super) fn default_keys(&self) -> impl Iterator<Item = &String> {
        let maps = self
            .inside()
            .kept()
            .into_iter()
            .flatten()
            .filter_map(Value::as_object);
        maps.flat_map(|map| map.keys())
    }

    pub(super) fn merge(&self, given: &Value) -> Views {
        let mut whole = (self.path.iter().rev()).fold(given.clone(), |inner, step| match step {
            Some(key) => json!({key: inner}),
            None => json!([inner]),
        });
        underlay(&mut whole, &self.versions.switches);
        let kept = self.versions.contracts.map(|contract| {
            let mut merged = contract.merged(&whole);
            let found = self
                .path
                .iter()
                .try_fold(&mut merged, |value, step| match step {
                    Some(key) => value.get_mut(key),
                    None => value.get_mut(0),
                });
            found.map(Value::take)
        });
        let mut dropped = kept.clone();
        dropped
            .iter_mut()
            .flatten()
            .for_each(|merged| drop_null_defaults(merged, given));
        Views { kept, dropped }
    }
}

fn drop_null_defaults(merged: &mut Value, given: &Value) {
    if let Value::Object(map) = merged {
        map.retain(|key, value| {
            drop_null_defaults(value, &given[key]);
            !value.is_null() || given.get(key).is_some()
        });
    }
}
