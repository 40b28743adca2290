//! The methods of `.Files`.

use crate::call::Function;

pub(super) const METHODS: &[Function] = &[];
