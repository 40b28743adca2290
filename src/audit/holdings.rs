//! What a data folder or a server has published, and whether it really has the bytes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use super::{Fault, FaultKind};
use crate::{
    api::{Filter, Problem, Status, TypeList},
    client::Remote,
    domain::{Digest, ObjectId, State, VersionId},
    history::BranchChoice,
    snapshot::{Snapshot, plain_archive_path},
    store::{self, Glimpse},
};

/// How often something is read that a sync may be changing meanwhile.
const ATTEMPTS: usize = 3;
const RESTORE: &str =
    "if history was ever rewritten, restore the folder from a replica or a backup";

/// What is compared of a version.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) struct Facts {
    pub(super) state: State,
    pub(super) digest: Option<Digest>,
    pub(super) sha256: Option<Digest>,
}

pub(super) type Versions = BTreeMap<VersionId, Facts>;

pub(super) fn versions_of(snapshot: &Snapshot) -> Versions {
    let entries = snapshot.types().flat_map(|it| it.versions());
    let facts = entries.map(|entry| {
        let release = entry.record.release();
        let facts = Facts {
            state: entry.state,
            digest: release.map(|it| it.digest),
            sha256: release.map(|it| it.sha256),
        };
        (entry.record.id.clone(), facts)
    });
    facts.collect()
}

/// What is audited.
pub(crate) enum Holder {
    Folder(PathBuf),
    Server(Box<Remote>),
}

impl Holder {
    /// The branch that it follows.
    pub(crate) fn branch(&self) -> Result<BranchChoice> {
        Ok(match self {
            Self::Folder(folder) => store::branch_of(folder),
            Self::Server(server) => (ask::<Status>(server, "status")?.branch)
                .map_or(BranchChoice::Default, BranchChoice::Named),
        })
    }

    pub(crate) fn holdings(&self) -> Result<Holdings> {
        match self {
            Self::Folder(folder) => Holdings::of_folder(folder),
            Self::Server(server) => Holdings::of_server(server),
        }
    }
}

#[derive(Default)]
pub(crate) struct Holdings {
    pub(super) commit: Option<ObjectId>,
    pub(super) is_rewritten: bool,
    /// Whether yanks and withheld versions are unknown, as they are without `state.json`.
    pub(super) lacks_states: bool,
    pub(super) versions: Versions,
    /// Why each of these archives is not what its record says.
    pub(super) damaged: BTreeMap<VersionId, String>,
    /// Of the folder's own files.
    pub(super) faults: Vec<Fault>,
    pub(super) notes: Vec<String>,
}

impl Holdings {
    fn of_folder(folder: &Path) -> Result<Self> {
        let mut glimpse = Glimpse::of(folder)?;
        for _ in 1..ATTEMPTS {
            if glimpse.store().has_whole_ledger() {
                break;
            }
            thread::sleep(Duration::from_millis(200));
            glimpse = Glimpse::of(folder)?;
        }
        let (store, summary) = (glimpse.store(), glimpse.summary.clone().unwrap_or_default());
        let names = store.names().chain(summary.types.keys());
        let mut holdings = Self {
            commit: summary.head.commit,
            is_rewritten: summary.head.rewritten.is_some() || store.rewritten().is_some(),
            lacks_states: glimpse.summary.is_none(),
            versions: versions_of(&Snapshot::new(None, store, &summary, names)),
            ..Self::default()
        };
        let mut fault = |message: String, help: String| {
            (holdings.faults).push(Fault::new(FaultKind::Damaged, message, help));
        };
        if let lost @ 1.. = summary.head.recorded.saturating_sub(store.count()) {
            fault(
                format!("both copies of the ledger have lost {lost} of their versions"),
                format!("restart the server, which finds them again in git; {RESTORE}"),
            );
        } else if !store.has_whole_ledger() {
            fault(
                "`ledger` and `ledger.copy` differ, or have a broken line".to_owned(),
                "restart the server, which mends each from the other".to_owned(),
            );
        }
        if glimpse.summary.is_none() {
            fault(
                "`state.json` is absent or broken, so yanks and withheld versions are not compared"
                    .to_owned(),
                "restart the server, which makes it again from git".to_owned(),
            );
        }
        let records: Vec<_> = store.all().collect();
        let damaged = records.into_par_iter().filter_map(|record| {
            let release = record.release()?;
            store.archives().read_verified(release).err()?;
            let path = store.archives().path(release.sha256);
            let why = format!("{} is absent or has other bytes", path.display());
            Some((record.id.clone(), why))
        });
        holdings.damaged = damaged.collect();
        if !holdings.damaged.is_empty() {
            let later = Glimpse::of(folder)?;
            let is_removed = |id: &_| {
                later
                    .store()
                    .get(id)
                    .is_some_and(|it| it.removal().is_some())
            };
            holdings.damaged.retain(|id, _| !is_removed(id));
        }
        if let strays @ [first, ..] = store.strays()?.as_slice() {
            holdings.notes.push(format!(
                "no version has {} of the archives, such as {}; a sync is under way or broke off, and the next start sets them aside",
                strays.len(),
                first.display()
            ));
        }
        holdings.note_set_aside(store.archives().set_aside()?.len());
        Ok(holdings)
    }

