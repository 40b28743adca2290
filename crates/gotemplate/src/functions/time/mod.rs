//! Functions on times and durations.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];

pub(super) fn methods(_receiver: crate::value::Value<'_>) -> &'static [Function] {
    &[]
}
