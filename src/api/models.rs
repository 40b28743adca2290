//! The query that lists a version's models.

use charthouse_core::{shorten, suggest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, PageRange, Problem, ProblemCode};
use crate::{package::model::Model, registry::snapshot::SnapshotVersion};

/// Selects which of a version's models to list.
#[derive(Clone, Debug)]
pub(crate) struct ModelFilter {
    /// A model's id or name. Several models may have the same name.
    pub(crate) model: Option<String>,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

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
        filter: &ModelFilter,
    ) -> Result<ModelList, Problem> {
        let models = self
            .snapshot
            .models(&entry.parent_type.name, self.require_archive(entry)?)?;
        let selected: Vec<_> = match &filter.model {
            None => models.iter().collect(),
            Some(wanted) => match models.iter().find(|model| model.id == *wanted) {
                Some(model) => vec![model],
                None => models
                    .iter()
                    .filter(|model| model.name == *wanted)
                    .collect(),
            },
        };
        if let Some(wanted) = filter.model.as_ref().filter(|_| selected.is_empty()) {
            let wanted = shorten(wanted, 200);
            let known = models.iter().flat_map(|model| [&*model.id, &*model.name]);
            let hint = suggest::nearest(&wanted, known)
                .map(|nearest| format!("; did you mean {nearest}?"))
                .unwrap_or_default();
            let detail = format!("{} has no model {wanted}{hint}", entry.record.id);
            return Err(Problem::new(ProblemCode::ModelNotFound, detail));
        }
        let ModelFilter { offset, limit, .. } = *filter;
        let page = PageRange { offset, limit }.paginate(selected, Model::clone);
        Ok(ModelList {
            total: page.total,
            models: page.items,
            next_offset: page.next_offset,
        })
    }
}
