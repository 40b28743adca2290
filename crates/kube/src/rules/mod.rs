//! The rules of the API server that no schema states.

mod metadata;
mod value;

use crate::apis::{Api, Scope};
use crate::node::Node;
use crate::report::Report;
use crate::syntax::Syntax;

pub(crate) fn check(report: &mut Report, object: Node, api: &Api) {
    let name = metadata::name_rule(api.kind, report.release);
    metadata::check_object(report, object, name, api.scope == Scope::Namespaced);
}

pub(crate) fn check_custom_metadata(report: &mut Report, object: Node, is_namespaced: bool) {
    metadata::check_object(report, object, (Syntax::Subdomain, 253), is_namespaced);
}
