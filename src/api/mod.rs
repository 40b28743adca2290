//! The queries on a snapshot, and their response types. The server sends the responses as JSON and
//! the commands print them, so the two always agree. Their fields are a stable interface.

mod bundle;
mod catalog;
mod diff;
mod lookup;
mod models;
mod paging;
mod problem;
mod resolution;
mod status;
mod validation;

pub(crate) use catalog::*;
pub(crate) use lookup::{Api, Archive, Links};
pub(crate) use models::*;
pub(crate) use paging::Span;
pub(crate) use problem::{Code, Problem};
pub(crate) use resolution::*;
pub(crate) use status::*;
