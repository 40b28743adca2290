//! The parameter model, which describes the parameters of every kind of package in one way. The
//! docs pages, search and `show` all read it.

mod build;
mod contract;
mod path;
mod review;
mod size;
mod types;
mod union;
mod value_docs;
mod view;

pub(crate) use build::{ParameterList, ParameterSources};
pub(crate) use contract::{Contract, underlay};
pub(crate) use path::path_below;
pub(crate) use size::weight;
pub(crate) use types::{Alternative, Link, Model, PARAMETERS, Parameter, Place, Role};
pub(crate) use value_docs::{SourceFile, ValueDocs, is_blank};
pub(crate) use view::type_of;
