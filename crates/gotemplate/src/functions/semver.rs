//! `semver` and `semverCompare`.

use crate::call::Function;

pub(super) const FUNCTIONS: &[Function] = &[];
pub(super) const METHODS: &[Function] = &[];
