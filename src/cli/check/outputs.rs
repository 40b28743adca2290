//! Sums up the comparisons of `--render`, with each difference once.

use std::collections::HashMap;

use charthouse_core::{selection::abbreviate_list, shorten};

use crate::authoring::{cases::Effect, check::OutputComparison};

/// The number of lines that are shown of one hunk.
const MAX_HUNK_LINES: usize = 24;

/// How the output of one version changes, in all of its cases.
pub(super) struct OutputSummary {
    pub(super) title: String,
    pub(super) effect: &'static str,
    pub(super) details: String,
}

pub(super) fn summarize(comparisons: &[OutputComparison]) -> Vec<OutputSummary> {
    let summaries = comparisons
        .chunk_by(|a, b| title(a) == title(b))
        .map(|cases| {
            let has = |effect| cases.iter().any(|case| case.difference.effect == effect);
            let effects = [
                (Effect::NewlyRefused, "some values are now rejected"),
                (Effect::Changed, "changed"),
                (
                    Effect::NewlyAccepted,
                    "some values were rejected before, and are now accepted",
                ),
                (Effect::Relabelled, "only version labels changed"),
            ];
            OutputSummary {
                title: title(&cases[0]),
                effect: effects
                    .into_iter()
                    .find(|(effect, _)| has(*effect))
                    .map_or("no change", |(_, text)| text),
                details: details(cases),
            }
        });
    summaries.collect()
}

fn title(
    OutputComparison {
        name,
        version,
        from,
        to,
        dependency,
        ..
    }: &OutputComparison,
) -> String {
    match dependency {
        Some(dependency) => format!("{name}:{version} with {dependency} {to} instead of {from}"),
        None => format!("{name}:{version} after {from}"),
    }
}

/// One difference, with the first case that shows it, and all the templates that have it.
struct Entry<'a> {
    case: &'a str,
    sources: Vec<&'a str>,
    lines: Vec<&'a str>,
}

fn details(cases: &[OutputComparison]) -> String {
    let (mut entries, mut indexes) = (Vec::<Entry<'_>>::new(), HashMap::new());
    for OutputComparison {
        case, difference, ..
    } in cases
    {
        let refusal = difference
            .refusal
            .iter()
            .map(|text| (None, Vec::from_iter(text.lines())));
        let hunks = (difference.hunks.iter()).map(|hunk| {
            (
                hunk.source.as_deref(),
                Vec::from_iter(hunk.lines.iter().map(String::as_str)),
            )
        });
        for (source, lines) in refusal.chain(hunks) {
            let changed = lines.iter().filter(|line| !line.starts_with(' '));
            let key =
                Vec::from_iter(changed.map(|line| String::from_iter(line.split_whitespace())));
            let index = *indexes.entry(key).or_insert(entries.len());
            if index == entries.len() {
                entries.push(Entry {
                    case,
                    sources: Vec::new(),
                    lines,
                });
            }
            let sources = &mut entries[index].sources;
            let file = source.map(|source| source.split_once('/').map_or(source, |(_, file)| file));
            sources.extend(file.filter(|file| !sources.contains(file)));
        }
    }
    let mut text = String::new();
    for Entry {
        case,
        sources,
        lines,
    } in entries
    {
        let place = if sources.is_empty() {
            String::new()
        } else {
            abbreviate_list(sources.iter()) + ", "
        };
        text += &format!("@@ {place}{} @@\n", shorten(case, 200));
        text.extend(
            lines
                .iter()
                .take(MAX_HUNK_LINES)
                .flat_map(|line| [*line, "\n"]),
        );
        if lines.len() > MAX_HUNK_LINES {
            text += &format!(
                " … {} more lines, which --format json has\n",
                lines.len() - MAX_HUNK_LINES
            );
        }
    }
    text
}
