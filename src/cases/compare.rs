//! How the output of two versions differs for the same values.

use anyhow::Result;
use serde::Serialize;
use similar::ChangeTag;

use super::{Case, Runner};
use crate::{
    domain::{Version, shorten},
    render::Renderable,
    syntax::patch,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    Same,
    /// Only labels that hold the version's number differ.
    Relabelled,
    Changed,
    NewlyAccepted,
    NewlyRefused,
}

#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    pub(crate) effect: Effect,
    /// Unified hunks.
    pub(crate) diff: String,
    /// Why one of the two refuses the values.
    pub(crate) refusal: Option<String>,
}

/// Each side comes with the number that its labels may hold. `None` if both refuse the values.
pub(crate) fn difference(
    (old, from): (&Renderable, &Version),
    (new, to): (&Renderable, &Version),
    case: &Case,
    runner: Runner<'_>,
) -> Result<Option<Difference>> {
    let refused = |effect, reason: String| {
        let refusal = Some(shorten(reason.trim(), 2_000));
        Ok(Some(Difference {
            effect,
            diff: String::new(),
            refusal,
        }))
    };
    let (mut was, mut is) = match (runner.expand(old, case)?, runner.expand(new, case)?) {
        (Ok(was), Ok(is)) => (was, is),
        (Ok(_), Err(reason)) => return refused(Effect::NewlyRefused, reason),
        (Err(reason), Ok(_)) => return refused(Effect::NewlyAccepted, reason),
        (Err(_), Err(_)) => return Ok(None),
    };
    if was != is {
        for (version, output) in [(old, &mut was), (new, &mut is)] {
            if let Ok(again) = runner.expand(version, case)? {
                *output = steady(output, &again);
            }
        }
    }
    let effect = if was == is {
        Effect::Same
    } else if unlabelled(&was, from).eq(unlabelled(&is, to)) {
        Effect::Relabelled
    } else {
        Effect::Changed
    };
    let diff = patch::lines(&was, &is).unified_diff().to_string();
    Ok(Some(Difference {
        effect,
        diff,
        refusal: None,
    }))
}

/// `output`, with a mark in place of each value that is different `again`.
fn steady(output: &str, again: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for change in patch::lines(output, again).iter_all_changes() {
        let line = change.value();
        match change.tag() {
            ChangeTag::Equal => lines.push(line.to_owned()),
            ChangeTag::Insert => {}
            ChangeTag::Delete => {
                let indent = line.len() - line.trim_start_matches(' ').len();
                let kept = line.find(": ").map_or(indent, |end| end + 2);
                let marked = format!("{}(differs each time)\n", &line[..kept]);
                // A random block, such as a key, need not have the same length twice.
                if lines.last() != Some(&marked) {
                    lines.push(marked);
                }
            }
        }
    }
    lines.concat()
}

/// The lines, without the numbers in version labels. An image's tag is no label.
fn unlabelled(output: &str, version: &Version) -> impl Iterator<Item = String> {
    // A label can't hold a plus sign.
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
