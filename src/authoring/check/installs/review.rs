//! What rendering one version found.

use charthouse_core::{Finding, Level, Version};

use crate::analysis::{diff::Diff, install::Coverage};

#[derive(Default)]
pub(in crate::authoring::check) struct InstallReview {
    pub(in crate::authoring::check) findings: Vec<Finding>,
    pub(in crate::authoring::check) coverage: Coverage,
    /// The comparison with the previous version, if rendering has a part in it.
    pub(in crate::authoring::check) diff: Option<Diff>,
}

/// Lowers a finding that `previous` has too, so that an old fault blocks nobody's next patch.
pub(super) fn mark_inherited(finding: &mut Finding, previous: &Version) {
    finding.level = finding.level.min(Level::Warning);
    finding.is_inherited = true;
    finding.message += &format!("; {previous} has this too");
}
