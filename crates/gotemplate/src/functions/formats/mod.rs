//! Reading and writing YAML, JSON and TOML.

mod json;
mod output;
mod read;
mod toml;
mod write;
mod yaml;

pub(super) use output::base64;
pub(super) use write::{to_yaml, yaml_document};

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[read::FUNCTIONS, write::FUNCTIONS];
