//! Lists the versions that a data folder or a server has published, and checks their archives.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use charthouse_core::{Digest, ObjectId, VersionId};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::report::{AuditFinding, AuditFindingKind, VersionFacts};
use crate::{
    api::{
        DownloadQuery, MAX_PAGE_SIZE, ProblemClass, ProblemCode, Query, Status, TypeDetail,
        TypeList, TypesQuery,
    },
    client::{ClientError, RemoteRegistry, collect_pages, remote::versions_query},
    registry::{
        history::BranchChoice,
        snapshot::{Snapshot, plain_archive_path},
        store::{self, ReadOnlyStore},
    },
};

/// How many times to read data that a concurrent sync may be changing.
const ATTEMPTS: usize = 3;
const RESTORE_HELP: &str =
    "if history was ever rewritten, restore the folder from a replica or a backup";

pub(super) type VersionMap = BTreeMap<VersionId, VersionFacts>;

pub(super) fn versions_of(snapshot: &Snapshot) -> VersionMap {
    let entries = snapshot
        .types()
        .flat_map(|type_entry| type_entry.versions());
    let facts = entries.map(|entry| {
        let release = entry.record.archive();
        let facts = VersionFacts {
            state: entry.state,
            digest: release.map(|archive| archive.digest),
            sha256: release.map(|archive| archive.sha256),
        };
        (entry.record.id.clone(), facts)
    });
    facts.collect()
}

/// The data folder or the server to audit.
pub(crate) enum AuditTarget {
    Folder(PathBuf),
    Server(Box<RemoteRegistry>),
}

impl AuditTarget {
    /// Returns the branch that the data folder or the server follows.
    pub(crate) fn branch(&self) -> Result<BranchChoice> {
        Ok(match self {
            Self::Folder(folder) => store::followed_branch(folder),
            Self::Server(server) => (get_json::<Status>(server, "status")?.branch)
                .map_or(BranchChoice::Default, BranchChoice::Named),
        })
    }

    pub(crate) fn inventory(&self) -> Result<Inventory> {
        match self {
            Self::Folder(folder) => Inventory::from_folder(folder),
            Self::Server(server) => Inventory::from_server(server),
        }
    }
}

/// What an [`AuditTarget`] has published, and any damage found while reading it.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(super) commit: Option<ObjectId>,
    /// Whether the archives were downloaded from a server, and not read from a data folder.
    pub(super) is_from_server: bool,
    pub(super) is_rewritten: bool,
    /// Whether `state.json` is missing or unreadable, so that yanked and withheld states are
    /// unknown.
    pub(super) is_state_file_missing: bool,
    pub(super) versions: VersionMap,
    /// The versions whose archives don't match their records, each with the reason.
    pub(super) damaged: BTreeMap<VersionId, String>,
    /// Findings about the data folder's own files.
    pub(super) findings: Vec<AuditFinding>,
    pub(super) notes: Vec<String>,
}

impl Inventory {
    fn from_folder(folder: &Path) -> Result<Self> {
        let mut view = ReadOnlyStore::open(folder)?;
        for _ in 1..ATTEMPTS {
            if view.store().has_intact_ledger() {
                break;
            }
            thread::sleep(Duration::from_millis(200));
            view = ReadOnlyStore::open(folder)?;
        }
        let (store, summary) = (view.store(), view.summary.clone().unwrap_or_default());
        let names = store.names().chain(summary.types.keys());
        let mut inventory = Self {
            commit: summary.head.commit,
            is_rewritten: summary.head.rewritten.is_some() || store.rewrite_finding().is_some(),
            is_state_file_missing: view.summary.is_none(),
            versions: versions_of(&Snapshot::new(None, store, &summary, names)),
            ..Self::default()
        };
        let mut report_damage = |message: String, help: String| {
            (inventory.findings).push(AuditFinding::new(AuditFindingKind::Damaged, message, help));
        };
        if let lost @ 1.. = summary.head.recorded.saturating_sub(store.count()) {
            report_damage(
                format!("both copies of the ledger have lost {lost} of their versions"),
                format!("restart the server, which recovers them from git; {RESTORE_HELP}"),
            );
        } else if !store.has_intact_ledger() {
            report_damage(
                "`ledger` and `ledger.copy` differ, or have a damaged line".to_owned(),
                "restart the server, which repairs each from the other".to_owned(),
            );
        }
        if view.summary.is_none() {
            report_damage(
                "`state.json` is missing or damaged, so yanks and withheld versions are not compared"
                    .to_owned(),
                "restart the server, which rebuilds it from git".to_owned(),
            );
        }
        let records: Vec<_> = store.all().collect();
        let damaged = records.into_par_iter().filter_map(|record| {
            let release = record.archive()?;
            store.archives().read_verified(release).err()?;
            let path = store.archives().path(release.sha256);
            let reason = format!("{} is missing or its contents have changed", path.display());
            Some((record.id.clone(), reason))
        });
        inventory.damaged = damaged.collect();
        if !inventory.damaged.is_empty() {
            let later = ReadOnlyStore::open(folder)?;
            let is_removed = |id: &_| {
                later
                    .store()
                    .get(id)
                    .is_some_and(|record| record.removal_reason().is_some())
            };
            inventory.damaged.retain(|id, _| !is_removed(id));
        }
        if let unreferenced @ [first, ..] = store.unreferenced_archives()?.as_slice() {
            inventory.notes.push(format!(
                "{} of the archives belong to no version, such as {}; a sync is running or was interrupted, and the server will set them aside when it next starts",
                unreferenced.len(),
                first.display()
            ));
        }
        inventory.note_set_aside(store.archives().list_set_aside()?.len());
        Ok(inventory)
    }

