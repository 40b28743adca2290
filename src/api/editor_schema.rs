//! The query for the schema that an editor uses on a file of values.

use serde_json::Value;

use super::{Api, Problem, ProblemCode, SchemaQuery};
use crate::{
    analysis::values::ValidationTarget, package::ResolvedPackage,
    registry::snapshot::SnapshotVersion,
};

impl<'a> Api<'a> {
    pub(crate) fn editor_schema(
        self,
        entry: SnapshotVersion<'a>,
        query: &SchemaQuery,
    ) -> Result<Value, Problem> {
        let record = entry.record;
        let package = ResolvedPackage {
            id: record.id.clone(),
            kind: self.require_files(entry)?.kind(),
            metadata: record.metadata.clone(),
            files: self.files(entry)?,
            dependencies: record.dependencies.clone(),
            embeds: Default::default(),
            path: None,
        };
        ValidationTarget::new(&package, query.model.as_deref())
            .map(|target| target.editor_schema())
            .map_err(|unknown| Problem::new(ProblemCode::ModelNotFound, unknown))
    }
}
