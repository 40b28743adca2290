//! Chooses the values that a chart is tried with.

mod blanks;
mod explore;
mod minimize;
mod required;
mod samples;
mod switches;

pub(crate) use blanks::{blank_values, with_blanks_filled};
pub(crate) use explore::{Exploration, Scenario, ScenarioSource, WrittenScenario};
pub(crate) use minimize::minimize;
pub(crate) use required::{Completed, blames, complete};
pub(crate) use samples::{SAMPLE_WORD, is_switch, other_values, samples};
