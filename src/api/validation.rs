//! The query that validates a user's values.

use super::{Api, Problem, ProblemCode};
use crate::{
    analysis::values::{Validation, ValidationTarget, ValuesInput},
    registry::snapshot::SnapshotVersion,
};

impl<'a> Api<'a> {
    /// Validates the YAML or JSON `values` against the version, or against one of its models.
    pub(crate) fn validate(
        self,
        entry: SnapshotVersion<'a>,
        model: Option<&str>,
        values: &[u8],
    ) -> Result<Validation, Problem> {
        let release = self.require_archive(entry)?;
        let files = self.snapshot.archives.files(release)?;
        let package = entry.record.resolved(release, files);
        let target = ValidationTarget::new(&package, model);
        let target = target.map_err(|unknown| Problem::new(ProblemCode::ModelNotFound, unknown))?;
        Ok(target.validate(&[ValuesInput::File("values", values)]).0)
    }
}
