//! A position in the values, and the result of merging a value there with each side's defaults.
//!
//! The merge rules belong to the contracts. This module only calls them.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use charthouse_syntax::schema::{Contract, fill_missing_keys};
use serde_json::{Value, json};

/// Selects the side that must accept a witness ([`OLD`]) or the side that must reject it ([`NEW`]).
pub(crate) type SideIndex = usize;
pub(crate) const OLD: SideIndex = 0;
pub(crate) const NEW: SideIndex = 1;

/// The value that each side's schemas see at one position. `None` means that the key is missing.
pub(crate) type ValuePair<'a> = [Option<&'a Value>; 2];

/// The old and new contracts, and the values that enable the optional schema being compared.
pub(crate) struct ContractPair<'a> {
    pub(crate) contracts: [&'a dyn Contract; 2],
    pub(crate) enabling_values: Value,
}

/// A position in the values, with cached results of merging there.
pub(crate) struct ValuePosition<'a> {
    pair: &'a ContractPair<'a>,
    /// The keys that lead here. `None` represents an array item.
    path: Vec<Option<String>>,
    /// Whether both sides have the same default here.
    pub(crate) has_same_default: bool,
    /// Whether neither side has a default here.
    pub(crate) has_no_default: bool,
    merged_empty_map: OnceCell<MergedValues>,
    merged_null: OnceCell<MergedValues>,
    children: RefCell<HashMap<Option<String>, Rc<ValuePosition<'a>>>>,
}

/// The merged value on each side, in two variants. `kept` is what the contract returns, and
/// `dropped` is the same without null defaults, which some tools (such as Helm 4) discard.
pub(crate) struct MergedValues {
    kept: [Option<Value>; 2],
    dropped: [Option<Value>; 2],
}

impl MergedValues {
    pub(crate) fn kept(&self) -> ValuePair<'_> {
        self.kept.each_ref().map(Option::as_ref)
    }

    pub(crate) fn dropped(&self) -> ValuePair<'_> {
        self.dropped.each_ref().map(Option::as_ref)
    }
}

/// Returns the value of `key` on each side.
pub(crate) fn child_values<'a>(pair: ValuePair<'a>, key: &str) -> ValuePair<'a> {
    pair.map(|value| value?.get(key))
}

impl<'a> ValuePosition<'a> {
    pub(crate) fn top(pair: &'a ContractPair<'a>) -> Self {
        let mut top = Self::new(pair, Vec::new(), [None, None]);
        let [old, new] = top.merged_empty_map().kept();
        (top.has_same_default, top.has_no_default) = (old == new, false);
        top
    }

    fn new(pair: &'a ContractPair<'a>, path: Vec<Option<String>>, [old, new]: ValuePair) -> Self {
        Self {
            pair,
            path,
            has_same_default: old == new,
            has_no_default: old.is_none() && new.is_none(),
            merged_empty_map: OnceCell::new(),
            merged_null: OnceCell::new(),
            children: RefCell::default(),
        }
    }

    pub(crate) fn depth(&self) -> usize {
        self.path.len()
    }

    /// Returns the position of the child `key`, or of the array items if `key` is `None`.
    pub(crate) fn child(&self, key: Option<&str>) -> Rc<Self> {
        let mut children = self.children.borrow_mut();
        let position = children
            .entry(key.map(str::to_owned))
            .or_insert_with_key(|step| {
                let defaults = key.map_or([None, None], |key| self.defaults(key));
                let path = self.path.iter().chain([step]).cloned().collect();
                Rc::new(Self::new(self.pair, path, defaults))
            });
        position.clone()
    }

    /// Returns the result of supplying an empty map here, which holds the defaults of the children.
    pub(crate) fn merged_empty_map(&self) -> &MergedValues {
        self.merged_empty_map.get_or_init(|| self.merge(&json!({})))
    }

    /// Returns the result of supplying null here.
    pub(crate) fn merged_null(&self) -> &MergedValues {
        self.merged_null.get_or_init(|| self.merge(&Value::Null))
    }

    pub(crate) fn defaults(&self, key: &str) -> ValuePair<'_> {
        child_values(self.merged_empty_map().kept(), key)
    }

    pub(crate) fn default_keys(&self) -> impl Iterator<Item = &String> {
        let maps = self
            .merged_empty_map()
            .kept()
            .into_iter()
            .flatten()
            .filter_map(Value::as_object);
        maps.flat_map(|map| map.keys())
    }

    /// Returns the result of supplying `given` here and merging it with each side's defaults.
    pub(crate) fn merge(&self, given: &Value) -> MergedValues {
        let mut whole = (self.path.iter().rev()).fold(given.clone(), |inner, step| match step {
            Some(key) => json!({key: inner}),
            None => json!([inner]),
        });
        fill_missing_keys(&mut whole, &self.pair.enabling_values);
        let kept = self.pair.contracts.map(|contract| {
            let mut merged = contract.merge_defaults(&whole);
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
        MergedValues { kept, dropped }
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
