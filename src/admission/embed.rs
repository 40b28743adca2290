//! Putting a copy of each dependency into a chart, at every depth.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Contents, Judge,
    pin::{self, Pin},
    unfit,
};
use crate::{
    domain::{DependencySource, Finding, Kind, Rule, State, VersionId, files, limits},
    history::{Landing, Vendored},
    package::{Package, Requirement},
};

/// Why a dependency can't be embedded.
pub(super) struct Obstacle {
    pub(super) rule: Rule,
    /// From the dependency down to the version at fault.
    pub(super) path: Vec<String>,
    pub(super) reason: String,
    pub(super) help: String,
    /// Whether a chart of another repository is all that is missing.
    pub(super) needs_vendoring: bool,
}

type Attempt<T> = Result<T, Box<Obstacle>>;

fn refuse<T>(rule: Rule, reason: impl Into<String>, help: &str) -> Attempt<T> {
    Err(Box::new(Obstacle {
        rule,
        path: Vec::new(),
        reason: reason.into(),
        help: help.to_owned(),
        needs_vendoring: false,
    }))
}

impl Judge<'_> {
    /// Pins `requirement` of `landing`, if it asks for a copy, and adds the copy to `parent`.
    pub(super) fn embed(
        &self,
        landing: &Landing,
        requirement: &mut Requirement,
        parent: &mut Contents,
        above: &mut Vec<VersionId>,
    ) -> Attempt<()> {
        let Some(folder) = &requirement.embed_in else {
            return Ok(());
        };
        let was_removed = |id: &VersionId| {
            let history = self.timeline.types.get(&id.name);
            history.is_some_and(|it| it.state_at(&id.version, landing.seq) == State::Removed)
        };
        // Only a version's contents tell whether a removal had taken it along.
        let mut taken_along = BTreeSet::new();
        let (source, version, id, contents) = loop {
            match pin::pin(self.timeline, landing, requirement, &taken_along)? {
                Pin::Vendor(it) => {
                    break (
                        DependencySource::Vendor,
                        &it.version,
                        None,
                        self.vendored_contents(landing, it, above),
                    );
                }
                Pin::Registry(it) => match self.landed_contents(it, above) {
                    Ok(contents) if contents.embeds.iter().any(was_removed) => {
                        taken_along.insert(&it.id.version)
                    }
                    contents => {
                        break (
                            DependencySource::Registry,
                            &it.id.version,
                            Some(&it.id),
                            contents,
                        );
                    }
                },
            };
        };
        let name = &requirement.dependency.name;
        let added = contents
            .and_then(|contents| add(parent, &format!("{folder}{name}-{version}/"), &contents));
        parent.embeds.extend(id.cloned());
        requirement.dependency.embedded = Some(source);
        requirement.dependency.pinned = Some(version.clone());
        added.map_err(|mut obstacle| {
            obstacle.path.insert(0, format!("{name}:{version}"));
            obstacle
        })
    }

    /// The contents of a version that those `above` depend on.
    fn landed_contents(
        &self,
        landing: &Landing,
        above: &mut Vec<VersionId>,
    ) -> Attempt<Arc<Contents>> {
        if above.contains(&landing.id) {
            return refuse(
                Rule::DependencyCycle,
                "this is a cycle",
                "drop one of these dependencies",
            );
        }
        if let Some(contents) = self.embedded.get(&landing.id) {
            return Ok(contents);
        }
        let published = (self.shelf)(&landing.id);
        let contents = Arc::new(
            published.map_or_else(|| self.assemble(landing, self.package(landing), above), Ok)?,
        );
        self.embedded.insert(landing.id.clone(), contents.clone());
        Ok(contents)
    }

    /// The contents of a vendored chart. What it lacks is pinned as `landing` would pin it.
    fn vendored_contents(
        &self,
        landing: &Landing,
        vendored: &Vendored,
        above: &mut Vec<VersionId>,
    ) -> Attempt<Arc<Contents>> {
        if let Some(contents) = self.vendored.get(&vendored.path) {
            return Ok(contents);
        }
        let package = self.vendored(vendored);
        let is_whole = package.requirements.iter().all(|it| it.embed_in.is_none());
        let contents = Arc::new(self.assemble(landing, package, above)?);
        if is_whole {
            self.vendored
                .insert(vendored.path.clone(), contents.clone());
        }
        Ok(contents)
    }

    fn assemble(
        &self,
        landing: &Landing,
        package: Package,
        above: &mut Vec<VersionId>,
    ) -> Attempt<Contents> {
        if 2 * above.len() > limits::PATH_DEPTH {
            let reason = format!(
                "this chain is over the limit of {} folders deep",
                limits::PATH_DEPTH
            );
            return refuse(Rule::TooLarge, reason, "shorten it");
        }
        let Package {
            kind,
            files,
            requirements,
            findings,
            ..
        } = package;
        let fault = findings
            .into_iter()
            .find(Finding::withholds)
            .or_else(|| unfit(&files));
        let (Some(kind), None) = (kind, &fault) else {
            // Only the rule is named: the words may quote a version that is removed later.
            let rule = fault.map_or(Rule::KindUnknown, |fault| fault.rule);
            return refuse(
                Rule::DependencyWithheld,
                format!("it is withheld ({rule})"),
                "depend on a version that is published",
            );
        };
        let mut contents = Contents {
            kind,
            files,
            embeds: BTreeSet::new(),
        };
        above.push(landing.id.clone());
        for mut requirement in requirements {
            self.embed(landing, &mut requirement, &mut contents, above)?;
        }
        above.pop();
        Ok(contents)
    }
}

/// Copies `child` into `folder` of `parent`. Two aliases of one version share a copy.
fn add(parent: &mut Contents, folder: &str, child: &Contents) -> Attempt<()> {
    if child.kind != Kind::Helm {
        return refuse(
            Rule::DependencyMissing,
            "it is not a chart",
            "depend on a chart",
        );
    }
    let there = files::subfolder(&parent.files, folder);
    if !there.is_empty() && files::content_digest(&there) != files::content_digest(&child.files) {
        return refuse(
            Rule::LayoutInvalid,
            format!("{folder} is taken by another chart"),
            "keep one of the two",
        );
    }
    parent.files.extend(
        child
            .files
            .iter()
            .map(|(path, blob)| (format!("{folder}{path}"), blob.clone())),
    );
    parent.embeds.extend(child.embeds.iter().cloned());
    unfit(&parent.files).map_or(Ok(()), |fault| {
        refuse(fault.rule, fault.message, &fault.help)
    })
}
