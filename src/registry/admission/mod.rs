//! Decides whether a version can be published, and pins and embeds its dependencies.

mod admit;
mod error;
mod lazy_registry;
mod pin;
mod subcharts;
mod validator;
mod working;

pub(crate) use admit::{AdmissionResult, distinct_dependencies};
pub(crate) use lazy_registry::LazyRegistry;
pub(crate) use pin::{VendorNeed, vendor_need};
pub(crate) use subcharts::WorkspaceSource;
pub(crate) use validator::Validator;
