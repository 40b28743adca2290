//! Running the cases of new versions, and what each does to its own output and to its users'.

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    admission::Survey,
    cases::{self, Difference, Effect, Expect, Runner, Suite},
    domain::{Blob, Dependency, Files, Finding, Name, Range, Rule, Version, VersionId},
    history::Landing,
    package::{self, Requirement},
    render::{Options, Renderable},
    syntax::{
        read_yaml,
        yaml::{Dialect, helm_string},
    },
};

/// What `--render` asks for.
#[derive(Clone, Debug)]
pub(crate) struct Rendering {
    pub(crate) options: Options,
    pub(crate) dependents: bool,
}

/// What becomes of the output of `name` and `version` for one case.
#[derive(Debug, Serialize)]
pub(crate) struct Rendered {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) case: String,
    /// The subchart that moves from `from` to `to`. `None` if the type itself does.
    pub(crate) dependency: Option<Name>,
    pub(crate) from: Version,
    pub(crate) to: Version,
    #[serde(flatten)]
    pub(crate) difference: Difference,
}

type Found = (Vec<Finding>, Vec<Rendered>);

pub(super) fn run(after: &Survey<'_>, new: &[&Landing], request: &Rendering) -> Result<Found> {
    let mut jobs: Vec<_> = new.iter().map(|it| (*it, None)).collect();
    if request.dependents {
        let users = after.dependents(&new.iter().map(|it| &it.id.name).collect());
        for (user, requirement) in &users {
            let used = new
                .iter()
                .filter(|it| it.id.name.as_str() == requirement.dependency.name);
            jobs.extend(used.map(|it| (*it, Some((*user, requirement.clone())))));
        }
    }
    let found = jobs.par_iter().map(|(landing, user)| {
        let resolve = |it: &Dependency| cases::resolve(after, it);
        let runner = Runner {
            resolve: &resolve,
            options: &request.options,
        };
        match user {
            None => own(after, landing, runner),
            Some((user, requirement)) => taken_up(after, landing, user, requirement, runner),
        }
    });
    let (findings, rendered): (Vec<_>, Vec<_>) =
        found.collect::<Result<Vec<Found>>>()?.into_iter().unzip();
    let mut rendered: Vec<Rendered> = rendered.into_iter().flatten().collect();
    // Two aliases of one subchart give the same comparison.
    let mut seen = std::collections::BTreeSet::new();
    rendered.retain(|it| {
        seen.insert((
            it.name.clone(),
            it.from.clone(),
            it.to.clone(),
            it.dependency.clone(),
            it.case.clone(),
            it.difference.diff.clone(),
        ))
    });
    Ok((findings.concat(), rendered))
}

fn own(after: &Survey<'_>, landing: &Landing, runner: Runner<'_>) -> Result<Found> {
    // Admission has said why a version is withheld.
    let Ok(suite) = Suite::of(after, landing) else {
        return Ok(Found::default());
    };
    let mut findings: Vec<Finding> = suite
        .unreadable
        .iter()
        .flat_map(|it| it.findings.clone())
        .collect();
    for case in &suite.cases {
        findings.extend(suite.run(case, runner)?.findings);
    }
    let mut rendered = Vec::new();
    if let Some(previous) = after.predecessor(&landing.id)
        && let Ok(old) = cases::renderable(after, previous)
        && !package::format(suite.version.kind).is_library(&after.verdict(landing).metadata)
    {
        let old = (&old, &previous.id.version);
        rendered = compare(
            &suite,
            &landing.id,
            old,
            (&suite.version, &landing.id),
            runner,
        )?;
    }
    let place = |it: Finding| it.within(&landing.origin.folder).about(&landing.id);
    Ok((findings.into_iter().map(place).collect(), rendered))
}

