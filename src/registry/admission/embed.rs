//! Embeds a copy of each dependency in a chart, at every depth.

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{
    DependencySource, Finding, Rule, State, VersionId, files, files::CopyError, limits,
};

use super::{
    Contents, Validator, check_archive_limits,
    error::EmbedError,
    pin::{self, Pin},
};
use crate::{
    package::{Package, Requirement},
    registry::history::{CommittedVersion, VendoredChart},
};

type EmbedResult<T> = Result<T, Box<EmbedError>>;

fn reject<T>(rule: Rule, reason: impl Into<String>, help: &str) -> EmbedResult<T> {
    Err(Box::new(EmbedError {
        rule,
        path: Vec::new(),
        reason: reason.into(),
        help: help.to_owned(),
        needs_vendoring: false,
    }))
}

impl Validator<'_> {
    /// Pins `requirement` of `committed` and adds a copy of it to `parent`, if it has to be
    /// embedded. `ancestors` is the chain of versions that led here.
    pub(super) fn embed(
        &self,
        committed: &CommittedVersion,
        requirement: &mut Requirement,
        parent: &mut Contents,
        ancestors: &mut Vec<VersionId>,
    ) -> EmbedResult<()> {
        let Some(folder) = &requirement.embed_in else {
            return Ok(());
        };
        let was_removed = |id: &VersionId| {
            let history = self.timeline.types.get(&id.name);
            history.is_some_and(|history| {
                history.state_at(&id.version, committed.commit_index) == State::Removed
            })
        };
        // These versions count as removed because they embed a removed version, which only their
        // contents reveal.
        let mut indirectly_removed = BTreeSet::new();
        let (source, version, id, contents) = loop {
            match pin::pin(self.timeline, committed, requirement, &indirectly_removed)? {
                Pin::Vendor(chart) => {
                    break (
                        DependencySource::Vendor,
                        &chart.version,
                        None,
                        self.vendored_contents(committed, chart, ancestors),
                    );
                }
                Pin::Registry(candidate) => match self.registry_contents(candidate, ancestors) {
                    Ok(contents) if contents.embeds.iter().any(was_removed) => {
                        indirectly_removed.insert(&candidate.id.version)
                    }
                    contents => {
                        break (
                            DependencySource::Registry,
                            &candidate.id.version,
                            Some(&candidate.id),
                            contents,
                        );
                    }
                },
            };
        };
        let name = &requirement.dependency.name;
        let added = contents.and_then(|contents| {
            add_subchart(parent, &format!("{folder}{name}-{version}/"), &contents)
        });
        parent.embeds.extend(id.cloned());
        requirement.dependency.embedded = Some(source);
        requirement.dependency.pinned = Some(version.clone());
        added.map_err(|mut error| {
            error.path.insert(0, format!("{name}:{version}"));
            error
        })
    }

    /// Returns the contents of a registry version that the last of `ancestors` depends on.
    fn registry_contents(
        &self,
        committed: &CommittedVersion,
        ancestors: &mut Vec<VersionId>,
    ) -> EmbedResult<Arc<Contents>> {
        if ancestors.contains(&committed.id) {
            return reject(
                Rule::DependencyCycle,
                "this is a cycle",
                "drop one of these dependencies",
            );
        }
        if let Some(contents) = self.embedded_cache.get(&committed.id) {
            return Ok(contents);
        }
        let published = (self.published)(&committed.id);
        let contents = Arc::new(published.map_or_else(
            || self.assemble(committed, self.read_package(committed), ancestors),
            Ok,
        )?);
        self.embedded_cache
            .insert(committed.id.clone(), contents.clone());
        Ok(contents)
    }

    /// Returns the contents of a vendored chart. Its missing dependencies are pinned as they would
    /// be for `committed`.
    fn vendored_contents(
        &self,
        committed: &CommittedVersion,
        vendored: &VendoredChart,
        ancestors: &mut Vec<VersionId>,
    ) -> EmbedResult<Arc<Contents>> {
        if let Some(contents) = self.vendored_cache.get(&vendored.path) {
            return Ok(contents);
        }
        let package = self.read_vendored(vendored);
        let is_self_contained = package
            .requirements
            .iter()
            .all(|requirement| requirement.embed_in.is_none());
        let contents = Arc::new(self.assemble(committed, package, ancestors)?);
        if is_self_contained {
            self.vendored_cache
                .insert(vendored.path.clone(), contents.clone());
        }
        Ok(contents)
    }

    fn assemble(
        &self,
        committed: &CommittedVersion,
        package: Package,
        ancestors: &mut Vec<VersionId>,
    ) -> EmbedResult<Contents> {
        if 2 * ancestors.len() > limits::PATH_DEPTH {
            let reason = format!(
                "this chain is over the limit of {} folders deep",
                limits::PATH_DEPTH
            );
            return reject(Rule::TooLarge, reason, "shorten it");
        }
        let Package {
            kind,
            files,
            requirements,
            findings,
            ..
        } = package;
        let finding = findings
            .into_iter()
            .find(Finding::withholds)
            .or_else(|| check_archive_limits(&files));
        let (Some(kind), None) = (kind, &finding) else {
            // Only the rule is named, because the finding's message may quote a version that is
            // removed later.
            let rule = finding.map_or(Rule::KindUnknown, |finding| finding.rule);
            return reject(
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
        ancestors.push(committed.id.clone());
        for mut requirement in requirements {
            self.embed(committed, &mut requirement, &mut contents, ancestors)?;
        }
        ancestors.pop();
        Ok(contents)
    }
}

/// Copies `child` into `folder` of `parent`. Two aliases of one version share a copy.
fn add_subchart(parent: &mut Contents, folder: &str, child: &Contents) -> EmbedResult<()> {
    if child.kind != parent.kind {
        return reject(
            Rule::DependencyMissing,
            "it is not a chart",
            "depend on a chart",
        );
    }
    let existing = files::subfolder(&parent.files, folder);
    if !existing.is_empty()
        && files::content_digest(&existing) != files::content_digest(&child.files)
    {
        return reject(
            Rule::LayoutInvalid,
            format!("{folder} is taken by another chart"),
            "keep one of the two",
        );
    }
    let copied = files::copy_into(&mut parent.files, folder, &child.files);
    parent.embeds.extend(child.embeds.iter().cloned());
    let finding = check_archive_limits(&parent.files).or(copied.err().map(CopyError::into_finding));
    finding.map_or(Ok(()), |finding| {
        reject(finding.rule, finding.message, &finding.help)
    })
}
