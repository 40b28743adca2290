//! The queries on a snapshot, and their response types. The server sends the responses as JSON and
//! the commands print them, so the two always agree. Their fields are a stable interface.

mod bundle;
mod catalog;
mod diff;
mod lookup;
mod models;
mod paging;
mod problem;
mod queries;
mod query_string;
mod resolution;
mod status;
mod validation;

pub(crate) use catalog::*;
pub(crate) use lookup::{Api, Archive, ArchiveLinks};
pub(crate) use models::*;
pub(crate) use paging::PageRange;
pub(crate) use problem::{Problem, ProblemClass, ProblemCode};
pub(crate) use queries::*;
pub(crate) use query_string::{Query, encode_query};
pub(crate) use resolution::*;
pub(crate) use status::*;
