//! Defines what the store keeps. The JSON of these types is the data folder's format, so field
//! names must not change.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use charthouse_core::{
    Dependency, Digest, Files, Finding, Kind, Metadata, Name, ObjectId, RegistryIdentity, Rule,
    Timestamp, Version, VersionId,
};
use serde::{Deserialize, Serialize};

use crate::{
    package::ResolvedPackage,
    registry::history::{
        Authorship, Branch, ListingTimes, Origin,
        settings::{Settings, TypeConfig},
    },
};

/// One version, with the result of its admission.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) id: VersionId,
    /// `None` for a removed version that is no longer in history.
    pub(crate) origin: Option<Origin>,
    /// `None` for a removed version, and if the commit is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) authorship: Option<Arc<Authorship>>,
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Arc<Metadata>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependencies: Vec<Dependency>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
    /// Whether the version is withheld only because a dependency has not been vendored.
    #[serde(
        default,
        rename = "waiting",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub(crate) is_waiting: bool,
    /// Whether the version is withheld only until the registry has settings, and perhaps `vendor`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) needs_settings: bool,
    /// The version as it is written in the manifest, if that omits parts, as `1.2` does.
    #[serde(default, rename = "spelling", skip_serializing_if = "Option::is_none")]
    pub(crate) short_version: Option<Box<str>>,
    pub(crate) outcome: VersionOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VersionOutcome {
    Published(StoredArchive),
    Withheld,
    Removed { reason: String },
}

/// The archive of a published version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredArchive {
    pub(crate) kind: Kind,
    /// The digest of the files, which doesn't depend on compression.
    pub(crate) digest: Digest,
    pub(crate) sha256: Digest,
    pub(crate) size: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) embeds: Vec<VersionId>,
    /// Whether the archive has files from outside the version's folder, so that the folder's tree
    /// doesn't determine it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reads_outside: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) imported: Option<Box<ImportDetails>>,
    /// A KCL module's checksum, as kpm computes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kcl_sum: Option<Digest>,
}

/// Details of an imported archive's original publication.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ImportDetails {
    /// The archive's file name, which its signature covers.
    pub(crate) file: String,
    /// The chart's name in the archive, if that is not the type's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    pub(crate) provenance: Option<String>,
    pub(crate) created: Option<Timestamp>,
}

impl Record {
    /// Returns the record of a removed version. It holds nothing that came from the version's
    /// files.
    pub(crate) fn tombstone(id: &VersionId, origin: Option<&Origin>, reason: String) -> Self {
        Self {
            id: id.clone(),
            origin: origin.cloned(),
            authorship: None,
            kind: None,
            metadata: Arc::default(),
            dependencies: Vec::new(),
            findings: Vec::new(),
            is_waiting: false,
            needs_settings: false,
            short_version: None,
            outcome: VersionOutcome::Removed { reason },
        }
    }

    /// Shares the metadata with the previous record, `last`, if it is equal, as it is for most
    /// versions.
    pub(crate) fn share_metadata_with(mut self, last: &mut Arc<Metadata>) -> Arc<Self> {
        // Equal JSON objects may have their keys in a different order, which would show in the Helm
        // index.
        let has_objects = (self.metadata.dependencies.iter())
            .any(|dependency| !dependency.import_values.is_empty());
        if !has_objects && self.metadata == *last {
            self.metadata = last.clone();
        } else {
            *last = self.metadata.clone();
        }
        Arc::new(self)
    }

    pub(crate) fn archive(&self) -> Option<&StoredArchive> {
        match &self.outcome {
            VersionOutcome::Published(archive) => Some(archive),
            _ => None,
        }
    }

    /// Returns the version with `files`, which must be the files in its `archive`.
    pub(crate) fn resolved(&self, archive: &StoredArchive, files: Arc<Files>) -> ResolvedPackage {
        ResolvedPackage {
            id: self.id.clone(),
            kind: archive.kind,
            metadata: self.metadata.clone(),
            files,
            dependencies: self.dependencies.clone(),
            embeds: archive.embeds.iter().cloned().collect(),
            path: None,
        }
    }

    pub(crate) fn import(&self) -> Option<&ImportDetails> {
        self.archive()?.imported.as_deref()
    }

    /// Returns the `.prov` that the version was imported with.
    pub(crate) fn own_provenance(&self) -> Option<&str> {
        self.import()?.provenance.as_deref()
    }

    /// Returns when the version was first published, here or in the repository that it was imported
    /// from.
    pub(crate) fn created(&self) -> Option<Timestamp> {
        self.import()
            .and_then(|import| import.created)
            .or(self.origin.as_ref().map(|origin| origin.created))
    }

    pub(crate) fn removal_reason(&self) -> Option<&str> {
        match &self.outcome {
            VersionOutcome::Removed { reason } => Some(reason),
            _ => None,
        }
    }
}

/// Everything that a snapshot needs besides the ledger, so that a restarted server can serve before
/// it reads git.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) head: IndexedHead,
    pub(crate) types: BTreeMap<Name, Arc<TypeState>>,
}

