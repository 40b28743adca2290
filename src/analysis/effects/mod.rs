//! Finds out what a value does to a chart's output, by rendering with and without it.

mod baseline;
mod effect;
mod replacements;

pub(crate) use baseline::Baseline;
pub(crate) use effect::Effect;
pub(crate) use replacements::Replacements;
