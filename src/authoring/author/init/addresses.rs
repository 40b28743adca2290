//! Works out which of the repositories that dependencies name are this registry.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{Dependency, Range, RegistryIdentity, normalize_url};
use indicatif::ProgressBar;
use rayon::prelude::*;
use url::Url;

use crate::{
    authoring::author::{Workspace, downloads::start_stage},
    package::Requirement,
    registry::history::{CommittedVersion, Timeline},
    sys::net::without_credentials,
};

/// With this many matches, a repository may also have charts that come from elsewhere.
const MANY_MATCHES: usize = 10;
/// With fewer matches than this, ranges may match a chart of the same name by coincidence.
const FEW_MATCHES: usize = 3;
/// Helm's first two repositories were shut down, and their archives moved.
const RETIRED: [(&str, &str); 2] = [
    (
        "https://kubernetes-charts.storage.googleapis.com",
        "https://charts.helm.sh/stable",
    ),
    (
        "https://kubernetes-charts-incubator.storage.googleapis.com",
        "https://charts.helm.sh/incubator",
    ),
];

/// What the dependencies in a repository's history say about addresses.
#[derive(Default)]
pub(super) struct Addresses {
    /// The registry's own URLs that the settings lack.
    pub(super) urls: Vec<String>,
    /// The alias that means this registry, if the settings lack it.
    pub(super) name: Option<String>,
    /// The retired repositories that dependencies name, each with the address of its archives.
    pub(super) mirrors: Vec<(String, String)>,
}

/// The dependencies on one repository.
struct Evidence {
    example: Dependency,
    /// Whether history satisfied each chart name and wanted version.
    wanted: BTreeMap<(String, String), bool>,
    has_exact_match: bool,
    /// Whether a folder still has one of the dependents.
    is_current: bool,
}

impl Evidence {
    fn matches(&self) -> impl Iterator<Item = &String> {
        (self.wanted.iter().filter(|(_, is_match)| **is_match)).map(|((name, _), _)| name)
    }

    /// `has_other_address` says whether a chart of that name is known to be referred to otherwise.
    fn shows_own(&self, has_other_address: impl Fn(&String) -> bool) -> bool {
        let match_count = self.matches().count();
        let matched = BTreeSet::from_iter(self.matches()).len();
        let named = BTreeSet::from_iter(self.wanted.keys().map(|(name, _)| name)).len();
        // Many publishers once copied their charts to the retired repositories.
        let address = normalize_url(&self.example.repository);
        let is_shared = RETIRED.iter().any(|(old, _)| normalize_url(old) == address);
        let may_be_coincidence = match_count < FEW_MATCHES
            && !self.has_exact_match
            && self.matches().any(has_other_address);
        5 * match_count >= 4 * self.wanted.len()
            && (matched == named || (match_count >= MANY_MATCHES && 3 * matched >= 2 * named))
            && !may_be_coincidence
            && (self.is_current || !is_shared)
    }
}

