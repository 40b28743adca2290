//! Compares the output that two versions render from the same values.

use anyhow::Result;
use charthouse_core::{Version, shorten};
use charthouse_syntax::patch;
use serde::Serialize;

use super::{Case, Runner, mask};
use crate::analysis::render::{Randomness, RenderError, Renderer};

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
    /// The error message, if one of the two versions rejects the values.
    pub(crate) refusal: Option<String>,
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
    let effect = if old_output == new_output {
        Effect::Same
    } else if without_version_labels(&old_output, from).eq(without_version_labels(&new_output, to))
    {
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
        refusal: None,
    }))
}

/// Returns the lines of `output` with the version numbers removed from version labels. Image tags
/// are not labels, so they are kept.
fn without_version_labels(output: &str, version: &Version) -> impl Iterator<Item = String> {
    // A label can't contain a plus sign, so charts write an underscore.
    let numbers = [version.to_string(), version.to_string().replace('+', "_")];
    output.lines().map(move |line| {
        let key = line.split_once(": ").map_or("", |(key, _)| key.trim());
        match key.rsplit('/').next() {
            _ if key == "app.kubernetes.io/version" => key.to_owned(),
            Some("chart" | "version" | "chartVersion" | "chart-version") => {
                line.replace(&numbers[0], "").replace(&numbers[1], "")
            }
            _ => line.to_owned(),
        }
    })
}
