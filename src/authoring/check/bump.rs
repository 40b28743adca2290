//! Validates a new version's number against what changed since the previous release.

use std::{cell::LazyCell, collections::BTreeMap};

use charthouse_core::{Finding, Position, Rule, Version, VersionId};

use crate::{
    analysis::{
        diff::{self, Bump, Change, Diff, Severity},
        faults,
    },
    package::model::{Model, SourceLocation},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// The maximum number of findings for one rule on one version. `charthouse diff` lists the rest.
const MAX_FINDINGS: usize = 10;

/// Whether a version's number suits its changes, according to the findings that are reported.
pub(crate) enum BumpAssessment {
    /// The number is high enough for the most severe change, if there is any change.
    Sufficient(Option<Severity>),
    /// The version is a prerelease, which may change anything.
    Prerelease(Option<Severity>),
    /// The number has findings, but all of their rules are waived or switched off.
    Waived(Option<Severity>),
    /// A proven break requires this number.
    Breaking(Version),
    /// The changes require `if_breaking` if they do break users. If they don't, new features may
    /// still require the number in `otherwise`.
    PossiblyBreaking {
        if_breaking: Version,
        otherwise: Option<Version>,
    },
    /// New features in a patch version require this number.
    FeatureInPatch(Version),
}

/// The comparison of a version with the previous release.
pub(super) struct BumpReview {
    pub(super) diff: Diff,
    /// The number that each violated rule asks for.
    suggestions: BTreeMap<Rule, Version>,
}

/// The rule that a change of each severity may violate.
const RULES: [(Severity, Rule); 4] = [
    (Severity::Breaking, Rule::BumpTooSmall),
    (Severity::Likely, Rule::BreakLikely),
    (Severity::Unknown, Rule::BreakUnknown),
    (Severity::Feature, Rule::FeatureInPatch),
];

fn is_reported(rule: Rule, id: &VersionId, findings: &[Finding]) -> bool {
    findings.iter().any(|finding| {
        finding.rule == rule
            && finding.name.as_ref() == Some(&id.name)
            && finding.version.as_ref() == Some(&id.version)
    })
}

impl BumpReview {
    /// Returns the severities of the changes that `findings` describe.
    pub(super) fn reported(&self, id: &VersionId, findings: &[Finding]) -> Vec<Severity> {
        let reported = RULES.into_iter().filter(|(_, rule)| {
            self.suggestions.contains_key(rule) && is_reported(*rule, id, findings)
        });
        reported.map(|(severity, _)| severity).collect()
    }

    /// Summarizes the number of `id`. `findings` are the report's findings after levels and waivers
    /// were applied, so the summary can't contradict them.
    pub(super) fn assess(&self, id: &VersionId, findings: &[Finding]) -> BumpAssessment {
        let suggested = |rule: Rule| {
            let version = self.suggestions.get(&rule)?;
            is_reported(rule, id, findings).then(|| version.clone())
        };
        let for_features = suggested(Rule::FeatureInPatch);
        let most_severe = self.diff.changes.first().map(Severity::of);
        if let Some(version) = suggested(Rule::BumpTooSmall) {
            BumpAssessment::Breaking(version)
        } else if let Some(if_breaking) =
            suggested(Rule::BreakLikely).or_else(|| suggested(Rule::BreakUnknown))
        {
            BumpAssessment::PossiblyBreaking {
                if_breaking,
                otherwise: for_features,
            }
        } else if let Some(version) = for_features {
            BumpAssessment::FeatureInPatch(version)
        } else if !self.suggestions.is_empty() {
            BumpAssessment::Waived(most_severe)
        } else if id.version.is_prerelease() {
            BumpAssessment::Prerelease(most_severe)
        } else {
            BumpAssessment::Sufficient(most_severe)
        }
    }
}

/// Compares `committed` with the previous release, and reports the changes that its number does not
/// allow. Returns `None` if there is no previous release, or if either version is withheld.
///
/// `rendered` is the comparison, if the two have been rendered. If `has_faults`, other findings say
/// why the version fails, and those faults are not changes that ask for a higher number.
pub(super) fn review(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    rendered: Option<Diff>,
    has_faults: bool,
) -> Option<(BumpReview, Vec<Finding>)> {
    let previous = registry.predecessor(&committed.id)?;
    let (old_admission, new_admission) = (
        registry.admission_result(previous),
        registry.admission_result(committed),
    );
    let new = new_admission.contents.as_ref()?;
    let old = old_admission.contents.as_ref()?;
    let mut diff = rendered.unwrap_or_else(|| diff::compare_interfaces(old, new));
    if has_faults {
        diff.changes.retain(|change| !change.is_fault);
        diff = Diff::new(diff.changes, diff.scenarios);
    }
    let (from, to) = (&previous.id.version, &committed.id.version);
    let mut suggestions = BTreeMap::new();
    if to.is_prerelease() || to.may_break(from) {
        return Some((BumpReview { diff, suggestions }, Vec::new()));
    }
    let history = &registry.timeline.types[&committed.id.name];
    let next = |bump| (history.next_version(from, bump)).unwrap_or_else(|| from.clone());
    let next_minor = next(Bump::Minor);
    let next_breaking = next(if from.major() == 0 {
        Bump::Minor
    } else {
        Bump::Major
    });
    let is_patch = from.major() > 0 && to.minor() == from.minor();
    let rule_of = |change: &Change| {
        let (_, rule) = RULES
            .into_iter()
            .find(|(severity, _)| *severity == Severity::of(change))?;
        (is_patch || rule != Rule::FeatureInPatch).then_some(rule)
    };
    let may_break =
        (diff.changes.iter().filter_map(rule_of)).any(|rule| rule != Rule::FeatureInPatch);
    let models = LazyCell::new(|| new.models());
    let mut findings = Vec::new();
    let groups = diff::group_changes(&diff.changes);
    for groups in groups.chunk_by(|a, b| a.severity() == b.severity()) {
        let Some(rule) = rule_of(groups[0].first) else {
            continue;
        };
        let suggested: &Version = match rule {
            Rule::FeatureInPatch => &next_minor,
            _ => &next_breaking,
        };
        suggestions.insert(rule, suggested.clone());
        let verb = match rule {
            Rule::BumpTooSmall => "breaks users of",
            Rule::BreakLikely => "is likely to break users of",
            Rule::BreakUnknown => "may break users of",
            _ => "is a patch version, but adds to",
        };
        let help = match rule {
            Rule::BumpTooSmall => format!("number it {suggested}, or undo the change"),
            // Another finding suggests a higher number, so say how the two numbers relate.
            Rule::FeatureInPatch if may_break => format!(
                "this addition alone requires {suggested}; {next_breaking} covers both it and any breaking change"
            ),
            Rule::FeatureInPatch => format!("number it {suggested}"),
            _ => format!("if it does, number it {suggested}; if not, waive this rule in type.yaml"),
        };
        for (index, group) in groups.iter().enumerate().take(MAX_FINDINGS) {
            let mut message = format!("{to} {verb} {from}");
            message.extend(group.example().map(|example| format!(" {example}")));
            message += &format!(": {}", group.summary());
            if index + 1 == MAX_FINDINGS && groups.len() > MAX_FINDINGS {
                message += &format!(
                    " (`charthouse diff` lists {} more)",
                    groups.len() - MAX_FINDINGS
                );
            }
            let help = if group.first.is_fault {
                "correct this; a higher number would not make it work"
            } else {
                &help
            };
            let mut finding = Finding::new(rule, "", message, help);
            if !group.first.chain.is_empty() {
                finding = faults::describe_place(finding, &group.first.chain, "");
            } else if let Some(source) = source_location(&models, group.first) {
                finding.path.clone_from(&source.path);
                finding = finding.at(Position {
                    line: source.line,
                    column: 1,
                });
            }
            findings.push(
                finding
                    .with_path_prefix(&committed.origin.folder)
                    .for_version(&committed.id),
            );
        }
    }
    Some((BumpReview { diff, suggestions }, findings))
}

/// Returns where the changed parameter is defined in the new version. Falls back to its nearest
/// parent parameter, and then to the model.
fn source_location<'a>(models: &'a [Model], change: &Change) -> Option<&'a SourceLocation> {
    let model = models
        .iter()
        .find(|model| Some(&model.id) == change.model.as_ref())?;
    let enclosing = model.parameters.iter().filter(|parameter| {
        parameter.source.is_some() && diff::is_within(&change.path, &parameter.path)
    });
    let nearest = enclosing
        .max_by_key(|parameter| parameter.path.len())
        .and_then(|parameter| parameter.source.as_ref());
    nearest
        .or(model.source.as_ref())
        .filter(|source| faults::is_own_file(&source.path))
}
