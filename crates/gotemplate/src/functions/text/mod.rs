//! Functions on strings, regular expressions, paths and URLs.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];
