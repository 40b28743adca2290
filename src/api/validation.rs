//! The query that validates a user's values.

use super::{Api, Code, Problem};
use crate::{
    snapshot::Entry,
    values::{Input, Target, Validation},
};

impl<'a> Api<'a> {
    /// Validates the YAML or JSON `values` against the version, or against one of its models.
    pub(crate) fn validate(
        self,
        entry: Entry<'a>,
        model: Option<&str>,
        values: &[u8],
    ) -> Result<Validation, Problem> {
        let release = self.release(entry)?;
        let files = self.snapshot.archives.files(release)?;
        let target = Target::new(release.kind, &entry.of.name, &files, model);
        let target = target.map_err(|unknown| Problem::new(Code::ModelNotFound, unknown))?;
        Ok(target.validate(&[Input::File("values", values)]).0)
    }
}
