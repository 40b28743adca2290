//! The `yank` command, which stops ranges from selecting a version and can publish a replacement.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use charthouse_core::{Rule, State, Version, VersionId};
use charthouse_syntax::{Language, document, yaml::Dialect};

use super::{EditReport, Workspace, changes::Changes, edit::Editor, manifest, numbers};
use crate::{analysis::diff::Bump, package};

const SECTION: &str = "yanked";

/// The options of `yank`.
pub(crate) struct YankOptions {
    pub(crate) id: VersionId,
    /// Why the version is yanked, or `None` to undo the yank.
    pub(crate) reason: Option<String>,
    /// Whether the previous good release's content is published as the next patch version.
    pub(crate) roll_forward: bool,
}

impl YankOptions {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<EditReport> {
        let committed = workspace.find_version(&self.id)?;
        let (id, registry) = (&committed.id, workspace.registry());
        let history = &workspace.timeline.types[&id.name];
        if let Some(broken) = history
            .findings(&id.name)
            .iter()
            .find(|finding| finding.rule == Rule::SettingsInvalid)
        {
            bail!("{broken}");
        }
        let reason = self.reason.as_deref().map(str::trim);
        let is_undo = reason.is_none();
        match registry.state(committed) {
            _ if is_undo => {}
            _ if reason == Some("") => bail!("the reason is empty; say what is wrong with {id}"),
            State::Published | State::Yanked => {}
            // Until it is yanked, a version that waits for a dependency stops ranges from falling
            // back to an older major version.
            State::Withheld if registry.admission_result(committed).is_waiting => {}
            state => bail!("{id} is {state}, so it is not served, and there is nothing to yank"),
        }

        let mut changes = Changes::default();
        changes.edit_file(workspace.type_config_path(&id.name), |bytes| {
            edit(bytes, &id.version, reason)
        })?;
        let mut notes = Vec::new();
        let successor = history
            .versions
            .range(&id.version..)
            .skip(1)
            .map(|(_, committed)| committed)
            .find(|candidate| {
                let (other, yanked) = (&candidate.id.version, &id.version);
                (other.major(), other.minor()) == (yanked.major(), yanked.minor())
                    && !other.is_prerelease()
                    && registry.state(candidate) == State::Published
            });
        match successor {
            // Publishing older content as a higher version would undo the successor's fixes.
            Some(successor) if self.roll_forward => notes.push(format!(
                "Nothing was rolled forward, because ranges already select {}.",
                successor.id
            )),
            None if self.roll_forward => notes.push(roll_forward(workspace, id, &mut changes)?),
            None if !is_undo
                && (registry.admission_result(committed).contents.as_ref())
                    .is_some_and(|contents| package::format(contents.kind).is_in_helm_index()) =>
            {
                notes.push(helm_index_note(id))
            }
            _ => {}
        }
        let embedders = match is_undo {
            true => Vec::new(),
            false => registry.embedders(&BTreeSet::from([id.clone()])),
        };
        let mut outcome = workspace.apply(changes)?;
        outcome.embedders = embedders
            .into_iter()
            .map(|embedder| embedder.id.clone())
            .collect();
        if outcome.written.is_empty() {
            notes.push(format!(
                "{id} is {}.",
                if is_undo {
                    "not yanked"
                } else {
                    "already yanked"
                }
            ));
        }
        outcome.notes.splice(0..0, notes);
        outcome.next = "run `charthouse check`, and commit".to_owned();
        Ok(outcome)
    }
}

/// Explains how yanking a chart that has no higher patch version affects Helm users.
fn helm_index_note(id: &VersionId) -> String {
    let version = &id.version;
    let roll_forward = match version.is_prerelease() {
        true => "",
        false => " Pass --roll-forward to publish one now.",
    };
    format!(
        "/index.yaml leaves {id} out until a higher patch of {}.{} is published, so until then Helm users who pin it have to download it through OCI or /get.{roll_forward}",
        version.major(),
        version.minor()
    )
}

/// Returns the text of `type.yaml` with `version` yanked for `reason`, or not yanked if `reason` is
/// `None`.
fn edit(bytes: &[u8], version: &Version, reason: Option<&str>) -> Result<String> {
    let file = Editor::new(bytes, Language::Yaml(Dialect::Core))?;
    let listed = file
        .keys(SECTION)
        .find(|key| key.parse().as_ref() == Ok(version));
    match (listed, reason) {
        (Some(key), _)
            if file.get(&document::child_pointer(
                &document::child_pointer("", SECTION),
                key,
            )) != reason =>
        {
            edit(file.remove(SECTION, key)?.as_bytes(), version, reason)
        }
        (None, Some(reason)) => file.insert(SECTION, &version.to_string(), reason),
        _ => Ok(str::from_utf8(bytes)?.to_owned()),
    }
}

fn roll_forward(workspace: &Workspace, bad: &VersionId, changes: &mut Changes) -> Result<String> {
    if bad.version.is_prerelease() {
        bail!("{bad} is a prerelease, so it has no next patch; drop --roll-forward");
    }
    let good = (workspace.registry().predecessor(bad)).with_context(|| {
        format!("there is no published release below {bad}; drop --roll-forward, and publish a fix")
    })?;
    let history = &workspace.timeline.types[&bad.name];
    let id = VersionId::new(
        &bad.name,
        &numbers::next(history, &bad.version, Bump::Patch)?,
    );
    // Copy the published content, even if its folder has been edited since.
    let mut content = workspace.committed_content(good)?;
    manifest::set_identity(&mut content, &id)
        .with_context(|| format!("can't copy {}", good.origin.folder))?;
    let mut folders = workspace.working_folders(&bad.name).into_iter();
    // After a revert, the folder that published the yanked version has a lower version again.
    let original_folder = &workspace.find_version(bad)?.origin.folder;
    let note = match folders
        .find(|folder| folder.id == *bad || (folder.id < *bad && folder.folder == *original_folder))
    {
        Some(folder) => workspace.replace_working_folder(&folder, &id, content, changes)?,
        None => workspace
            .plan_version_folder(&id, content, changes)
            .map(|()| None)?,
    };
    let note = note.map(|note| format!(" {note}")).unwrap_or_default();
    Ok(format!("{id} has the content of {}.{note}", good.id))
}
