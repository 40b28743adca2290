//! Prints a comparison for a terminal.

use std::path::Path;

use charthouse_core::{selection::abbreviate_list, shorten};
use serde_json::Value;

use super::output::{TextOutput, count};
use crate::{
    analysis::diff::{
        ChangeGroup, Diff, FieldDifference, ObjectDifference, ObjectStatus, ValuesDiff,
        group_changes, group_fields,
    },
    api::summarize_diff,
};

/// The number of changed fields that are listed for each object, unless all are wanted.
const MAX_FIELDS: usize = 8;

pub(super) fn describe(title: &str, found: &Diff, lists_all: bool, text: &mut TextOutput) {
    text.line(title);
    let groups = match lists_all {
        true => ChangeGroup::of_each(&found.changes),
        false => group_changes(&found.changes),
    };
    list_groups(&groups, text);
    if found.changes.is_empty() {
        text.heading("Nothing that users depend on has changed.");
    }
    text.line("");
    if found.scenarios > 0 {
        text.line(format_args!(
            "The output was compared in {}.",
            count(found.scenarios, "scenario", "scenarios")
        ));
    }
    if groups.len() < found.changes.len() {
        text.line(format_args!(
            "--all lists each of the {} changes.",
            found.changes.len()
        ));
    }
    text.line(summarize_diff(found, |bump| bump.to_string()));
}

fn list_groups(groups: &[ChangeGroup<'_>], text: &mut TextOutput) {
    for section in groups.chunk_by(|a, b| a.severity() == b.severity()) {
        text.heading(section[0].severity().title());
        for (index, group) in section.iter().enumerate() {
            text.line(format_args!("  {}", group.summary()));
            group
                .example()
                .iter()
                .for_each(|example| text.line(format_args!("    {example}")));
            let next_help = section
                .get(index + 1)
                .and_then(|next| next.first.help.as_ref());
            if let Some(help) = group
                .first
                .help
                .as_ref()
                .filter(|help| Some(*help) != next_help)
            {
                text.line(format_args!("    help: {help}"));
            }
        }
    }
}

pub(super) fn describe_for_values(
    title: &str,
    found: &ValuesDiff,
    lists_all: bool,
    text: &mut TextOutput,
) {
    text.line(format_args!("{title}, for your values"));
    let (own, others): (Vec<_>, Vec<_>) = found
        .listed_changes()
        .partition(|change| lists_all || change.model.is_none() || change.is_about_parameters());
    let mut groups = ChangeGroup::of_each(own);
    groups.extend(group_changes(others));
    groups.sort_by_key(ChangeGroup::severity);
    list_groups(&groups, text);
    if groups.is_empty() {
        text.heading("No change was found that breaks these values.");
    }
    if found.objects.is_empty() {
        return;
    }
    text.heading(if found.has_renames() {
        "Objects, once the renamed values are moved"
    } else {
        "Objects"
    });
    for (status, kept, label) in [
        (ObjectStatus::Added, false, "added"),
        (ObjectStatus::Removed, false, "removed"),
        (ObjectStatus::Removed, true, "left in the cluster"),
    ] {
        let names = Vec::from_iter(
            found
                .objects
                .iter()
                .filter(|object| object.status == status && object.kept == kept)
                .map(ObjectDifference::title),
        );
        if !names.is_empty() {
            text.line(format_args!(
                "  {label}: {}",
                if lists_all {
                    names.join(", ")
                } else {
                    abbreviate_list(names.iter())
                }
            ));
        }
    }
    for group in group_fields(&found.objects) {
        let title = abbreviate_list(group.objects.iter().map(|object| object.title()));
        let lines = Vec::from_iter(group.fields.into_iter().map(describe_field));
        let shown = if lists_all {
            lines.len()
        } else {
            lines.len().min(MAX_FIELDS)
        };
        text.line(format_args!("  {title}"));
        lines[..shown]
            .iter()
            .for_each(|line| text.line(format_args!("    {line}")));
        match lines.len() - shown + group.omitted {
            0 => {}
            more if lists_all => text.line(format_args!("    and {more} more")),
            more => text.line(format_args!("    and {more} more, which --all lists")),
        }
    }
}

fn describe_field(FieldDifference { path, old, new }: &FieldDifference) -> String {
    let show = |value: &Value| shorten(&value.to_string(), 100);
    match (old, new) {
        (Value::Null, new) => format!("+ {path}: {}", show(new)),
        (old, Value::Null) => format!("- {path}: {}", show(old)),
        (old, new) => format!("~ {path}: {} → {}", show(old), show(new)),
    }
}

pub(super) fn describe_migration(found: &ValuesDiff, path: &Path, keeps_comments: bool) -> String {
    let (moved, left) = found.moved_and_left();
    let mut note = format!(
        "Wrote {}, with {} moved.",
        path.display(),
        count(moved.len(), "value", "values")
    );
    if !left.is_empty() {
        let paths = Vec::from_iter(left.iter().map(|change| format!("`{}`", change.path)));
        note += &format!(" These need your attention: {}.", paths.join(", "));
    }
    if !keeps_comments {
        note += " The file's layout could not be edited, so it has no comments.";
    }
    note
}