/// What `user` would put out with `new` in place of the copy that it has.
fn taken_up(
    after: &Survey<'_>,
    new: &Landing,
    user: &Landing,
    requirement: &Requirement,
    runner: Runner<'_>,
) -> Result<Found> {
    let (wanted, verdict, to) = (
        &requirement.dependency,
        after.verdict(user),
        &new.id.version,
    );
    let pinned = (verdict.dependencies.iter())
        .find(|it| it.name == wanted.name && it.range == wanted.range)
        .and_then(|it| it.pinned.as_ref())
        .filter(|it| *it < to && (wanted.range.matches(to) || it.major() == to.major()));
    let (Some(from), Some(folder), Ok(suite), Ok(subchart)) = (
        pinned,
        &requirement.embed_in,
        Suite::of(after, user),
        cases::renderable(after, new),
    ) else {
        return Ok(Found::default());
    };
    let mut swapped = suite.version.clone();
    let old_copy = format!("{folder}{}-{from}/", wanted.name);
    swapped.files.retain(|path, _| !path.starts_with(&old_copy));
    let new_copy = subchart.files.into_iter();
    swapped.files.extend(
        new_copy.map(|(path, blob)| (format!("{folder}{}-{to}/{path}", wanted.name), blob)),
    );
    repin(&mut swapped.files, requirement, from, to);
    let rendered = compare(
        &suite,
        &user.id,
        (&suite.version, from),
        (&swapped, &new.id),
        runner,
    )?;
    let broken = rendered
        .iter()
        .filter(|it| it.difference.effect == Effect::NewlyRefused && !to.may_break(from));
    let findings = broken.map(|it| {
        let reason = it.difference.refusal.as_deref().unwrap_or_default();
        let message = format!(
            "with this version, {} no longer renders ({}): {reason}",
            user.id, it.case
        );
        let help = "keep what it uses, or give this version a number that may break users";
        Finding::new(Rule::RenderFailed, &new.origin.folder, message, help).about(&new.id)
    });
    Ok((findings.collect(), rendered))
}

/// Helm ignores the alias and the condition of a subchart that is out of its declared range.
fn repin(files: &mut Files, requirement: &Requirement, from: &Version, to: &Version) -> Option<()> {
    let manifest = files.get_mut(&requirement.path)?;
    let mut value = read_yaml(manifest.bytes(), Dialect::Helm).ok()?.value;
    let list = package::as_spelled(&value, "/dependencies");
    for declared in value.pointer_mut(&list)?.as_array_mut()? {
        let [name, version] = ["/name", "/version"].map(|it| package::as_spelled(declared, it));
        let text = |pointer| declared.pointer(pointer).and_then(helm_string);
        let range = text(&version).and_then(|it| it.parse::<Range>().ok());
        if text(&name).as_ref() == Some(&requirement.dependency.name)
            && range.is_none_or(|it| it.matches(from))
        {
            declared[&version[1..]] = to.to_string().into();
        }
    }
    *manifest = Blob::new(value.to_string());
    Some(())
}

/// Compares with the values of each case of `suite`, which is that of `id`.
fn compare(
    suite: &Suite,
    id: &VersionId,
    old: (&Renderable, &Version),
    (new, moved): (&Renderable, &VersionId),
    runner: Runner<'_>,
) -> Result<Vec<Rendered>> {
    let mut rendered = Vec::new();
    for case in suite
        .cases
        .iter()
        .filter(|it| !matches!(it.expect, Expect::Refusal(_)))
    {
        let needs_values =
            |it: &Renderable| package::left_to_user(it.kind, &it.name, &it.files).is_some();
        if matches!(case.expect, Expect::Defaults) && needs_values(old.0) && needs_values(new) {
            continue;
        }
        let difference = cases::difference(old, (new, &moved.version), case, runner)?;
        rendered.extend(difference.map(|difference| Rendered {
            name: id.name.clone(),
            version: id.version.clone(),
            case: case.name.clone(),
            dependency: (moved != id).then(|| moved.name.clone()),
            from: old.1.clone(),
            to: moved.version.clone(),
            difference,
        }));
    }
    Ok(rendered)
}
