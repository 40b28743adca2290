//! The methods of `.Values`.

use crate::call::Function;

pub(super) const METHODS: &[Function] = &[];
