//! Changed defaults, and what they tell about parameters that no schema decides.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{
    Change, ChangeRule, Impact,
    compare::{Reading, is_within},
};
use crate::{
    domain::shorten,
    model::{Contract, Model, Parameter, Role, is_blank, path_below},
    package::Surface,
    syntax::document,
};

/// The defaults that differ among the parameters that both models have.
pub(super) fn of_models(was: &Model, is: &Model) -> Vec<Change> {
    let key = |it: &'_ Parameter| (it.path.clone(), it.alternative.clone());
    let before: HashMap<_, _> = was.parameters.iter().map(|it| (key(it), it)).collect();
    let written = |it: &Parameter| {
        it.default
            .as_ref()
            .map(Value::to_string)
            .or_else(|| it.default_expression.clone())
    };
    let mut changes: Vec<Change> = Vec::new();
    for now in &is.parameters {
        let Some(then) = before.get(&key(now)) else {
            continue;
        };
        let is_same = then.default == now.default
            && (now.default.is_some() || then.default_expression == now.default_expression);
        if !is_same
            && !changes
                .last()
                .is_some_and(|last| is_within(&now.path, &last.path))
        {
            changes.push(changed(&now.path, written(then), written(now)));
        }
    }
    changes
}

fn changed(path: &str, was: Option<String>, is: Option<String>) -> Change {
    let message = match [was, is].map(|it| it.map(|text| shorten(&text, 60))) {
        [Some(was), Some(is)] => format!("now defaults to {is}, and not to {was}"),
        [Some(was), None] => format!("no longer defaults to {was}"),
        [None, is] => format!("now defaults to {}", is.unwrap_or_default()),
    };
    Change::new(ChangeRule::DefaultChanged, path, Impact::Fix, message)
}

