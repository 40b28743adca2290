//! The conditions that an identity puts on a token's claims.

use std::{borrow::Cow, collections::BTreeMap};

use serde::Deserialize;
use serde_json::Value;

/// A condition for each of some claims. All of them must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub(super) struct Conditions(BTreeMap<String, Condition>);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
enum Condition {
    /// The claim is one of these values, or is an array that has one of them.
    OneOf(Vec<String>),
    /// The claim is an object.
    Nested(Conditions),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a claim has no usable value; give it a string, a whole number, true or false, a list of those, or a map of nested claims"
)]
struct UnusableValue;

impl TryFrom<Value> for Condition {
    type Error = UnusableValue;

    fn try_from(value: Value) -> Result<Self, UnusableValue> {
        match value {
            Value::Object(claims) if !claims.is_empty() => (claims.into_iter())
                .map(|(name, value)| Ok((name, value.try_into()?)))
                .collect::<Result<_, _>>()
                .map(|nested| Self::Nested(Conditions(nested))),
            value => (items(&value).iter())
                .map(|item| text(item).map(Cow::into_owned))
                .collect::<Option<Vec<_>>>()
                .filter(|allowed| !allowed.is_empty())
                .map(Self::OneOf)
                .ok_or(UnusableValue),
        }
    }
}

/// Returns the items of an array, or else the value by itself.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Values are compared as text, because issuers write numbers and booleans as strings, as in
/// `"repository_id": "42"`, and people leave out the quotes in YAML.
fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        Value::Number(number) if !number.is_f64() => Some(number.to_string().into()),
        _ => None,
    }
}

impl Conditions {
    /// Returns whether a condition says more than the issuer and the audience do.
    pub(super) fn restricts_callers(&self) -> bool {
        (self.0.keys()).any(|name| name != "iss" && name != "aud")
    }

    /// Returns the name of the first claim that is missing or has another value.
    pub(super) fn first_unmet(&self, claims: &Value) -> Option<String> {
        self.0.iter().find_map(|(name, condition)| match condition {
            Condition::Nested(nested) => {
                (nested.first_unmet(&claims[name])).map(|inner| format!("{name}/{inner}"))
            }
            Condition::OneOf(allowed) => {
                let mut given = items(&claims[name]).iter().filter_map(text);
                let is_met = given.any(|value| allowed.iter().any(|allowed| *allowed == value));
                (!is_met).then(|| name.clone())
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_condition_must_hold() {
        let claims = json!({
            "id": "42", "run": 7, "protected": "true", "groups": ["dev", "ops"], "none": null,
            "kubernetes.io": {"namespace": "shop", "serviceaccount": {"name": "flux"}},
        });
        #[rustfmt::skip]
        let cases = [
            (json!({"id": 42, "run": "7", "protected": true}), None),
            (json!({"id": ["41", "42"], "groups": "ops"}), None),
            (json!({"groups": ["admin", "dev"]}), None),
            (json!({"kubernetes.io": {"serviceaccount": {"name": "flux"}}}), None),
            (json!({"id": "4"}), Some("id")),
            (json!({"id": "4*"}), Some("id")),
            (json!({"id": "42", "run": 8}), Some("run")),
            (json!({"groups": "Ops"}), Some("groups")),
            (json!({"missing": ""}), Some("missing")),
            (json!({"none": "null"}), Some("none")),
            (json!({"id": {"inner": "42"}}), Some("id/inner")),
            (json!({"kubernetes.io": "shop"}), Some("kubernetes.io")),
            (json!({"kubernetes.io": {"namespace": "bank"}}), Some("kubernetes.io/namespace")),
        ];
        for (written, unmet) in cases {
            let conditions = Conditions::deserialize(&written).unwrap();
            assert_eq!(
                conditions.first_unmet(&claims).as_deref(),
                unmet,
                "{written}"
            );
        }
    }

    #[test]
    fn a_condition_that_would_always_or_never_hold_is_refused() {
        for value in [
            json!(null),
            json!([]),
            json!({}),
            json!({"inner": {}}),
            json!([["a"]]),
            json!(1.1),
        ] {
            assert!(Condition::try_from(value.clone()).is_err(), "{value}");
        }
    }
}
