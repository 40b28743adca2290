//! The parameters in a request's path. The structs also describe them in the OpenAPI document.

use std::str::FromStr;

use actix_web::HttpRequest;
use charthouse_core::{Name, ParseError, Version};
use percent_encoding::percent_decode_str;
use utoipa::IntoParams;

use crate::api::{Problem, ProblemCode};

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct TypePath {
    #[param(value_type = String, example = "redis")]
    pub(super) name: Name,
}

impl TypePath {
    pub(super) fn parse(request: &HttpRequest) -> Result<Self, Problem> {
        path_param(request, "name").map(|name| Self { name })
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct VersionPath {
    #[param(value_type = String, example = "redis")]
    pub(super) name: Name,
    /// An exact version, written in any accepted form.
    #[param(value_type = String, example = "1.0.2")]
    pub(super) version: Version,
}

impl VersionPath {
    pub(super) fn parse(request: &HttpRequest) -> Result<Self, Problem> {
        Ok(Self {
            name: path_param(request, "name")?,
            version: path_param(request, "version")?,
        })
    }
}

/// Returns a percent-decoded path parameter. A `+` is not turned into a space.
pub(super) fn path_param_text(request: &HttpRequest, key: &str) -> Result<String, Problem> {
    let decoded = percent_decode_str(request.match_info().query(key)).decode_utf8();
    decoded
        .map(String::from)
        .map_err(|_| Problem::new(ProblemCode::InvalidRequest, "the path is not valid UTF-8"))
}

/// Parses a path parameter.
pub(super) fn path_param<T: FromStr<Err = ParseError>>(
    request: &HttpRequest,
    key: &str,
) -> Result<T, Problem> {
    path_param_text(request, key)?
        .parse()
        .map_err(|invalid| Problem::new(ProblemCode::InvalidReference, invalid))
}
