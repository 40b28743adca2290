//! Finds out what a value does to a chart's output, by rendering with and without it.

mod alone;
mod baseline;
mod effect;
mod replacements;
mod words;

pub(crate) use alone::{any_effect_alone, effect_alone};
pub(crate) use baseline::Baseline;
pub(crate) use effect::Effect;
pub(crate) use replacements::Replacements;
