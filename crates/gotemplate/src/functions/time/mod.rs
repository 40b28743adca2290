//! Functions on times and durations.

mod dates;
mod duration_syntax;
mod durations;
mod format;
mod layout;
mod parse;
mod time_methods;
mod zone;

use crate::{
    call::Function,
    value::{IntType, Value},
};

pub(super) const GROUPS: &[&[Function]] = &[dates::FUNCTIONS, durations::FUNCTIONS];

pub(super) fn methods(receiver: Value<'_>) -> &'static [Function] {
    match receiver {
        Value::Time(_) => time_methods::METHODS,
        Value::Int(_, IntType::Duration) => durations::METHODS,
        Value::Int(_, IntType::Month | IntType::Weekday) => time_methods::NAME_METHODS,
        _ => &[],
    }
}
