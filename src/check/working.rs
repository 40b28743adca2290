//! What a change does to working folders and to `vendor/`.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use anyhow::Result;

use super::{Proposal, immutability::first_difference};
use crate::{
    admission::Survey,
    domain::{Finding, Rule, State, Version, VersionId, selection::some_of},
    history::{Landing, Node, TYPES, Timeline, Vendor, settings::SETTINGS_FILE},
};

/// The edits that keep the number of a version that the base has. With `all`, earlier ones too.
pub(super) fn findings(proposal: &Proposal, after: &Survey<'_>, all: bool) -> Result<Vec<Finding>> {
    let before = &proposal.before;
    let mut findings: Vec<Finding> = dropped(before, after.timeline).into_iter().collect();
    for (name, is) in &after.timeline.types {
        let was = before.types.get(name);
        if was.is_some_and(|was| Arc::ptr_eq(was, is)) && !all {
            continue;
        }
        let mut held = BTreeMap::<&Version, Vec<Node>>::new();
        for (_, version, node) in was.iter().flat_map(|was| was.working_folders()) {
            held.entry(version).or_default().push(node);
        }
        for (path, version, node) in is.working_folders() {
            let Some(landing) = is.landed.get(version).filter(|it| it.node != node) else {
                continue;
            };
            let differs = |from: Node| {
                after
                    .judge()
                    .edits_that_count(&landing.id, (from, node), proposal.settings())
            };
            let baseline = after.judge().baseline(&landing.id, &landing.origin);
            let edits = differs(baseline)?;
            // A folder that had drifted may be left so, may be moved, and may be reverted to.
            let mut earlier = held.get(version).cloned().unwrap_or_default();
            earlier.extend(was.and_then(|was| was.last_held(version)));
            earlier.extend(proposal.in_base(path)?);
            earlier.retain(|it| *it != baseline && !all);
            earlier.dedup();
            let is_same = |it: &Node| differs(*it).is_ok_and(|edits| edits.is_empty());
            if edits.is_empty() || earlier.iter().any(is_same) {
                continue;
            }
            let Landing { id, origin, .. } = &**landing;
            let message = match proposal.is_from_the_past(landing) {
                true => format!(
                    "{id} landed in commit {:.12}, and would change: {edits}",
                    origin.commit
                ),
                false => format!(
                    "{id} is in {} too, with other content: {edits}",
                    origin.folder
                ),
            };
            let help = format!(
                "set the version to {}, as `charthouse new {name}` does",
                is.next_free(version)
            );
            let first = edits.files.first().filter(|it| it.is.is_some());
            let shown = first.map_or("", |it| &it.path);
            let finding = Finding::new(Rule::VersionMutated, shown, message, help)
                .at(first.and_then(|it| first_difference(after.objects, it)));
            findings.push(finding.within(path).about(id));
        }
    }
    Ok(findings)
}

/// Settings or a version folder end the assumption of where working folders are.
fn dropped(before: &Timeline, after: &Timeline) -> Option<Finding> {
    let is_lost = |it: &&Landing| {
        after
            .landing(&it.id)
            .is_none_or(|now| now.origin != it.origin)
    };
    let ends =
        before.assumed().is_some() && after.assumed().is_none() && before.start == after.start;
    let lost: Vec<&VersionId> = before
        .landings()
        .filter(|it| ends && is_lost(it))
        .map(|it| &it.id)
        .collect();
    let message = format!(
        "working folders would no longer be assumed, and these would be lost: {}",
        some_of(lost.iter())
    );
    let help = format!("put `sources: {:?}` in {SETTINGS_FILE}", before.assumed()?);
    (!lost.is_empty()).then(|| Finding::new(Rule::HistoryRewritten, SETTINGS_FILE, message, help))
}

/// What is wrong with each archive that the change vendors. The first under a name is there for good.
pub(super) fn vendored(proposal: &Proposal, after: &Survey<'_>, all: bool) -> Vec<Finding> {
    let new = after
        .timeline
        .vendor
        .all()
        .filter(|it| all || it.seq >= proposal.before.length());
    new.filter_map(|vendored| {
        let fault = after
            .judge()
            .vendored(vendored)
            .findings
            .into_iter()
            .find(Finding::withholds)?;
        let place = if fault.path.is_empty() {
            String::new()
        } else {
            format!("{}: ", fault.place())
        };
        let message = format!(
            "this archive can't be a dependency: {place}{}",
            fault.message
        );
        Some(Finding::new(
            Rule::VendorInvalid,
            &vendored.path,
            message,
            "delete it, and depend on another version",
        ))
    })
    .collect()
}

/// The archives that a version needs, and that are below `root` on disk but would not be committed.
pub(super) fn ignored(root: &Path, proposal: &Proposal, after: &Survey<'_>) -> Vec<Finding> {
    let Ok(git) = git2::Repository::discover(root) else {
        return Vec::new();
    };
    let timeline = after.timeline;
    let left_out = |top: &str, depth: usize| {
        let mut paths = archives(root, top, depth);
        paths.retain(|path| {
            matches!(proposal.in_result(path), Ok(None))
                && git.is_path_ignored(Path::new(timeline.root()).join(path)) == Ok(true)
        });
        paths
    };
    let vendored = left_out("vendor", usize::MAX);
    let vendored = vendored.iter().filter_map(|path| {
        let (name, version) = named(path, 1)?;
        let needs = |landing: &&Landing| {
            let is_met = |it: &crate::package::Requirement| {
                let wanted = &it.dependency;
                Vendor::path(&wanted.repository, &wanted.name, &version) == *path
                    && wanted.range.matches(&version)
                    && it.locked.as_ref().is_none_or(|locked| *locked == version)
            };
            after.requirements(landing).iter().any(is_met)
                && after.state(landing) == State::Withheld
        };
        let needy = timeline.landings().find(needs)?;
        Some((
            path,
            "vendor",
            format!("{} needs {name} {version}", needy.id),
        ))
    });
    let imported = left_out(TYPES, 2);
    let imported = imported.iter().filter_map(|path| {
        let (name, version) = named(path, 2)?;
        // Beside a manifest, it is what `helm package` left behind.
        let is_alone = !root.join(path).with_file_name("Chart.yaml").exists();
        is_alone.then(|| (path, TYPES, format!("this is {name}:{version}")))
    });
    let finding = |(path, top, need): (&String, &str, String)| {
        let message = format!("{need}, but git ignores the archive, so it would not be committed");
        let help = format!(
            "end .gitignore with the lines `!{top}/` and `!**/{top}/**/*.tgz`, or use `git add --force`"
        );
        Finding::new(Rule::VendorIgnored, path, message, help)
    };
    vendored.chain(imported).map(finding).collect()
}

/// The chart and the version of `<name>-<version>.tgz`, if the folder `up` steps above has that name.
fn named(path: &str, up: usize) -> Option<(&str, Version)> {
    let (file, name) = (path.rsplit('/').next()?, path.rsplit('/').nth(up)?);
    let number = file
        .strip_prefix(name)?
        .strip_prefix('-')?
        .strip_suffix(".tgz")?;
    Some((name, Version::parse_loosely(number).ok()?))
}

/// Each `.tgz` on disk that is at most `depth` folders below `folder`, told from `root`.
fn archives(root: &Path, folder: &str, depth: usize) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
        match entry.file_type() {
            Ok(it) if it.is_dir() && depth > 0 => found.extend(archives(root, &path, depth - 1)),
            Ok(it) if it.is_file() && path.ends_with(".tgz") => found.push(path),
            _ => {}
        }
    }
    found
}
