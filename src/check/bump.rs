//! A version's number, against what changed since the release before it.

use std::{cell::LazyCell, iter::successors};

use crate::{
    admission::{Survey, Verdict},
    diff::{self, Bump, Change, Diff, Impact, Side},
    domain::{Finding, Position, Rule, Version, shorten},
    history::{Landing, TypeHistory},
    model::{Model, Place},
};

/// Findings of one rule on one version. `diff` lists the rest.
const MOST_FINDINGS: usize = 10;

/// What changed since the predecessor, and what that has against the number.
pub(super) fn judge(survey: &Survey<'_>, landing: &Landing) -> Option<(Diff, Vec<Finding>)> {
    let previous = survey.predecessor(&landing.id)?;
    let (was, is) = (survey.verdict(previous), survey.verdict(landing));
    let new = side(landing, &is)?;
    let diff = diff::compare(side(previous, &was)?, new);
    let (from, to) = (&previous.id.version, &landing.id.version);
    if to.is_prerelease() || to.may_break(from) {
        return Some((diff, Vec::new()));
    }
    let history = &survey.timeline.types[&landing.id.name];
    let breaking = LazyCell::new(|| match from.major() {
        0 => free(history, from, Bump::Minor),
        _ => free(history, from, Bump::Major),
    });
    let is_patch = from.major() > 0 && to.minor() == from.minor();
    let rule_of = |change: &Change| match change.impact {
        Impact::Breaking if change.bump() == Bump::Major => Some(Rule::BumpTooSmall),
        Impact::Breaking => Some(Rule::BreakLikely),
        Impact::Unknown => Some(Rule::BreakUnknown),
        Impact::Feature => is_patch.then_some(Rule::FeatureInPatch),
        Impact::Fix => None,
    };
    let models = LazyCell::new(|| new.models());
    let mut findings = Vec::new();
    for group in diff.changes.chunk_by(|a, b| rule_of(a) == rule_of(b)) {
        let Some(rule) = rule_of(&group[0]) else {
            continue;
        };
        let breaking = &*breaking;
        let (verb, help) = match rule {
            Rule::BumpTooSmall => (
                "breaks users of",
                format!("number it {breaking}, or undo the change"),
            ),
            Rule::BreakLikely => (
                "is likely to break users of",
                format!("if it does, number it {breaking}; if not, waive this rule in type.yaml"),
            ),
            Rule::BreakUnknown => (
                "may break users of",
                format!("if it does, number it {breaking}; if not, waive this rule in type.yaml"),
            ),
            _ => (
                "is a patch, but adds to",
                format!("number it {}", free(history, from, Bump::Minor)),
            ),
        };
        for (index, change) in group.iter().enumerate().take(MOST_FINDINGS) {
            let mut message = format!("{to} {verb} {from}: {}", change.summary());
            if let Some(witness) = &change.witness {
                message += &format!(
                    "; {from} accepts {}, and {to} does not",
                    shorten(&witness.to_string(), 400)
                );
            }
            if index + 1 == MOST_FINDINGS && group.len() > MOST_FINDINGS {
                message += &format!(
                    " (`charthouse diff` lists {} more)",
                    group.len() - MOST_FINDINGS
                );
            }
            let place = place(&models, change);
            let finding = Finding::new(rule, place.map_or("", |it| &it.path), message, &help);
            let at = place.map(|it| Position {
                line: it.line,
                column: 1,
            });
            findings.push(
                finding
                    .at(at)
                    .within(&landing.origin.folder)
                    .about(&landing.id),
            );
        }
    }
    Some((diff, findings))
}

fn side<'a>(landing: &'a Landing, verdict: &'a Verdict) -> Option<Side<'a>> {
    let contents = verdict.contents.as_ref()?;
    Some(Side {
        name: &landing.id.name,
        kind: contents.kind,
        metadata: &verdict.metadata,
        files: &contents.files,
        dependencies: &verdict.dependencies,
    })
}

/// The lowest unused number that is a new major or minor after `from`.
fn free(history: &TypeHistory, from: &Version, bump: Bump) -> Version {
    let next = |it: &Version| match bump {
        Bump::Major => Some(Version::new(it.major().checked_add(1)?, 0, 0)),
        _ => Some(Version::new(it.major(), it.minor().checked_add(1)?, 0)),
    };
    let is_free =
        |it: &Version| !history.landed.contains_key(it) && !history.removed.contains_key(it);
    successors(next(from), next)
        .find(is_free)
        .unwrap_or_else(|| from.clone())
}

/// The line of the changed parameter in the new version, or else of the nearest one above it.
fn place<'a>(models: &'a [Model], change: &Change) -> Option<&'a Place> {
    let model = models
        .iter()
        .find(|it| Some(&it.id) == change.model.as_ref())?;
    let around = model
        .parameters
        .iter()
        .filter(|it| it.source.is_some() && diff::is_within(&change.path, &it.path));
    let nearest = around
        .max_by_key(|it| it.path.len())
        .and_then(|it| it.source.as_ref());
    // An embedded file is not in the version's folder.
    nearest
        .or(model.source.as_ref())
        .filter(|it| !it.path.starts_with("charts/"))
}
