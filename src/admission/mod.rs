//! From a package to a verdict: whether it can work, with its dependencies pinned and embedded.

mod pin;
mod survey;

use std::{collections::BTreeSet, sync::Arc};

use quick_cache::{Weighter, sync::Cache};
pub(crate) use survey::Survey;

use crate::{
    domain::{
        Dependency, DependencySource, Files, Finding, Kind, Metadata, Rule, State, VersionId,
        files, limits,
    },
    history::{Folder, Landing, Objects, Timeline},
    package::{self, Memo, Package, Requirement},
};

/// A version with all that goes into its archive.
#[derive(Debug)]
pub(crate) struct Contents {
    pub(crate) kind: Kind,
    pub(crate) files: Files,
    /// The versions of this registry that are among the files, at any depth.
    pub(crate) embeds: BTreeSet<VersionId>,
}

/// What admission makes of a version. Paths are told from the registry's root.
#[derive(Debug)]
pub(crate) struct Verdict {
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Metadata,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) findings: Vec<Finding>,
    /// `None` if the version is withheld.
    pub(crate) contents: Option<Arc<Contents>>,
}

/// The contents of a version that is already published, which stand whatever git says now.
pub(crate) type Shelf<'a> = &'a (dyn Fn(&VersionId) -> Option<Contents> + Sync);

#[derive(Clone)]
struct BySize;

impl Weighter<VersionId, Arc<Contents>> for BySize {
    fn weight(&self, _: &VersionId, contents: &Arc<Contents>) -> u64 {
        files::total_bytes(&contents.files) as u64 + 1
    }
}

/// Judges the versions of one timeline, in any order and from any thread, with the same result.
pub(crate) struct Judge<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    shelf: Shelf<'a>,
    memo: Memo,
    embedded: Cache<VersionId, Arc<Contents>, BySize>,
}

/// Why a dependency can't be embedded.
struct Obstacle {
    rule: Rule,
    /// From the dependency down to the version at fault.
    path: Vec<String>,
    reason: String,
    help: String,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(objects: &'a Objects, timeline: &'a Timeline, shelf: Shelf<'a>) -> Self {
        let embedded = Cache::with_weighter(256, 32 << 20, BySize);
        Self {
            objects,
            timeline,
            shelf,
            memo: Memo::default(),
            embedded,
        }
    }

    /// The version by itself, without its dependencies.
    pub(crate) fn package(&self, landing: &Landing) -> Package {
        package::read(
            &landing.id,
            Folder::read(self.objects, landing.node),
            &self.memo,
        )
    }

    pub(crate) fn verdict(&self, landing: &Landing) -> Verdict {
        let Package {
            kind,
            metadata,
            files,
            mut requirements,
            mut findings,
        } = self.package(landing);
        let mut contents = kind.map(|kind| Contents {
            kind,
            files,
            embeds: BTreeSet::new(),
        });
        if let Some(contents) = &mut contents {
            for requirement in &mut requirements {
                let mut above = vec![landing.id.clone()];
                if let Err(obstacle) = self.embed(landing, requirement, contents, &mut above) {
                    let Obstacle {
                        rule,
                        path,
                        reason,
                        help,
                    } = *obstacle;
                    let message = format!("{} → {}: {reason}", landing.id, path.join(" → "));
                    findings.push(requirement.finding(rule, message, help));
                    if rule == Rule::TooLarge {
                        break;
                    }
                }
            }
            if !findings.iter().any(Finding::withholds) {
                findings.extend(unfit(&contents.files));
            }
        }
        let mut dependencies: Vec<Dependency> = Vec::new();
        for Requirement { dependency, .. } in requirements {
            if !dependencies.contains(&dependency) {
                dependencies.push(dependency);
            }
        }
        let place = |finding: Finding| finding.within(&landing.origin.folder).about(&landing.id);
        Verdict {
            contents: contents
                .filter(|_| !findings.iter().any(Finding::withholds))
                .map(Arc::new),
            kind,
            metadata,
            dependencies,
            findings: findings.into_iter().map(place).collect(),
        }
    }

