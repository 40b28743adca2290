//! Compares the output that two versions render from the same values.

use anyhow::Result;
use charthouse_core::{Version, shorten};
use charthouse_syntax::patch;
use serde::Serialize;
use similar::{Change, ChangeTag, DiffTag};

use super::{Case, Runner, mask};
use crate::analysis::{
    diff::is_version_label,
    render::{Randomness, RenderError, Renderer},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    Same,
    /// Only labels that contain the version number differ.
    Relabelled,
    Changed,
    NewlyAccepted,
    NewlyRefused,
}

#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    pub(crate) effect: Effect,
    /// The hunks of a unified diff.
    pub(crate) diff: String,
    /// The hunks that remain without version labels and checksums.
    #[serde(skip)]
    pub(crate) hunks: Vec<Hunk>,
    /// The error message, if one of the two versions rejects the values.
    pub(crate) refusal: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Hunk {
    /// The template that wrote it, if the output says so.
    pub(crate) source: Option<String>,
    /// Its lines, each after a space, a plus or a minus.
    pub(crate) lines: Vec<String>,
}

/// Compares the output of `old` and `new` for `case`. Each comes with the version number that its
/// labels may contain. Returns `None` if both reject the values.
pub(crate) fn difference(
    (old, from): (&Renderer, &Version),
    (new, to): (&Renderer, &Version),
    case: &Case,
    runner: Runner<'_>,
) -> Result<Option<Difference>> {
    let rejected = |effect, error: RenderError| {
        let refusal = Some(shorten(error.to_string().trim(), 2_000));
        Ok(Some(Difference {
            effect,
            diff: String::new(),
            hunks: Vec::new(),
            refusal,
        }))
    };
    let (mut old_output, mut new_output) =
        match (runner.expand(old, case)?, runner.expand(new, case)?) {
            (Ok(old_output), Ok(new_output)) => (old_output.text, new_output.text),
            (Ok(_), Err(reason)) => return rejected(Effect::NewlyRefused, reason),
            (Err(reason), Ok(_)) => return rejected(Effect::NewlyAccepted, reason),
            (Err(_), Err(_)) => return Ok(None),
        };
    if old_output != new_output {
        let mut options = runner.options.clone();
        options.chart.randomness = Randomness::Placeholders(1);
        let options = &options;
        let runner = Runner { options, ..runner };
        for (version, output) in [(old, &mut old_output), (new, &mut new_output)] {
            if let Ok(rerun) = runner.expand(version, case)? {
                *output = mask::random_values(output, &rerun.text);
            }
        }
    }
    let [before, after] = [(&old_output, from), (&new_output, to)]
        .map(|(output, version)| without_version_labels(output, version));
    let effect = if old_output == new_output {
        Effect::Same
    } else if before == after {
        Effect::Relabelled
    } else {
        Effect::Changed
    };
    let diff = patch::diff_lines(&old_output, &new_output)
        .unified_diff()
        .to_string();
    Ok(Some(Difference {
        effect,
        diff,
        hunks: hunks(&before, &after),
        refusal: None,
    }))
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let diff = patch::diff_lines(old, new);
    let (mut source, mut read) = (None, 0);
    let hunks = diff.grouped_ops(1).into_iter().filter_map(|group| {
        let first_change = group
            .iter()
            .find(|op| op.tag() != DiffTag::Equal)?
            .new_range()
            .start;
        let mut sources = diff.new_slices()[read..first_change]
            .iter()
            .filter_map(|line| line.strip_prefix("# Source: "));
        (source, read) = (sources.next_back().or(source), first_change);
        let changes = Vec::from_iter(group.iter().flat_map(|op| diff.iter_changes(op)));
        // A checksum only repeats a change that is elsewhere.
        let matters = |change: &Change<&str>| {
            change.tag() != ChangeTag::Equal && !change.value().trim_start().starts_with("checksum")
        };
        changes.iter().any(matters).then(|| Hunk {
            source: source.map(|source| source.trim().to_owned()),
            lines: changes
                .iter()
                .map(|change| format!("{}{}", change.tag(), change.value().trim_end()))
                .collect(),
        })
    });
    hunks.collect()
}

/// Returns `output` with the version numbers removed from version labels. Image tags are not
/// labels, so they are kept.
fn without_version_labels(output: &str, version: &Version) -> String {
    const MASK: &str = "(version)";
    // A label can't contain a plus sign, so charts write an underscore.
    let numbers = [version.to_string(), version.to_string().replace('+', "_")];
    let lines = output.lines().map(|line| match line.split_once(": ") {
        Some((key, _)) if key.trim() == "app.kubernetes.io/version" => format!("{key}: {MASK}\n"),
        Some((key, _)) if is_version_label(key.trim()) => {
            line.replace(&numbers[0], MASK).replace(&numbers[1], MASK) + "\n"
        }
        _ => format!("{line}\n"),
    });
    lines.collect()
}