/// The state of the registry as a whole, at the last commit that was indexed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct IndexedHead {
    /// The build that wrote the summary. A later build may admit more versions.
    pub(crate) program: String,
    pub(crate) commit: Option<ObjectId>,
    pub(crate) branch: Option<Branch>,
    pub(crate) time: Option<Timestamp>,
    pub(crate) root: String,
    pub(crate) start: Option<ObjectId>,
    /// The finding about the last rewrite of history, if there ever was one.
    pub(crate) rewritten: Option<Finding>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) identity: RegistryIdentity,
    /// The assumed `sources`, if the registry doesn't configure any.
    pub(crate) assumed: Option<Vec<String>>,
    pub(crate) findings: Vec<Finding>,
    /// The number of records that the ledger had.
    pub(crate) recorded: usize,
    /// The number of those records that were tombstones. A ledger with fewer is older than this
    /// summary.
    #[serde(default)]
    pub(crate) removed: usize,
    /// The git objects that could not be read. Once one becomes readable, withheld versions are
    /// validated again.
    #[serde(default)]
    pub(crate) unreadable: BTreeSet<ObjectId>,
    /// Whether some types have the `type.yaml` of a later commit, which could not be published in
    /// full.
    #[serde(default, rename = "has_later_notes")]
    pub(crate) has_newer_config: bool,
}

impl IndexedHead {
    /// Returns the first working folder whose manifest could not be read. The stored format keeps
    /// these gaps among the findings.
    pub(crate) fn first_gap(&self) -> Option<&Finding> {
        (self.findings.iter()).find(|finding| finding.rule == Rule::ObjectMissing)
    }
}

/// The part of a type's state that can still change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TypeState {
    #[serde(rename = "notes")]
    pub(crate) config: Arc<TypeConfig>,
    #[serde(default)]
    pub(crate) listing_times: ListingTimes,
    /// The findings about `type.yaml`, and about folders that differ from what was committed.
    pub(crate) findings: Vec<Finding>,
    pub(crate) withheld: Vec<Arc<Record>>,
    #[serde(default)]
    pub(crate) folders: CurrentFolders,
}

/// What has become of the folders in which a type's versions were committed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CurrentFolders {
    /// The working folders, each with the version that it declares.
    pub(crate) working: BTreeMap<String, Version>,
    /// The versions whose version folder is gone.
    pub(crate) deleted: BTreeSet<Version>,
    /// The versions that a preview takes from the work tree.
    pub(crate) uncommitted: BTreeSet<Version>,
}

/// A version that is yanked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Yank {
    pub(crate) id: VersionId,
    reason: String,
    time: Option<Timestamp>,
}

impl Yank {
    /// Lists the version as yanked, unless it already is.
    pub(crate) fn add_to(self, config: &mut Arc<TypeConfig>, times: &mut ListingTimes) {
        let version = self.id.version;
        if !config.yanked.contains_key(&version) {
            times
                .yanked
                .extend(self.time.map(|time| (version.clone(), time)));
            Arc::make_mut(config).yanked.insert(version, self.reason);
        }
    }
}

impl TypeState {
    pub(crate) fn yanks(&self, name: &Name) -> impl Iterator<Item = Yank> {
        self.config
            .yanked
            .iter()
            .map(move |(version, reason)| Yank {
                id: VersionId::new(name, version),
                reason: reason.clone(),
                time: self.listing_times.yanked.get(version).copied(),
            })
    }

    /// Returns the errors in `type.yaml`. The stored format keeps them among the other findings.
    pub(crate) fn config_errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| is_config_error(finding))
    }

    /// Replaces `type.yaml` and its errors, and keeps the other findings.
    pub(crate) fn set_config(
        &mut self,
        config: Arc<TypeConfig>,
        errors: impl Iterator<Item = Finding>,
    ) {
        self.config = config;
        self.findings.retain(|finding| !is_config_error(finding));
        self.findings.splice(0..0, errors);
    }
}

fn is_config_error(finding: &Finding) -> bool {
    finding.rule == Rule::SettingsInvalid
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharing_metadata_does_not_change_the_json() {
        let imports = [
            "[]",
            "[]",
            r#"[{"child":"a","parent":"b"}]"#,
            r#"[{"parent":"b","child":"a"}]"#,
        ];
        let mut last = Arc::default();
        let records = imports.map(|imports| {
            let json = format!(
                r#"{{"id":{{"name":"a","version":"1.0.0"}},"metadata":{{"dependencies":[{{"import-values":{imports}}}]}},"outcome":"withheld"}}"#
            );
            let record: Record = serde_json::from_str(&json).unwrap();
            let unshared = serde_json::to_string(&record).unwrap();
            let shared = record.share_metadata_with(&mut last);
            assert_eq!(serde_json::to_string(&shared).unwrap(), unshared);
            shared
        });
        assert!(Arc::ptr_eq(&records[0].metadata, &records[1].metadata));
    }
}