    /// Pins `requirement`, if it asks for a copy, and adds the copy to `parent`.
    fn embed(
        &self,
        landing: &Landing,
        requirement: &mut Requirement,
        parent: &mut Contents,
        above: &mut Vec<VersionId>,
    ) -> Result<(), Box<Obstacle>> {
        let Some(folder) = &requirement.embed_in else {
            return Ok(());
        };
        let was_removed = |id: &VersionId| {
            let history = self.timeline.types.get(&id.name);
            history.is_some_and(|it| it.state_at(&id.version, landing.seq) == State::Removed)
        };
        // Only a version's contents tell whether a removal had taken it along.
        let mut taken_along = BTreeSet::new();
        let (id, contents) = loop {
            let pinned = pin::pin(self.timeline, landing, requirement, &taken_along)?;
            match self.contents_below(pinned, above) {
                Ok(it) if it.embeds.iter().any(was_removed) => {
                    taken_along.insert(&pinned.id.version)
                }
                contents => break (&pinned.id, contents),
            };
        };
        requirement.dependency.embedded = Some(DependencySource::Registry);
        requirement.dependency.pinned = Some(id.version.clone());
        let contents = contents.map_err(|mut obstacle| {
            obstacle.path.insert(0, id.to_string());
            obstacle
        })?;
        let refuse = |rule, reason: String, help: &str| {
            Err(Box::new(Obstacle {
                rule,
                path: vec![id.to_string()],
                reason,
                help: help.to_owned(),
            }))
        };
        if contents.kind != Kind::Helm {
            return refuse(
                Rule::DependencyMissing,
                "it is not a chart".to_owned(),
                "depend on a chart",
            );
        }
        let folder = format!("{folder}{}-{}/", id.name, id.version);
        if files::below(&parent.files, &folder).next().is_some() && !parent.embeds.contains(id) {
            return refuse(
                Rule::LayoutInvalid,
                format!("{folder} is taken"),
                "rename that folder",
            );
        }
        let copies = contents
            .files
            .iter()
            .map(|(path, blob)| (format!("{folder}{path}"), blob.clone()));
        parent.files.extend(copies);
        parent
            .embeds
            .extend(contents.embeds.iter().chain([id]).cloned());
        match unfit(&parent.files) {
            Some(fault) => refuse(fault.rule, fault.message, &fault.help),
            None => Ok(()),
        }
    }

    /// The contents of a version that those `above` depend on.
    fn contents_below(
        &self,
        landing: &Landing,
        above: &mut Vec<VersionId>,
    ) -> Result<Arc<Contents>, Box<Obstacle>> {
        let refuse = |rule, reason: String, help: &str| {
            Err(Box::new(Obstacle {
                rule,
                path: Vec::new(),
                reason,
                help: help.to_owned(),
            }))
        };
        if above.contains(&landing.id) {
            return refuse(
                Rule::DependencyCycle,
                "this is a cycle".to_owned(),
                "drop one of these dependencies",
            );
        }
        if 2 * above.len() > limits::PATH_DEPTH {
            let reason = format!(
                "this chain is over the limit of {} folders deep",
                limits::PATH_DEPTH
            );
            return refuse(Rule::TooLarge, reason, "shorten it");
        }
        if let Some(contents) = self.embedded.get(&landing.id) {
            return Ok(contents);
        }
        let contents = match (self.shelf)(&landing.id) {
            Some(contents) => contents,
            None => {
                let Package {
                    kind,
                    files,
                    requirements,
                    findings,
                    ..
                } = self.package(landing);
                let fault = findings
                    .into_iter()
                    .find(Finding::withholds)
                    .or_else(|| unfit(&files));
                let (Some(kind), None) = (kind, &fault) else {
                    // Only the rule is named: the words may quote a version that is removed later.
                    let rule = fault.map_or(Rule::KindUnknown, |fault| fault.rule);
                    let help = "depend on a version that is published";
                    return refuse(
                        Rule::DependencyWithheld,
                        format!("it is withheld ({rule})"),
                        help,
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
                contents
            }
        };
        let contents = Arc::new(contents);
        self.embedded.insert(landing.id.clone(), contents.clone());
        Ok(contents)
    }
}

/// Why `files` can't be one archive, if they can't.
fn unfit(files: &Files) -> Option<Finding> {
    let over = |limit: String| {
        let message = format!("with its subcharts, the version is over the limit of {limit}");
        Finding::new(Rule::TooLarge, "", message, "split it")
    };
    if files.len() > limits::VERSION_FILES {
        return Some(over(format!("{} files", limits::VERSION_FILES)));
    }
    if files::total_bytes(files) > limits::VERSION_BYTES {
        return Some(over(limits::size(limits::VERSION_BYTES)));
    }
    files.keys().find_map(|path| {
        let message = format!("in the archive, this path {}", files::path_fault(path)?);
        Some(Finding::new(Rule::PathUnsafe, path, message, "rename it"))
    })
}
