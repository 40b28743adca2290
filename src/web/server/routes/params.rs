//! The path and query parameters that several routes share, as described in the OpenAPI document.

use charthouse_core::Kind;
use utoipa::IntoParams;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct TypePath {
    #[param(example = "redis")]
    name: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct VersionPath {
    #[param(example = "redis")]
    name: String,
    /// An exact version, written in any accepted form.
    #[param(example = "1.0.2")]
    version: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct Paging {
    kind: Option<Kind>,
    keyword: Option<String>,
    offset: Option<u32>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct VersionPaging {
    offset: Option<u32>,
    #[param(minimum = 1, maximum = 10_000, default = 10_000)]
    limit: Option<u32>,
}
