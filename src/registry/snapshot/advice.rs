//! Says what can still be done about a fault in a version that has been committed.
//!
//! A rule's own help is written for a change that is being checked, when the version's files can
//! still be edited. Once the version is committed, that edit needs a new number.

use charthouse_core::{Finding, Level, Rule, RuleClass, State};

use super::SnapshotVersion;
use crate::{package, registry::history::TYPES_FOLDER};

/// What has become of the folder in which a version was committed.
#[derive(Clone, Copy)]
enum FolderState<'a> {
    /// Only a preview has the version.
    Uncommitted,
    VersionFolder,
    /// This working folder still declares the version.
    Working(&'a str),
    /// No working folder declares the version any more.
    Superseded,
    Deleted,
}

impl<'a> SnapshotVersion<'a> {
    fn folder_state(self) -> FolderState<'a> {
        let (folders, version) = (&self.parent_type.type_state.folders, self.version());
        let working = (folders.working.iter()).find(|(_, declared)| *declared == version);
        match (working, &self.record.origin) {
            _ if folders.uncommitted.contains(version) => FolderState::Uncommitted,
            (Some((folder, _)), _) => FolderState::Working(folder),
            (None, Some(origin)) if origin.is_working => FolderState::Superseded,
            _ if folders.deleted.contains(version) => FolderState::Deleted,
            _ => FolderState::VersionFolder,
        }
    }

    /// Returns whether a working folder declares the version.
    pub(crate) fn is_in_working_folder(self) -> bool {
        matches!(self.folder_state(), FolderState::Working(_))
    }

    /// Returns whether nothing is left to do about the version's faults: it is yanked, or it is
    /// withheld and its files are no longer in the branch.
    pub(crate) fn is_settled(self) -> bool {
        let is_gone = match self.folder_state() {
            FolderState::Deleted => true,
            // Vendoring still publishes an old version of a working folder.
            FolderState::Superseded => !self.is_waiting(),
            _ => false,
        };
        let yanked = &self.parent_type.type_state.config.yanked;
        yanked.contains_key(self.version()) || (self.state == State::Withheld && is_gone)
    }

    /// Returns `finding`, which is about this version, with help that can be followed now.
    pub(crate) fn with_current_help(self, finding: Finding) -> Finding {
        match self.current_help(&finding) {
            Some(help) => Finding { help, ..finding },
            None => finding,
        }
    }

    fn current_help(self, finding: &Finding) -> Option<String> {
        let (name, state) = (&self.parent_type.name, self.folder_state());
        let is_withheld = self.state == State::Withheld;
        let is_edited_in_vain = is_withheld
            && finding.rule == Rule::VersionMutated
            && matches!(state, FolderState::VersionFolder);
        let needs_edit = match finding.rule.class() {
            RuleClass::Immutability => is_edited_in_vain,
            RuleClass::Admission => {
                !self.record.is_waiting
                    && !self.record.needs_settings
                    && finding.rule != Rule::ObjectMissing
            }
            RuleClass::Quality => finding.level == Level::Error,
        };
        if !needs_edit {
            return None;
        }
        let next = self.parent_type.next_free(self.version());
        let step = match state {
            FolderState::Uncommitted => return None,
            FolderState::Working(folder) => format!("set the version in {folder} to {next}"),
            FolderState::VersionFolder if !self.is_in_imported_archive(finding) => {
                let (withdraw, verb) = match is_withheld {
                    true => ("delete the folder", "rename"),
                    false => ("yank it", "copy"),
                };
                let republish = format!(
                    "{verb} the folder to {TYPES_FOLDER}/{name}/{next} and set its version to {next}"
                );
                match self.parent_type.latest() {
                    Some(latest) if latest.version() > self.version() => {
                        format!("{withdraw} if a later version has the fix, or else {republish}")
                    }
                    _ => republish,
                }
            }
            _ => "publish the fix as a new version, unless a later one has it".to_owned(),
        };
        let step = format!("a committed version can't change, so {step}");
        Some(match finding.rule {
            Rule::VersionMutated => step,
            Rule::ManifestMismatch => format!("{step}, with \"{name}\" as the name"),
            _ => match finding.help.ends_with('?') {
                true => format!("{} Also, {step}", finding.help),
                false => format!("{}; {step}", finding.help),
            },
        })
    }

    fn is_in_imported_archive(self, finding: &Finding) -> bool {
        let folder = (self.record.origin.as_ref()).map_or("", |origin| &origin.folder);
        let inside = finding.path.strip_prefix(folder).unwrap_or_default();
        let file = inside.split('/').nth(1).unwrap_or_default();
        self.record.import().is_some() || package::is_archive_of(&self.record.id, file)
    }
}
