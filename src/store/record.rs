//! What the store keeps. The JSON of these types is a format.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Dependency, Digest, Finding, Identity, Kind, Metadata, Name, ObjectId, Timestamp, VersionId,
    },
    history::{
        Branch, Origin,
        settings::{Notes, Settings},
    },
};

/// One version, as it was judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) id: VersionId,
    /// `None` for a removed version that history no longer has.
    pub(crate) origin: Option<Origin>,
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Arc<Metadata>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependencies: Vec<Dependency>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
    /// Whether it is withheld only because a dependency has not been vendored.
    #[serde(
        default,
        rename = "waiting",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub(crate) is_waiting: bool,
    /// The number as its manifest has it, if that leaves parts out, as `1.2` does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) spelling: Option<Box<str>>,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Published(Release),
    Withheld,
    Removed { reason: String },
}

/// The archive of a published version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Release {
    pub(crate) kind: Kind,
    /// Of the files, whatever the compression.
    pub(crate) digest: Digest,
    pub(crate) sha256: Digest,
    pub(crate) size: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) embeds: Vec<VersionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) imported: Option<Box<Import>>,
    /// A KCL module's checksum, as kpm computes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kcl_sum: Option<Digest>,
}

/// What is kept of the first publication of an imported archive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    /// The archive's name, which its signature covers.
    pub(crate) file: String,
    pub(crate) provenance: Option<String>,
    pub(crate) created: Option<Timestamp>,
}

impl Record {
    /// The record of a removed version. It holds nothing that came from the version's files.
    pub(crate) fn tombstone(id: &VersionId, origin: Option<&Origin>, reason: String) -> Self {
        Self {
            id: id.clone(),
            origin: origin.cloned(),
            kind: None,
            metadata: Arc::default(),
            dependencies: Vec::new(),
            findings: Vec::new(),
            is_waiting: false,
            spelling: None,
            outcome: Outcome::Removed { reason },
        }
    }

    /// Most versions say of themselves what the one before did, and then hold one copy of it.
    pub(crate) fn sharing_with(mut self, last: &mut Arc<Metadata>) -> Arc<Self> {
        // Equal objects may have their keys in another order, which an index would show.
        let has_objects =
            (self.metadata.dependencies.iter()).any(|it| !it.import_values.is_empty());
        if !has_objects && self.metadata == *last {
            self.metadata = last.clone();
        } else {
            *last = self.metadata.clone();
        }
        Arc::new(self)
    }

    pub(crate) fn release(&self) -> Option<&Release> {
        match &self.outcome {
            Outcome::Published(release) => Some(release),
            _ => None,
        }
    }

    pub(crate) fn import(&self) -> Option<&Import> {
        self.release()?.imported.as_deref()
    }

    /// When it was first published, here or elsewhere.
    pub(crate) fn created(&self) -> Option<Timestamp> {
        self.import()
            .and_then(|it| it.created)
            .or(self.origin.as_ref().map(|it| it.created))
    }

    pub(crate) fn removal(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Removed { reason } => Some(reason),
            _ => None,
        }
    }
}

/// All that a snapshot needs besides the ledger, so that a restart can serve before it reads git.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) head: Head,
    pub(crate) types: BTreeMap<Name, Arc<Standing>>,
}

/// The registry as a whole, at the last commit that was indexed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The build that wrote this. A later one may admit more.
    pub(crate) program: String,
    pub(crate) commit: Option<ObjectId>,
    pub(crate) branch: Option<Branch>,
    pub(crate) time: Option<Timestamp>,
    pub(crate) root: String,
    pub(crate) start: Option<ObjectId>,
    /// The last rewrite of history, if there ever was one.
    pub(crate) rewritten: Option<Finding>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) identity: Identity,
    /// Where working folders were found, if nothing says where they are.
    pub(crate) assumed: Option<Vec<String>>,
    pub(crate) findings: Vec<Finding>,
    /// How many records the ledger had.
    pub(crate) recorded: usize,
    /// How many of them were of removed versions. With fewer, the ledger is older than this.
    #[serde(default)]
    pub(crate) removed: usize,
    /// The git objects that could not be read. Once one can be, withheld versions are judged again.
    #[serde(default)]
    pub(crate) unreadable: BTreeSet<ObjectId>,
    /// Whether some types have the notes of a later commit, which could not be published in full.
    #[serde(default)]
    pub(crate) has_later_notes: bool,
}

/// What may still change about a type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) notes: Arc<Notes>,
    /// On `type.yaml`, and on folders that are not what landed.
    pub(crate) findings: Vec<Finding>,
    pub(crate) withheld: Vec<Arc<Record>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharing_changes_no_byte_of_a_record() {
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
            let alone = serde_json::to_string(&record).unwrap();
            let shared = record.sharing_with(&mut last);
            assert_eq!(serde_json::to_string(&shared).unwrap(), alone);
            shared
        });
        assert!(Arc::ptr_eq(&records[0].metadata, &records[1].metadata));
    }
}
