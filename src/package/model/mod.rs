//! The parameter model, which describes the parameters of every kind of package in one way. The
//! docs pages, search and `show` all read it.

mod build;
mod notation;
mod review;
mod size;
mod types;
mod union;
mod value_docs;
mod view;

pub(crate) use build::{ParameterList, ParameterSources};
pub(crate) use notation::Notation;
pub(crate) use size::estimated_size;
pub(crate) use types::{
    Alternative, Link, Model, PARAMETERS_MODEL_ID, Parameter, Role, SourceLocation,
};
pub(crate) use value_docs::{SourceFile, ValueDocs, is_blank};
pub(crate) use view::json_type_of;
