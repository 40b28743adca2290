//! The few parameters that the overview shows for a version without a README.

use askama::Template;
use charthouse_core::shorten;

use super::{
    Site, Tab,
    prose::first_sentence,
    tree::{RowLayout, model_page},
};
use crate::{
    api::Problem,
    package::model::{PARAMETERS_MODEL_ID, Parameter, is_blank},
    registry::snapshot::SnapshotVersion,
};

const MAX_ROWS: usize = 12;
const MAX_CHARS: usize = 80;
/// The ends of the paths that most charts have, and that most users set.
const USUAL: [&str; 14] = [
    "replicaCount",
    "replicas",
    "image.repository",
    "image.tag",
    "service.type",
    "service.spec.type",
    "service.port",
    "ingress.enabled",
    "persistence.enabled",
    "persistence.size",
    "resources",
    "autoscaling.enabled",
    "rbac.create",
    "rbac.enabled",
];

#[derive(Template)]
#[template(path = "main_parameters.html")]
pub(super) struct MainParameters {
    rows: Vec<Row>,
    total: usize,
    all_link: String,
}

struct Row {
    path: String,
    link: String,
    is_required: bool,
    default: Option<String>,
    /// It is HTML.
    description: String,
}

impl MainParameters {
    /// Returns `None` if the version has no parameters.
    pub(super) fn of(site: Site<'_>, entry: SnapshotVersion<'_>) -> Result<Option<Self>, Problem> {
        let id = &entry.record.id;
        let models = (site.api.snapshot).models(&id.name, site.api.require_files(entry)?)?;
        let model = models.iter().find(|model| model.id == PARAMETERS_MODEL_ID);
        let Some(model) = model.filter(|model| !model.parameters.is_empty()) else {
            return Ok(None);
        };
        let ranked =
            (model.parameters.iter()).filter_map(|parameter| Some((rank(parameter)?, parameter)));
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_by_key(|(rank, _)| *rank);
        let layout = RowLayout::from_model(model);
        let row = |(_, parameter): (_, &Parameter)| Row {
            path: shorten(&parameter.path, MAX_CHARS),
            link: format!(
                "{}{}",
                site.root,
                layout.link(model_page(id, &model.id), &parameter.path)
            ),
            is_required: is_required(parameter),
            default: (parameter.default.as_ref())
                .filter(|default| !is_blank(default) && !default.is_object())
                .map(|default| shorten(&default.to_string(), MAX_CHARS)),
            description: first_sentence(&parameter.description),
        };
        Ok(Some(Self {
            rows: ranked.into_iter().take(MAX_ROWS).map(row).collect(),
            total: model.parameters.len(),
            all_link: site.tab_link(id, Tab::Parameters),
        }))
    }
}

fn is_required(parameter: &Parameter) -> bool {
    parameter.depth == 0
        && parameter.required
        && parameter
            .default
            .as_ref()
            .is_none_or(|default| default.is_null())
}

/// Returns a key that sorts the required parameters first, then the usual ones, and then the other
/// top-level ones. No other parameter is shown.
fn rank(parameter: &Parameter) -> Option<(usize, usize)> {
    let path = parameter.path.as_str();
    // A chart often keeps the settings of its main part under one key, such as `deployment`.
    let inner = path.split_once('.').map(|(_, inner)| inner);
    let position = |path: &str| USUAL.iter().position(|usual| *usual == path);
    let inner = inner
        .filter(|inner| *inner != "resources")
        .and_then(position);
    match (position(path), inner) {
        _ if parameter.deprecated.is_some() || path.contains("[]") => None,
        _ if is_required(parameter) => Some((0, 0)),
        (Some(position), _) => Some((1, position)),
        (None, Some(position)) => Some((2, position)),
        _ => (parameter.depth == 0).then_some((3, usize::from(parameter.description.is_empty()))),
    }
}
