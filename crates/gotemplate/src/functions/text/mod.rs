//! Functions on strings, regular expressions, paths and URLs.

mod buffer;
mod case;
mod characters;
mod cutting;
mod escaping;
mod identifiers;
mod joining;
mod layout;
mod paths;
mod regex;
mod searching;
mod url;

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[
    case::FUNCTIONS,
    cutting::FUNCTIONS,
    escaping::FUNCTIONS,
    identifiers::FUNCTIONS,
    joining::FUNCTIONS,
    layout::FUNCTIONS,
    paths::FUNCTIONS,
    regex::FUNCTIONS,
    searching::FUNCTIONS,
    url::FUNCTIONS,
];
