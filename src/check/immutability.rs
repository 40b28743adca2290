//! That no version which has landed would change.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    admission::Survey,
    domain::{Finding, Position, Rule, State, selection::some_of},
    history::{Edit, Landing, Node, Objects, TypeHistory},
};

/// The landed versions whose folder the change touches. With `all`, those that differ already too.
pub(super) fn findings(before: &Survey<'_>, after: &Survey<'_>, all: bool) -> Result<Vec<Finding>> {
    // Where history starts anew, nothing has landed before.
    let past = if before.timeline.start == after.timeline.start {
        before
    } else {
        after
    };
    let mut findings = Vec::new();
    for (name, was) in &past.timeline.types {
        let is = after.timeline.types.get(name).cloned().unwrap_or_default();
        if Arc::ptr_eq(was, &is) && !all {
            continue;
        }
        for landing in was.landed.values().filter(|it| !it.origin.is_working) {
            let (then, now) = (
                was.folder(&landing.origin.folder),
                is.folder(&landing.origin.folder),
            );
            let is_intact = now == Some(landing.node);
            if (is_intact && then.is_some()) || (now == then && !all) {
                continue;
            }
            let state = after
                .timeline
                .landing(&landing.id)
                .map_or_else(|| past.state(landing), |it| after.state(it));
            findings.extend(match now {
                None if matches!(state, State::Withheld | State::Removed) => None,
                None => Some(deleted(landing, was, &is)),
                Some(_) if is_intact => added_in_vain(landing, state, &is),
                Some(_) if state == State::Removed && now == then => None,
                Some(now) => Some(mutated(before.objects, landing, state, &is, then, now)?),
            });
        }
    }
    Ok(findings)
}

fn deleted(landing: &Landing, was: &TypeHistory, is: &TypeHistory) -> Finding {
    let Landing { id, origin, .. } = landing;
    let moved = is
        .folders()
        .find(|(path, node)| *node == landing.node && was.folder(path).is_none());
    let (message, instead) = match moved {
        Some((path, _)) => (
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
    let edits = objects.edits(Some(landing.node), Some(now))?.files;
    let how = if then.is_none() {
        "would be added again, with other content"
    } else {
        "would change"
    };
    let message = format!(
        "{id} landed in commit {:.12}, and {how}: {}",
        origin.commit,
        some_of(edits.iter())
    );
    let put_back = match state {
        State::Withheld | State::Removed => "delete this folder",
        _ => "put this folder back as it was",
    };
    let help = format!("copy it to {}, and {put_back}", is.next_free(&id.version));
    let shown = edits.iter().find(|edit| edit.is.is_some());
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