impl Addresses {
    /// `released_at` is an address that is known to be the registry's.
    pub(super) fn find(
        workspace: &Workspace,
        released_at: Option<&str>,
        progress: &ProgressBar,
    ) -> Self {
        let (timeline, registry) = (&workspace.timeline, workspace.registry());
        let versions = Vec::from_iter(timeline.versions());
        start_stage(progress, "versions read", versions.len());
        let requirements: Vec<(&CommittedVersion, Requirement)> = (versions.into_par_iter())
            .inspect(|_| progress.inc(1))
            .flat_map_iter(|committed| {
                (registry.requirements(committed).into_iter())
                    .map(move |requirement| (committed, requirement))
            })
            .filter(|(_, requirement)| requirement.needs_embedding())
            .collect();
        let mut by_address = BTreeMap::<String, Evidence>::new();
        let mut local_names = BTreeSet::new();
        for (dependent, requirement) in &requirements {
            let dependency = &requirement.dependency;
            if !dependency.has_remote_repository() {
                local_names.insert(&dependency.name);
                continue;
            }
            let address = (dependency.repository_alias()).map_or_else(
                || normalize_url(&dependency.repository),
                |alias| format!("@{alias}"),
            );
            let evidence = by_address.entry(address).or_insert_with(|| Evidence {
                example: dependency.clone(),
                wanted: BTreeMap::new(),
                has_exact_match: false,
                is_current: false,
            });
            let wanted = (requirement.locked.as_ref())
                .map_or_else(|| dependency.range.clone(), Range::exactly);
            let is_match = was_in_history(timeline, dependent, &dependency.name, &wanted);
            evidence.is_current |= timeline.types[&dependent.id.name]
                .current_contents(dependent)
                .is_some();
            evidence.has_exact_match |= is_match && wanted.exact().is_some();
            *evidence
                .wanted
                .entry((dependency.name.clone(), wanted.to_string()))
                .or_default() |= is_match;
        }

        let is_retired_and_used =
            |(old, _): &(&str, &str)| by_address.contains_key(&normalize_url(old));
        let mirrors = RETIRED.into_iter().filter(is_retired_and_used);
        let mirrors = mirrors
            .map(|(old, new)| (old.to_owned(), new.to_owned()))
            .collect();
        let mut known = timeline.identity.clone();
        known.extend(None, &Vec::from_iter(released_at.map(str::to_owned)));
        let (mut own, foreign): (Vec<&Evidence>, Vec<_>) = (by_address.values())
            .filter(|evidence| !known.matches_repository(&evidence.example.repository))
            .partition(|evidence| {
                evidence.shows_own(|name| released_at.is_some() || local_names.contains(name))
            });
        own.sort_by_key(|evidence| usize::MAX - evidence.matches().count());
        // An entry of `urls` also covers every address under it.
        let covers_foreign = |url: &String| {
            let mut identity = RegistryIdentity::default();
            identity.extend(None, std::slice::from_ref(url));
            foreign
                .iter()
                .any(|evidence| identity.matches_repository(&evidence.example.repository))
        };
        let urls = (released_at
            .into_iter()
            .filter(|url| !timeline.identity.matches_repository(url)))
        .chain(
            own.iter()
                .map(|evidence| evidence.example.repository.as_str()),
        );
        Self {
            urls: (urls
                .filter_map(public_url)
                .filter(|url| !covers_foreign(url)))
            .collect(),
            name: (own
                .iter()
                .find_map(|evidence| evidence.example.repository_alias()))
            .map(str::to_owned),
            mirrors,
        }
    }
}

/// Returns whether a version of `name` in `wanted` had been committed when `dependent` was.
fn was_in_history(
    timeline: &Timeline,
    dependent: &CommittedVersion,
    name: &str,
    wanted: &Range,
) -> bool {
    // A chart that wraps another publisher's often copies its name and its version.
    let history = timeline
        .types
        .get(name)
        .filter(|_| dependent.id.name.as_str() != name);
    let was_committed = |committed: &CommittedVersion| {
        (committed.with_replaced())
            .any(|committed| committed.commit_index <= dependent.commit_index)
    };
    history.is_some_and(|history| match wanted.exact() {
        Some(version) => history
            .versions
            .get(version)
            .is_some_and(|committed| was_committed(committed)),
        None => (history.versions.iter().rev())
            .any(|(version, committed)| was_committed(committed) && wanted.matches(version)),
    })
}

/// Returns a repository's address without what may be secret, or `None` if it is not a URL.
pub(super) fn public_url(address: &str) -> Option<String> {
    let url = Url::parse(address)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https" | "oci") && url.has_host())?;
    let url = without_credentials(&url);
    let address = url[..url::Position::AfterPath].trim_end_matches('/');
    Some(
        address
            .strip_suffix("/index.yaml")
            .unwrap_or(address)
            .to_owned(),
    )
}
