//! From a package to a verdict: whether it can work, with its dependencies pinned and embedded.

mod embed;
mod outside;
mod pin;
mod survey;
mod working;

use std::{collections::BTreeSet, sync::Arc};

use quick_cache::{Weighter, sync::Cache};
pub(crate) use survey::Survey;

use self::embed::Obstacle;
use crate::{
    domain::{Blob, Dependency, Files, Finding, Kind, Metadata, Rule, VersionId, files, limits},
    history::{Folder, Landing, Objects, Timeline, Unreadable, Vendored},
    package::{self, Imported, Memo, Package, Requirement},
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
    /// Whether it is withheld only because a dependency has not been vendored.
    pub(crate) is_waiting: bool,
    /// The archive, if the version brings its own.
    pub(crate) imported: Option<Imported>,
}

/// The contents of a version that is already published, which stand whatever git says now.
pub(crate) type Shelf<'a> = &'a (dyn Fn(&VersionId) -> Option<Contents> + Sync);

#[derive(Clone)]
struct BySize;

impl<K> Weighter<K, Arc<Contents>> for BySize {
    fn weight(&self, _: &K, contents: &Arc<Contents>) -> u64 {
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
    /// By path. Only those that need nothing more, since that would depend on who asks.
    vendored: Cache<String, Arc<Contents>, BySize>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(objects: &'a Objects, timeline: &'a Timeline, shelf: Shelf<'a>) -> Self {
        Self {
            objects,
            timeline,
            shelf,
            memo: Memo::default(),
            embedded: Cache::with_weighter(256, 32 << 20, BySize),
            vendored: Cache::with_weighter(64, 32 << 20, BySize),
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
            imported,
        } = self.package(landing);
        findings.extend(self.timeline.gap_before(landing).map(|it| *it.finding("")));
        let mut contents = kind.map(|kind| Contents {
            kind,
            files,
            embeds: BTreeSet::new(),
        });
        let mut unvendored = 0;
        if let Some(contents) = &mut contents {
            for requirement in &mut requirements {
                let mut above = vec![landing.id.clone()];
                if let Err(obstacle) = self.embed(landing, requirement, contents, &mut above) {
                    let Obstacle {
                        rule,
                        path,
                        reason,
                        help,
                        needs_vendoring,
                    } = *obstacle;
                    unvendored += usize::from(needs_vendoring);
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
        let dependencies = distinct_dependencies(requirements);
        let place = |finding: Finding| finding.within(&landing.origin.folder).about(&landing.id);
        let faults = findings.iter().filter(|it| it.withholds()).count();
        Verdict {
            is_waiting: faults > 0 && faults == unvendored,
            contents: contents
                .filter(|_| !findings.iter().any(Finding::withholds))
                .map(Arc::new),
            kind,
            metadata,
            dependencies,
            imported,
            findings: findings.into_iter().map(place).collect(),
        }
    }

    /// A vendored archive by itself.
    pub(crate) fn vendored(&self, it: &Vendored) -> Package {
        match self.vendored_archive(it) {
            Ok(archive) => Package {
                kind: Some(Kind::Helm),
                ..package::read_vendored(&archive, &it.name, &it.version, &self.memo)
            },
            Err(fault) => Package {
                findings: vec![*fault],
                ..Package::default()
            },
        }
    }

    fn vendored_archive(&self, it: &Vendored) -> Result<Blob, Box<Finding>> {
        let unreadable = |error: Unreadable| error.finding("");
        let size = self.objects.size(it.node.id).map_err(unreadable)?;
        if size > limits::FILE_BYTES || !it.node.mode.is_file() {
            let limit = limits::size(limits::FILE_BYTES);
            let message = format!("this is not a regular file within the limit of {limit}");
            return Err(Finding::new(Rule::TooLarge, "", message, "replace it").into());
        }
        self.objects.blob(it.node.id).map_err(unreadable)
    }
}

/// Two aliases of one chart are one dependency.
pub(crate) fn distinct_dependencies(requirements: Vec<Requirement>) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for Requirement { dependency, .. } in requirements {
        if !dependencies.contains(&dependency) {
            dependencies.push(dependency);
        }
    }
    // It is kept for as long as the version is served.
    dependencies.shrink_to_fit();
    dependencies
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
