//! The quality rules on an admitted version.

mod images;
mod references;

use super::Request;
use crate::{
    admission::{Survey, Verdict},
    domain::{Dependency, Finding},
    history::Landing,
    package::{self, Subject},
};

/// What the quality rules find in an admitted version, besides the findings of its verdict.
pub(super) fn findings(
    survey: &Survey<'_>,
    landing: &Landing,
    verdict: &Verdict,
    request: &Request,
) -> Vec<Finding> {
    let Some(contents) = &verdict.contents else {
        return Vec::new();
    };
    let format = package::format(contents.kind);
    let subject = Subject {
        name: &landing.id.name,
        files: &contents.files,
        metadata: &verdict.metadata,
        has_owners: !survey.timeline.types[&landing.id.name]
            .notes
            .owners
            .is_empty(),
    };
    let resolve = |dependency: &Dependency| {
        let target = references::target(survey, dependency)?.ok()?;
        Some((target.id.clone(), survey.folder(target).files))
    };
    let mut findings = format.review(subject);
    findings.extend(format.check_passed_values(subject, &survey.folder(landing).files, &resolve));
    findings.extend(references::findings(survey, landing, verdict));
    if request.online {
        findings.extend(images::findings(format.images(subject)));
    }
    let place = |finding: Finding| finding.within(&landing.origin.folder).about(&landing.id);
    findings.into_iter().map(place).collect()
}