    fn note_set_aside(&mut self, count: usize) {
        if count > 0 {
            self.notes.push(format!(
                "the data folder's `set-aside` has {count} archives that the ledger does not name; {RESTORE}, and otherwise delete them"
            ));
        }
    }

    fn of_server(server: &Remote) -> Result<Self> {
        let mut holdings = Self::default();
        for _ in 0..ATTEMPTS {
            let status: Status = ask(server, "status")?;
            (holdings.commit, holdings.is_rewritten) = (status.commit, status.rewritten);
            holdings.versions = list(server)?;
            holdings.notes.clear();
            holdings.note_set_aside(status.archives_set_aside);
            if ask::<Status>(server, "status")?.commit == status.commit {
                break;
            }
        }
        for (id, facts) in &holdings.versions {
            let Some(sha256) = facts.sha256 else { continue };
            let why = match server.fresh(&plain_archive_path(id)) {
                Ok(bytes) if Digest::of(&bytes) == sha256 => continue,
                Ok(_) => format!("its download does not have the SHA-256 {sha256}"),
                Err(error) => match error.downcast_ref::<Problem>() {
                    // It was removed after it was listed.
                    Some(problem) if problem.status == 410 => continue,
                    Some(problem)
                        if problem.status == 404 || &*problem.code == "archive-damaged" =>
                    {
                        format!("its download answers {} {}", problem.status, problem.code)
                    }
                    _ => return Err(error.context(format!("can't download {id}"))),
                },
            };
            holdings.damaged.insert(id.clone(), why);
        }
        Ok(holdings)
    }
}

fn ask<T: DeserializeOwned>(server: &Remote, path: &str) -> Result<T> {
    // No refusal here is the audit's answer, so none may pass for a no.
    let body = (server.fresh(&format!("api/v1/{path}"))).map_err(|it| anyhow::anyhow!("{it:#}"))?;
    serde_json::from_slice(&body)
        .context("the server does not answer as Charthouse does; check the URL")
}

fn list(server: &Remote) -> Result<Versions> {
    let (mut versions, mut next) = (Versions::new(), Some(0));
    while let Some(offset) = next {
        let path = format!("types?offset={offset}&limit={}", Filter::LONGEST_PAGE);
        let page: TypeList = ask(server, &path)?;
        next = page.next_offset.filter(|next| *next > offset);
        for name in page.types.iter().map(|it| &it.name) {
            let page = |query: &[(&str, String)]| {
                let query = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(query)
                    .finish();
                ask(server, &format!("types/{name}?{query}"))
            };
            for it in Remote::all_pages(page)?.versions {
                let facts = Facts {
                    state: it.state,
                    digest: it.digest,
                    sha256: it.archive.map(|archive| archive.sha256),
                };
                versions.insert(VersionId::new(name, &it.version), facts);
            }
        }
    }
    Ok(versions)
}