    fn note_set_aside(&mut self, count: usize) {
        if count > 0 {
            self.notes.push(format!(
                "the data folder's `set-aside` has {count} archives that the ledger does not list; {RESTORE_HELP}, and otherwise delete them"
            ));
        }
    }

    fn from_server(server: &RemoteRegistry) -> Result<Self> {
        let mut inventory = Self {
            is_from_server: true,
            ..Self::default()
        };
        for _ in 0..ATTEMPTS {
            let status: Status = get_json(server, "status")?;
            (inventory.commit, inventory.is_rewritten) = (status.commit, status.rewritten);
            inventory.versions = list_versions(server)?;
            inventory.notes.clear();
            inventory.note_set_aside(status.archives_set_aside);
            if get_json::<Status>(server, "status")?.commit == status.commit {
                break;
            }
        }
        for (id, facts) in &inventory.versions {
            let Some(sha256) = facts.sha256 else { continue };
            let query = DownloadQuery { count: Some(false) }.to_query_string();
            let reason = match server.get_uncached(&format!("{}?{query}", plain_archive_path(id))) {
                Ok(bytes) if Digest::of(&bytes) == sha256 => continue,
                Ok(_) => format!("its download does not have the SHA-256 {sha256}"),
                // The version was removed after it was listed.
                Err(ClientError::Rejected(problem)) if problem.class() == ProblemClass::Removed => {
                    continue;
                }
                Err(ClientError::Rejected(problem))
                    if problem.class() == ProblemClass::Missing
                        || problem.code == ProblemCode::ArchiveDamaged =>
                {
                    format!(
                        "its download fails with {} {}",
                        problem.status, problem.code
                    )
                }
                Err(error) => {
                    return Err(error.into_message().context(format!("can't download {id}")));
                }
            };
            inventory.damaged.insert(id.clone(), reason);
        }
        Ok(inventory)
    }
}

fn get_json<T: DeserializeOwned>(server: &RemoteRegistry, path: &str) -> Result<T> {
    // A rejection is not a negative answer here: exit status 1 means that the audit found a problem.
    let body =
        (server.get_uncached(&format!("api/v1/{path}"))).map_err(ClientError::into_message)?;
    serde_json::from_slice(&body)
        .context("the response is not from a Charthouse server; check the URL")
}

fn list_versions(server: &RemoteRegistry) -> Result<VersionMap> {
    let list: TypeList = collect_pages(|offset| {
        let query = TypesQuery {
            kind: None,
            keyword: None,
            offset: Some(offset),
            limit: Some(MAX_PAGE_SIZE),
        };
        get_json(server, &format!("types?{}", query.to_query_string()))
    })?;
    let mut versions = VersionMap::new();
    for name in list.types.iter().map(|summary| &summary.name) {
        let detail: TypeDetail = collect_pages(|offset| {
            get_json(server, &format!("types/{name}?{}", versions_query(offset)))
        })?;
        for listed in detail.versions {
            let facts = VersionFacts {
                state: listed.state,
                digest: listed.digest,
                sha256: listed.archive.map(|archive| archive.sha256),
            };
            versions.insert(VersionId::new(name, &listed.version), facts);
        }
    }
    Ok(versions)
}
