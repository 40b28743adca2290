//! Reading and writing YAML, JSON and TOML.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];
