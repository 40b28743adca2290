//! Arithmetic and conversions.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];
