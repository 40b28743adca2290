//! The query that lists a version's models.

use charthouse_core::shorten;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, ModelsQuery, PageRange, Problem, ProblemCode, problem::did_you_mean};
use crate::{package::model::Model, registry::snapshot::SnapshotVersion};

/// A page of a version's models. The package's own parameters come first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelList {
    pub(crate) total: usize,
    pub(crate) models: Vec<Model>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

impl<'a> Api<'a> {
    pub(crate) fn models(
        self,
        entry: SnapshotVersion<'a>,
        query: &ModelsQuery,
    ) -> Result<ModelList, Problem> {
        let models = self
            .snapshot
            .models(&entry.parent_type.name, self.require_files(entry)?)?;
        let selected: Vec<_> = match &query.model {
            None => models.iter().collect(),
            Some(wanted) => find_models(&models, wanted),
        };
        if let Some(wanted) = query.model.as_ref().filter(|_| selected.is_empty()) {
            return Err(model_not_found(entry, &models, wanted));
        }
        let page = PageRange::new(query.offset, query.limit, 100).paginate(selected, Model::clone);
        Ok(ModelList {
            total: page.total,
            models: page.items,
            next_offset: page.next_offset,
        })
    }
}

/// Returns the error for a model that is not among `models`, which names the nearest one.
pub(crate) fn model_not_found(
    entry: SnapshotVersion<'_>,
    models: &[Model],
    wanted: &str,
) -> Problem {
    let wanted = shorten(wanted, 200);
    let hint = match find_models(models, &wanted)[..] {
        [named, ..] => format!("; did you mean {}?", shorten(&named.id, 200)),
        [] => did_you_mean(
            &wanted,
            models.iter().flat_map(|model| [&*model.id, &*model.name]),
        ),
    };
    let detail = format!("{} has no model {wanted}{hint}", entry.record.id);
    Problem::new(ProblemCode::ModelNotFound, detail)
}

/// Returns the model whose id is `wanted`, or else all the models with that name.
pub(crate) fn find_models<'a>(models: &'a [Model], wanted: &str) -> Vec<&'a Model> {
    match models.iter().find(|model| model.id == wanted) {
        Some(model) => vec![model],
        None => models.iter().filter(|model| model.name == wanted).collect(),
    }
}
