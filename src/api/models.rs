//! The documented parameters of a version.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Code, Problem, Span};
use crate::{
    domain::{shorten, suggest},
    model::Model,
    snapshot::Entry,
};

/// Which models of a version are wanted.
#[derive(Clone, Debug)]
pub(crate) struct ModelFilter {
    /// An id, or a name, which several models may have.
    pub(crate) model: Option<String>,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

/// One page of a version's models, its own parameters first.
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
        entry: Entry<'a>,
        filter: &ModelFilter,
    ) -> Result<ModelList, Problem> {
        let all = self.snapshot.models(&entry.of.name, self.release(entry)?)?;
        let found: Vec<_> = match &filter.model {
            None => all.iter().collect(),
            Some(wanted) => match all.iter().find(|it| it.id == *wanted) {
                Some(model) => vec![model],
                None => all.iter().filter(|it| it.name == *wanted).collect(),
            },
        };
        if let Some(wanted) = filter.model.as_ref().filter(|_| found.is_empty()) {
            let wanted = shorten(wanted, 200);
            let known = all.iter().flat_map(|it| [&*it.id, &*it.name]);
            let hint = suggest::nearest(&wanted, known)
                .map(|nearest| format!("; did you mean {nearest}?"))
                .unwrap_or_default();
            let detail = format!("{} has no model {wanted}{hint}", entry.record.id);
            return Err(Problem::new(Code::ModelNotFound, detail));
        }
        let ModelFilter { offset, limit, .. } = *filter;
        let page = Span { offset, limit }.of(found, Model::clone);
        Ok(ModelList {
            total: page.total,
            models: page.items,
            next_offset: page.next_offset,
        })
    }
}
