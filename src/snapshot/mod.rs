//! The registry at one commit. It never changes, and only the search index lives beside it.

mod closure;
mod entry;
mod helm_index;
mod models;
mod oci;
mod search;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

pub(crate) use closure::{Edge, Obstacle};
pub(crate) use entry::{Entry, Type};
pub(crate) use helm_index::{IndexView, archive_path, plain_archive_path};
pub(crate) use oci::{Content, MANIFEST_TYPE, kcl_sum, tag_order};
pub(crate) use search::{Hit, Search, searchable};

use crate::{
    domain::{
        Digest, Finding, Name, Range, Rule, Version, VersionId,
        selection::{self, Miss},
        suggest,
    },
    store::{Archives, Head, Store, Summary},
};

pub(crate) struct Snapshot {
    pub(crate) head: Head,
    pub(crate) archives: Arc<Archives>,
    types: BTreeMap<Name, Arc<Type>>,
    models: Arc<models::ModelCache>,
    ledger: OnceLock<Digest>,
}

/// Why a name and a range have no answer.
#[derive(Debug)]
pub(crate) enum Unresolved {
    NoType {
        name: String,
        nearest: Option<Name>,
    },
    NoVersion {
        name: Name,
        range: Range,
        miss: Miss,
        /// The highest version in the range that only waits for `vendor`.
        waiting: Option<Version>,
    },
    /// The range has a published version, but only in an older major than one that is waiting.
    Waiting {
        awaited: VersionId,
        older: Version,
    },
}

impl std::fmt::Display for Unresolved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoType { name, nearest } => f.write_str(&selection::no_type(
                name,
                nearest.as_ref().map(Name::as_str),
            )),
            Self::NoVersion {
                name,
                range,
                miss,
                waiting,
            } => {
                f.write_str(&miss.explain(name, range))?;
                waiting.iter().try_for_each(|version| {
                    let fix = selection::VENDOR_IT;
                    write!(
                        f,
                        "; {version} is waiting for a dependency to be vendored, so {fix}"
                    )
                })
            }
            Self::Waiting { awaited, older } => f.write_str(&selection::explain_wait(
                &awaited.name,
                &awaited.version,
                older,
            )),
        }
    }
}

impl Entry<'_> {
    /// This version, unless `range` has a newer major that only waits for `vendor`.
    pub(crate) fn standing_in(self, range: &Range) -> Result<Self, Box<Unresolved>> {
        let skipped = self.of.skipped(range, Some(self.version()));
        selection::awaited(self.version(), &skipped).map_or(Ok(self), |awaited| {
            Err(Box::new(Unresolved::Waiting {
                awaited: VersionId::new(&self.of.name, awaited),
                older: self.version().clone(),
            }))
        })
    }
}

impl Snapshot {
    /// The snapshot after `previous`, in which the types `changed` are as `store` and `summary`
    /// have them. The others are shared.
    pub(crate) fn new<'a>(
        previous: Option<&Self>,
        store: &Store,
        summary: &Summary,
        changed: impl IntoIterator<Item = &'a Name>,
    ) -> Self {
        let mut types = previous
            .map(|previous| previous.types.clone())
            .unwrap_or_default();
        let models = previous.map(|it| it.models.clone()).unwrap_or_default();
        for name in changed {
            let standing = summary.types.get(name).cloned().unwrap_or_default();
            let after = Arc::new(Type::new(name, store.of_type(name), standing));
            if let Some(before) = types.insert(name.clone(), after.clone()) {
                models.drop_removed(&before, &after);
            }
        }
        Self {
            head: summary.head.clone(),
            archives: store.archives().clone(),
            types,
            models,
            ledger: OnceLock::new(),
        }
    }

    /// The types that have a version, by name.
    pub(crate) fn types(&self) -> impl Iterator<Item = &Type> + Clone {
        self.types
            .values()
            .map(|it| &**it)
            .filter(|it| it.has_versions())
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Type, Box<Unresolved>> {
        self.types
            .get(name)
            .map(|it| &**it)
            .filter(|it| it.has_versions())
            .ok_or_else(|| {
                let nearest = suggest::nearest(name, self.types().map(|it| it.name.as_str()));
                let nearest = nearest.and_then(|nearest| nearest.parse().ok());
                Box::new(Unresolved::NoType {
                    name: name.to_owned(),
                    nearest,
                })
            })
    }

    pub(crate) fn entry(&self, id: &VersionId) -> Option<Entry<'_>> {
        self.types.get(&id.name)?.version(&id.version)
    }

    pub(crate) fn resolve(&self, name: &str, range: &Range) -> Result<Entry<'_>, Box<Unresolved>> {
        let found = self.get(name)?;
        let chosen = found.select(range).map_err(|miss| {
            let waiting = found.skipped(range, None).into_iter().find(|it| it.waiting);
            Box::new(Unresolved::NoVersion {
                name: found.name.clone(),
                range: range.clone(),
                miss,
                waiting: waiting.map(|it| it.version),
            })
        })?;
        chosen.standing_in(range)
    }

    /// A hash of every name, version and digest that is served. Replicas that agree have the same.
    pub(crate) fn ledger(&self) -> Digest {
        *self.ledger.get_or_init(|| {
            Digest::of_parts(
                self.types()
                    .filter_map(Type::ledger)
                    .map(|digest| *digest.as_bytes()),
            )
        })
    }

    /// What is wrong with `charthouse.yaml` and with each `type.yaml`.
    pub(crate) fn settings_errors(&self) -> impl Iterator<Item = &Finding> {
        let of_types = self.types.values().flat_map(|it| &it.standing.findings);
        (self.head.findings.iter().chain(of_types)).filter(|it| it.rule == Rule::SettingsInvalid)
    }

    /// What keeps a folder from being served as it is.
    pub(crate) fn problems(&self) -> impl Iterator<Item = &Finding> {
        let of_types = self.types.values().flat_map(|it| {
            let withheld = it
                .standing
                .withheld
                .iter()
                .flat_map(|record| &record.findings);
            it.standing
                .findings
                .iter()
                .chain(withheld.filter(|finding| finding.withholds()))
        });
        self.head
            .rewritten
            .iter()
            .chain(&self.head.findings)
            .chain(of_types)
    }
}