/// Adds what the two documents of defaults show to `changes`, which are those of the schemas.
pub(super) fn of_values(
    old: &Reading<'_>,
    new: &Reading<'_>,
    contract: Option<&dyn Contract>,
    changes: &mut Vec<Change>,
) {
    // A schema that stops naming a key that the templates still read has broken nothing.
    changes.retain(|it| {
        let keys = || {
            it.path
                .replace("[]", ".*")
                .split('.')
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        it.rule != ChangeRule::ParameterRemoved
            || it.witness.is_some()
            || !new.surface.is_read(&keys())
    });
    let own = old.models.iter().filter(|it| it.role == Role::Parameters);
    let walk = Walk {
        old: &old.surface,
        new: &new.surface,
        known: own
            .flat_map(|it| &it.parameters)
            .map(|it| it.path.as_str())
            .collect(),
        contract,
        decided: changes,
    };
    let [was, is] = [old, new].map(|it| it.surface.defaults.as_ref().and_then(Value::as_object));
    let found = walk.keys(&mut Vec::new(), was, is);
    // A schema that only stops naming a key says less than templates that stop reading it.
    let unread = || {
        found
            .iter()
            .filter(|it| it.rule == ChangeRule::ParameterUnread)
    };
    changes.retain(|it| {
        it.witness.is_some() || !unread().any(|above| is_within(&it.path, &above.path))
    });
    changes.extend(found);
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    List,
    Map,
}

impl Shape {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::Array(_) => Some(Self::List),
            Value::Object(_) => Some(Self::Map),
            _ => Some(Self::Scalar),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Scalar => "a scalar",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

struct Walk<'a> {
    old: &'a Surface,
    new: &'a Surface,
    /// The paths of the old version's parameters, with or without a default.
    known: HashSet<&'a str>,
    /// The new version's.
    contract: Option<&'a dyn Contract>,
    /// What the schemas have shown.
    decided: &'a [Change],
}

type Table<'a> = Option<&'a Map<String, Value>>;

fn pointer(keys: &[String]) -> String {
    keys.iter()
        .fold(String::new(), |pointer, key| document::push(&pointer, key))
}

impl Walk<'_> {
    fn keys(&self, keys: &mut Vec<String>, was: Table<'_>, is: Table<'_>) -> Vec<Change> {
        let added = is
            .into_iter()
            .flat_map(Map::keys)
            .filter(|key| !was.is_some_and(|was| was.contains_key(*key)));
        let mut changes = Vec::new();
        for key in was.into_iter().flat_map(Map::keys).chain(added) {
            keys.push(key.clone());
            changes.extend(self.value(
                keys,
                was.and_then(|it| it.get(key)),
                is.and_then(|it| it.get(key)),
            ));
            keys.pop();
        }
        changes
    }

    fn value(
        &self,
        keys: &mut Vec<String>,
        was: Option<&Value>,
        is: Option<&Value>,
    ) -> Vec<Change> {
        if was == is {
            return Vec::new();
        }
        let path = (keys.iter()).fold(String::new(), |above, key| path_below(&above, key));
        let is_decided = |wanted: &dyn Fn(&Change) -> bool| {
            self.decided.iter().any(|it| it.path == path && wanted(it))
        };
        let is_retyped_or_refused = is_decided(&|it| {
            it.impact == Impact::Breaking
                && matches!(
                    it.rule,
                    ChangeRule::ParameterRemoved | ChangeRule::TypeChanged
                )
        });
        let shapes = was
            .and_then(Shape::of)
            .zip(is.and_then(Shape::of))
            .filter(|(was, is)| was != is);
        match (was, is, shapes) {
            (_, None, _) | (_, _, Some(_))
                if is_retyped_or_refused && is_decided(&|it| it.witness.is_some()) =>
            {
                return Vec::new();
            }
            (None, _, _) if is_decided(&|it| it.rule == ChangeRule::ParameterAdded) => {
                return Vec::new();
            }
            (_, None, _) if self.old.is_read(keys) && !self.new.is_read(keys) => {
                let message =
                    "is gone from the defaults, and no template reads it any more".to_owned();
                return vec![
                    Change::new(
                        ChangeRule::ParameterUnread,
                        &path,
                        Impact::Breaking,
                        message,
                    )
                    .likely(),
                ];
            }
            (None, _, _) if !self.old.is_read(keys) && !self.known.contains(path.as_str()) => {
                let message = "is new".to_owned();
                return vec![Change::new(
                    ChangeRule::ParameterAdded,
                    &path,
                    Impact::Feature,
                    message,
                )];
            }
            (Some(old), Some(new), Some((from, to))) if self.is_reshaped(keys, old, new) => {
                let message = format!("was {} by default, and is now {}", from.noun(), to.noun());
                return vec![
                    Change::new(ChangeRule::TypeChanged, &path, Impact::Breaking, message).likely(),
                ];
            }
            (_, None, _) if is_retyped_or_refused => return Vec::new(),
            _ => {}
        }
        let [before, after] = [was, is].map(|it| it.and_then(Value::as_object));
        let whole = || changed(&path, was.map(Value::to_string), is.map(Value::to_string));
        if shapes.is_some() || [before, after].into_iter().flatten().all(Map::is_empty) {
            return vec![whole()];
        }
        let mut below = self.keys(keys, before, after);
        // Changes of the keys of one map are one change. Those in maps further down stay apart.
        let is_own = |it: &Change| {
            it.rule == ChangeRule::DefaultChanged && !it.path[path.len() + 1..].contains(['.', '['])
        };
        let names: Vec<&str> = below
            .iter()
            .filter(|it| is_own(it))
            .map(|it| &it.path[path.len() + 1..])
            .collect();
        if names.len() > 1 {
            let message = format!("has other defaults for {}", shorten(&names.join(", "), 120));
            below.retain(|it| !is_own(it));
            below.push(Change::new(
                ChangeRule::DefaultChanged,
                &path,
                Impact::Fix,
                message,
            ));
        }
        below
    }

    /// Whether values of the old default's shape are likely to stop working.
    fn is_reshaped(&self, keys: &[String], was: &Value, is: &Value) -> bool {
        // Such as `tolerations: {}` put right: the templates take what they took before.
        let is_read_alike = self.old.reads_of(keys).eq(self.new.reads_of(keys));
        if !self.old.is_read(keys) || (is_blank(was) && is_blank(is) && is_read_alike) {
            return false;
        }
        // A schema that refuses some shape here, and not the old one, has decided.
        let at = pointer(keys);
        let refuses = |value: &Value| {
            let given = keys
                .iter()
                .rev()
                .fold(value.clone(), |inner, key| json!({key: inner}));
            self.contract
                .is_some_and(|it| it.rejections(&given).iter().any(|it| it.pointer == at))
        };
        refuses(was)
            || ![json!(0.5), json!("x"), json!([]), json!({})]
                .iter()
                .any(refuses)
    }
}
