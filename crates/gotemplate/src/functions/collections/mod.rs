//! Functions on lists, maps and types.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];
