//! The quality rules that look beyond one version's own files.

use super::Request;
use crate::{
    admission::{Survey, Verdict},
    domain::Finding,
    history::Landing,
};

/// What the quality rules find in an admitted version, besides the findings of its verdict.
pub(super) fn findings(_: &Survey<'_>, _: &Landing, _: &Verdict, _: &Request) -> Vec<Finding> {
    Vec::new()
}
