//! Functions on lists, maps and types.

mod copy;
mod defaults;
mod equality;
mod lists;
mod maps;
mod merge;
mod types;

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[
    copy::FUNCTIONS,
    defaults::FUNCTIONS,
    equality::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    merge::FUNCTIONS,
    types::FUNCTIONS,
];
