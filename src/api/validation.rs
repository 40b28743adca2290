//! The query that validates a user's values, and what other queries on values share with it.

use serde_json::Value;

use super::{Api, Problem, ProblemCode};
use crate::{
    analysis::{
        install::{Cluster, Threads},
        values::{Trial, UserValues, Validation, ValidationTarget, ValuesInput},
    },
    package::ResolvedPackage,
    registry::snapshot::SnapshotVersion,
};

/// What findings call the body of a request.
const BODY_NAME: &str = "values";

fn target<'a>(
    package: &'a ResolvedPackage,
    model: Option<&'a str>,
) -> Result<ValidationTarget<'a>, Problem> {
    ValidationTarget::new(package, model)
        .map_err(|unknown| Problem::new(ProblemCode::ModelNotFound, unknown))
}

impl<'a> Api<'a> {
    /// Validates the YAML or JSON `values` against the version, or against one of its models.
    pub(crate) fn validate(
        self,
        entry: SnapshotVersion<'a>,
        model: Option<&str>,
        values: &[u8],
        cluster: &Cluster,
    ) -> Result<Validation, Problem> {
        let (package, inputs) = (self.package(entry)?, [ValuesInput::File(BODY_NAME, values)]);
        Ok(target(&package, model)?.validate(&inputs, cluster, Threads::One))
    }

    /// Works like [`Self::validate`], and also lists what a chart renders.
    pub(crate) fn try_values(
        self,
        entry: SnapshotVersion<'a>,
        model: Option<&str>,
        values: &[u8],
        cluster: &Cluster,
    ) -> Result<Trial, Problem> {
        let (package, inputs) = (self.package(entry)?, [ValuesInput::File(BODY_NAME, values)]);
        Ok(target(&package, model)?.trial(&inputs, cluster))
    }

    pub(crate) fn package(self, entry: SnapshotVersion<'a>) -> Result<ResolvedPackage, Problem> {
        let release = self.require_archive(entry)?;
        Ok(entry
            .record
            .resolved(release, self.snapshot.archives.files(release)?))
    }

    pub(super) fn read_values(package: &ResolvedPackage, values: &[u8]) -> Result<Value, Problem> {
        let read = UserValues::read(
            &[ValuesInput::File(BODY_NAME, values)],
            package.format().dialect(),
        );
        Ok(read
            .map_err(|finding| Problem::new(ProblemCode::InvalidRequest, finding))?
            .values)
    }
}
