//! That no version which has landed would change.

use std::{cell::LazyCell, collections::HashMap, sync::Arc};

use anyhow::Result;

use crate::{
    admission::Survey,
    domain::{Finding, ObjectId, Position, Rule, State},
    history::{Edit, Landing, Node, Objects, TypeHistory},
};

/// The landed versions whose folder the change touches. With `all`, those that differ already too.
pub(super) fn findings(before: &Survey<'_>, after: &Survey<'_>, all: bool) -> Result<Vec<Finding>> {
    let mut findings = changed(before, after, all && is_same_history(before, after))?;
    if all && !is_same_history(before, after) {
        findings.extend(changed(after, after, all)?);
    }
    Ok(findings)
}

fn is_same_history(before: &Survey<'_>, after: &Survey<'_>) -> bool {
    before.timeline.start == after.timeline.start
}

fn changed(past: &Survey<'_>, after: &Survey<'_>, all: bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, was) in &past.timeline.types {
        let is = after.timeline.types.get(name).cloned().unwrap_or_default();
        if Arc::ptr_eq(was, &is) && !all {
            continue;
        }
        let added = LazyCell::new(|| added_folders(was, &is));
        for landing in was.landed.values().filter(|it| !it.origin.is_working) {
            let (then, now) = (
                was.folder(&landing.origin.folder),
                is.folder(&landing.origin.folder),
            );
            let is_intact = now == Some(landing.node);
            if (is_intact && then.is_some()) || (now == then && !all) {
                continue;
            }
            let state = match after.timeline.landing(&landing.id) {
                Some(it) if is_same_history(past, after) => after.state(it),
                _ if is.removed.contains_key(&landing.id.version) => State::Removed,
                _ => past.state(landing),
            };
            // Nobody has received a withheld version, so a new start of history may mend it.
            if state == State::Withheld && !is_same_history(past, after) {
                continue;
            }
            findings.extend(match now {
                None if matches!(state, State::Withheld | State::Removed) => None,
                None => Some(deleted(landing, added.get(&landing.node.id).copied())),
                Some(_) if is_intact => added_in_vain(landing, state, &is),
                Some(_) if state == State::Removed && now == then => None,
                Some(now) => Some(mutated(after.objects, landing, state, &is, then, now)?),
            });
        }
    }
    Ok(findings)
}

/// The first path of each folder that a type gains, by its content.
fn added_folders<'a>(was: &TypeHistory, is: &'a TypeHistory) -> HashMap<ObjectId, &'a String> {
    let mut added = HashMap::new();
    for (path, node) in is.folders().filter(|(path, _)| was.folder(path).is_none()) {
        added.entry(node.id).or_insert(path);
    }
    added
}

fn deleted(landing: &Landing, moved_to: Option<&String>) -> Finding {
    let Landing { id, origin, .. } = landing;
    let (message, instead) = match moved_to {
        Some(path) => (
            format!("{id} is published, and its folder would be renamed to {path}"),
            "copy the folder".to_owned(),
        ),
        None => (
            format!("{id} is published, and its folder would be deleted"),
            format!("run `charthouse yank {}:={}`", id.name, id.version),
        ),
    };
    let help = format!(
        "{instead} instead, and put it back as it was in commit {:.12}",
        origin.commit
    );
    Finding::new(Rule::VersionDeleted, &origin.folder, message, help).about(id)
}

/// Putting a folder back mends a published version, but only seems to publish any other.
fn added_in_vain(landing: &Landing, state: State, is: &TypeHistory) -> Option<Finding> {
    let Landing { id, origin, .. } = landing;
    let fate = match state {
        State::Withheld => "withheld",
        State::Removed => "removed",
        _ => return None,
    };
    let message = format!("{id} would be added again, but its number is used and it stays {fate}");
    let help = format!(
        "mend it as {}, and delete this folder",
        is.next_free(&id.version)
    );
    Some(Finding::new(Rule::VersionMutated, &origin.folder, message, help).about(id))
}

fn mutated(
    objects: &Objects,
    landing: &Landing,
    state: State,
    is: &TypeHistory,
    then: Option<Node>,
    now: Node,
) -> Result<Finding> {
    let Landing { id, origin, .. } = landing;
    let edits = objects.edits(Some(landing.node), Some(now))?;
    let how = if then.is_none() {
        "would be added again, with other content"
    } else {
        "would change"
    };
    let message = format!(
        "{id} landed in commit {:.12}, and {how}: {edits}",
        origin.commit
    );
    let put_back = match state {
        State::Withheld | State::Removed => "delete this folder",
        _ => "put this folder back as it was",
    };
    let help = format!("copy it to {}, and {put_back}", is.next_free(&id.version));
    let shown = edits.files.iter().find(|edit| edit.is.is_some());
    let finding = Finding::new(
        Rule::VersionMutated,
        shown.map_or("", |edit| &edit.path),
        message,
        help,
    );
    Ok(finding
        .at(shown.and_then(|edit| first_difference(objects, edit)))
        .within(&origin.folder)
        .about(id))
}

pub(super) fn first_difference(objects: &Objects, edit: &Edit) -> Option<Position> {
    let read = |node: Option<Node>| {
        objects
            .blob(node.filter(|node| node.mode.is_file())?.id)
            .ok()
    };
    let (was, is) = (read(edit.was)?, read(edit.is)?);
    let (was, is) = (was.bytes(), is.bytes());
    let same = was
        .iter()
        .zip(is)
        .take_while(|(a, b)| a == b)
        .count()
        .min(is.len().saturating_sub(1));
    let line = is[..same].iter().filter(|&&b| b == b'\n').count() + 1;
    (was != is && !is.contains(&0)).then_some(Position {
        line: line.try_into().ok()?,
        column: 1,
    })
}
