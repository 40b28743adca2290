//! Words what a registry serves and withholds, for `init` and `check`.

use charthouse_core::selection::abbreviate_list;

use super::output::{TextOutput, count};
use crate::authoring::availability::{Availability, VersionCounts, WithheldGroup};

/// Returns the totals. They contain no text from a package.
pub(super) fn totals(availability: &Availability) -> [String; 2] {
    let describe = |counts: &VersionCounts| {
        let others = [(counts.waiting, "waiting"), (counts.withheld, "withheld")];
        let others = (others.into_iter().filter(|(number, _)| *number > 0))
            .map(|(number, state)| format!(", {number} {state}"));
        format!(
            "{} of {} served{}.",
            counts.served,
            counts.total(),
            others.collect::<String>()
        )
    };
    [
        format!("Current versions: {}", describe(&availability.current)),
        format!("All versions: {}", describe(&availability.versions)),
    ]
}

pub(super) fn cause_lines(group: &WithheldGroup) -> Vec<String> {
    let versions = count(group.versions, "version", "versions");
    let current = (!group.current.is_empty())
        .then(|| format!("  current: {}", abbreviate_list(group.current.iter())));
    let mut lines = vec![format!("{versions}: {}", group.message)];
    lines.extend(current);
    lines.push(format!("  help: {}", group.help));
    lines
}

pub(super) fn describe(availability: &Availability, text: &mut TextOutput) {
    totals(availability).iter().for_each(|line| text.line(line));
    if !availability.causes.is_empty() {
        text.heading("Not served, by cause");
    }
    for line in availability.causes.iter().flat_map(cause_lines) {
        text.line(format_args!("  {line}"));
    }
}
