//! Tries one value by itself, for a value whose effect the user's other values hide.

use serde_json::Value;

use super::effect::Effect;
use crate::analysis::{
    install::{Budget, Installation, Simulator, ValuePath, Variant},
    scenarios::{complete, other_values},
};

/// Returns the effect of `value` at `path`, with the parts around it on and otherwise only the
/// defaults. `other` is the value to compare with, in place of the default.
pub(crate) fn effect_alone(
    (chart, similar): (&Simulator<'_>, &Installation),
    path: &ValuePath,
    value: &Value,
    other: Option<&Value>,
    budget: &Budget,
) -> Option<Effect> {
    let variant = Variant {
        apis: Some(&chart.hints.optional_apis),
        ..Variant::default()
    };
    let mut values = chart.with_parts_on(path, &Value::Object(Default::default()));
    if let Some(other) = other {
        values = path.with(&values, other.clone());
    }
    let before = complete(chart, values, variant, Some(similar), budget);
    let installation = before.outcome.ok()?;
    let after = chart.install(
        &path.with(&before.values, value.clone()),
        variant,
        Some(&installation),
        budget,
    );
    Some(Effect::between(&installation, &after.ok()?)).filter(|effect| !effect.is_empty())
}

/// Works like [`effect_alone`], and finds a value to compare with if `value` is the default.
pub(crate) fn any_effect_alone(
    side: (&Simulator<'_>, &Installation),
    path: &ValuePath,
    value: &Value,
    budget: &Budget,
) -> Option<(Option<Value>, Effect)> {
    let others = other_values(side.0, path, value)
        .into_iter()
        .take(2)
        .map(Some);
    [None].into_iter().chain(others).find_map(|other| {
        let effect = effect_alone(side, path, value, other.as_ref(), budget)?;
        Some((other, effect))
    })
}
