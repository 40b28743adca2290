//! What a reference means, with all that it depends on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Code, Problem, Span};
use crate::{
    domain::{
        DependencySource, Digest, Kind, Name, Range, Reference, State, Version, limits,
        selection::{Skipped, some_of_many},
    },
    snapshot::{Edge, Entry, Obstacle},
};

/// The version that a reference means now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Resolution {
    pub(crate) name: Name,
    pub(crate) version: Version,
    /// The range that the reference was read as.
    pub(crate) range: Range,
    pub(crate) kind: Kind,
    pub(crate) state: State,
    /// Why the version is yanked.
    pub(crate) reason: Option<String>,
    /// Why the type is deprecated.
    pub(crate) deprecated: Option<String>,
    /// The SHA-256 of the files, whatever the compression.
    pub(crate) digest: Digest,
    pub(crate) archive: Archive,
    /// The higher versions in the range, which could not be chosen. Highest first, and at most 100.
    #[serde(default)]
    pub(crate) skipped: Vec<Skipped>,
    /// How many there are in all.
    #[serde(default, rename = "skippedTotal")]
    pub(crate) skipped_total: usize,
    /// At any depth, each after the version that declares it.
    pub(crate) dependencies: Vec<ResolvedDependency>,
}

impl Resolution {
    /// The first few that were skipped, and how many more. It is empty if none was.
    pub(crate) fn skipped_in_words(&self) -> String {
        some_of_many(self.skipped.iter(), self.skipped_total)
    }

    pub(crate) fn skipping(self, mut skipped: Vec<Skipped>) -> Self {
        const LISTED: usize = 100;
        let skipped_total = skipped.len();
        skipped.truncate(LISTED);
        Self {
            skipped,
            skipped_total,
            ..self
        }
    }
}

/// A version's `.tgz`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Archive {
    /// Relative to the request's URL, unless the server has a public URL.
    pub(crate) url: String,
    pub(crate) sha256: Digest,
    pub(crate) size: u64,
}

/// One dependency of the version, or of a version below it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ResolvedDependency {
    pub(crate) name: String,
    /// Null if it is external or does not resolve.
    pub(crate) version: Option<Version>,
    pub(crate) range: Range,
    pub(crate) source: DependencySource,
    /// As the package names it.
    pub(crate) repository: String,
    /// Whether the archive of the version that declares it holds a copy.
    pub(crate) embedded: bool,
    /// The versions that lead here, as `name:version`. The last declares the dependency.
    pub(crate) path: Vec<String>,
    pub(crate) state: Option<State>,
    pub(crate) digest: Option<Digest>,
    pub(crate) archive: Option<Archive>,
    /// Why it can't be followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<Problem>,
}

/// Who uses a version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dependents {
    pub(crate) total: usize,
    pub(crate) dependents: Vec<Dependent>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

/// A version that uses another.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Dependent {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) state: State,
    /// The range that it asks for. Null if it has the version only inside another chart.
    pub(crate) range: Option<Range>,
    /// Whether it holds a copy for good, or only resolves to the version at present.
    pub(crate) embedded: bool,
}

impl<'a> Api<'a> {
    pub(crate) fn find(self, reference: &Reference) -> Result<Entry<'a>, Problem> {
        if let Some(other) = reference
            .registry
            .as_ref()
            .filter(|it| !self.snapshot.head.identity.covers(it))
        {
            let detail = format!("`{other}` is not this registry; ask it, or drop the prefix");
            return Err(Problem::new(Code::ForeignRegistry, detail));
        }
        self.select(&reference.name, reference.spec.range())
    }

    pub(crate) fn resolve(self, reference: &Reference) -> Result<Resolution, Problem> {
        let entry = self.find(reference)?;
        let release = self.release(entry)?;
        let skipped = (entry.of).skipped(reference.spec.range(), Some(entry.version()));
        Ok(Resolution {
            name: entry.of.name.clone(),
            version: entry.version().clone(),
            range: reference.spec.range().clone(),
            kind: release.kind,
            state: entry.state,
            reason: entry.reason().map(str::to_owned),
            deprecated: entry.of.deprecation().map(str::to_owned),
            digest: release.digest,
            archive: self.archive_of(entry, release),
            skipped: Vec::new(),
            skipped_total: 0,
            dependencies: self.dependencies(entry),
        }
        .skipping(skipped))
    }

    pub(crate) fn dependencies(self, entry: Entry<'a>) -> Vec<ResolvedDependency> {
        self.snapshot
            .closure(entry)
            .into_iter()
            .map(|edge| self.dependency(edge))
            .collect()
    }

    fn dependency(self, edge: Edge<'_>) -> ResolvedDependency {
        let Edge {
            path,
            dependency,
            source,
            target,
            obstacle,
        } = edge;
        let path: Vec<String> = path.iter().map(ToString::to_string).collect();
        let problem = obstacle.map(|obstacle| {
            let (code, reason) = match obstacle {
                Obstacle::Missing(unresolved) => (Code::DependencyMissing, unresolved.to_string()),
                Obstacle::Cycle => (Code::DependencyCycle, "this is a cycle".to_owned()),
                Obstacle::TooDeep => (
                    Code::DependencyMissing,
                    format!("this chain is over the limit of {}", limits::PATH_DEPTH),
                ),
            };
            let last = match target {
                Some(target) => target.record.id.to_string(),
                None => format!("{} {}", dependency.name, dependency.range),
            };
            Problem::new(code, format!("{} → {last}: {reason}", path.join(" → ")))
        });
        ResolvedDependency {
            name: dependency.name.clone(),
            version: target
                .map(Entry::version)
                .or(dependency.pinned.as_ref())
                .cloned(),
            range: dependency.range.clone(),
            source,
            repository: dependency.repository.clone(),
            embedded: dependency.embedded.is_some(),
            path,
            state: target.map(|target| target.state),
            digest: target.and_then(|target| Some(target.record.release()?.digest)),
            archive: target.and_then(|target| self.archive(target)),
            problem,
        }
    }

    pub(crate) fn dependents(self, entry: Entry<'_>, span: Span) -> Dependents {
        let page = span.of(
            self.snapshot.dependents(&entry.record.id),
            |(user, dependency)| Dependent {
                name: user.of.name.clone(),
                version: user.version().clone(),
                state: user.state,
                range: dependency.map(|it| it.range.clone()),
                embedded: dependency.is_none_or(|it| it.embedded.is_some()),
            },
        );
        Dependents {
            total: page.total,
            dependents: page.items,
            next_offset: page.next_offset,
        }
    }
}
