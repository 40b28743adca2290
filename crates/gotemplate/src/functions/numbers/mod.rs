//! Arithmetic and conversions.

mod decimal;
mod floats;
mod integers;
mod sequences;

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[
    decimal::FUNCTIONS,
    floats::FUNCTIONS,
    integers::FUNCTIONS,
    sequences::FUNCTIONS,
];
