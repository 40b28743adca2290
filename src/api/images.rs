//! The query that lists a version's container images.

use super::{Api, Problem, ProblemCode};
use crate::{
    analysis::{
        images::{self, ImageList},
        install::{Budget, Cluster, Threads},
    },
    registry::snapshot::SnapshotVersion,
};

impl<'a> Api<'a> {
    /// Lists the images for the YAML or JSON `values`, or without them those of every part.
    pub(crate) fn images(
        self,
        entry: SnapshotVersion<'a>,
        values: Option<&[u8]>,
        cluster: &Cluster,
    ) -> Result<ImageList, Problem> {
        let (package, budget) = (self.package(entry)?, Budget::new(Threads::One));
        let Some(values) = values else {
            return Ok(images::of_version(&package, cluster, &budget));
        };
        images::for_values(
            &package,
            &Self::read_values(&package, values)?,
            cluster,
            &budget,
        )
        .map_err(|error| Problem::new(ProblemCode::InvalidRequest, error))
    }
}
