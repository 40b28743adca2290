//! What a range in the box on the list of versions resolves to.

use charthouse_core::{Kind, Name, Range, Reference, selection::abbreviate_list};

use super::Site;
use crate::registry::snapshot::SnapshotVersion;

pub(super) struct ResolvedRange<'a> {
    pub(super) found: SnapshotVersion<'a>,
    pub(super) range: Range,
    /// The higher versions in the range that were skipped, each with its state. It may be empty.
    pub(super) skipped: String,
    /// What Helm takes the same text for, if that differs.
    pub(super) for_helm: Option<String>,
}

pub(super) fn resolve<'a>(
    site: Site<'a>,
    name: &Name,
    spec: &str,
) -> Result<ResolvedRange<'a>, String> {
    // In a reference, the text before a slash would be parsed as a registry.
    if spec.contains('/') {
        return Err("Enter only a version or a range, such as ^1.2".to_owned());
    }
    let reference = format!("{name}:{}", spec.trim()).parse::<Reference>();
    let reference = reference.map_err(|invalid| invalid.to_string())?;
    let found = (site.api.find_version(&reference)).map_err(|problem| problem.detail)?;
    let range = reference.spec.range();
    let is_chart = found.record.kind == Some(Kind::Helm);
    Ok(ResolvedRange {
        found,
        range: range.clone(),
        skipped: abbreviate_list(
            found
                .parent_type
                .skipped(range, Some(found.version()))
                .iter(),
        ),
        for_helm: helm_reading(spec.trim(), &reference).filter(|_| is_chart),
    })
}

/// Describes how Helm reads a bare number, unless that is how it was read in `reference`.
fn helm_reading(spec: &str, reference: &Reference) -> Option<String> {
    let exact = reference.as_exact()?;
    let (number, own) = (exact.spec.range().exact()?, reference.spec.range());
    let helm = spec.parse::<Range>().ok()?;
    let mut boundaries = own
        .boundary_versions()
        .into_iter()
        .chain(helm.boundary_versions());
    boundaries.find(|version| own.matches(version) != helm.matches(version))?;
    Some(match spec.contains('.') {
        true => format!("exactly {number}"),
        false => format!("any {}.x", number.major()),
    })
}
