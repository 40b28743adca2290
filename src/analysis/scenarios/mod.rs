//! Chooses the values that a chart is tried with.

mod explore;
mod minimize;
mod required;
mod samples;
mod switches;

pub(crate) use explore::{Exploration, Scenario, ScenarioSource, WrittenScenario};
pub(crate) use minimize::minimize;
pub(crate) use required::{Completed, blames, complete};
pub(crate) use samples::{SAMPLE_WORD, other_values, samples};
pub(crate) use switches::is_switch;
