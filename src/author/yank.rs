//! `yank`: taking a version out of ranges, and moving its users on.

use std::{collections::BTreeSet, str::FromStr};

use anyhow::{Context, Result, bail};

use super::{
    Outcome, Workspace,
    changes::Changes,
    edit::{Editor, Language},
    manifest,
    numbers::{self, Step},
};
use crate::{
    domain::{Kind, Reference, Rule, State, Version, VersionId},
    syntax::{document, yaml::Dialect},
};

const SECTION: &str = "yanked";

/// A reference in which a bare version means only itself.
#[derive(Clone)]
struct Exact(VersionId);

impl FromStr for Exact {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let Reference { registry, name, .. } = text.parse()?;
        if registry.is_some() {
            bail!("only the registry on disk can be edited; drop the part before the `/`");
        }
        let spec = text.split_once(':').map_or("", |(_, spec)| spec.trim());
        match Version::parse_loosely(spec.strip_prefix('=').unwrap_or(spec).trim()) {
            Ok(version) => Ok(Self(VersionId { name, version })),
            Err(_) => bail!("name one version, such as {name}:1.0.3, and not a range"),
        }
    }
}

/// What to yank.
#[derive(clap::Args)]
pub(crate) struct Yank {
    /// One version, such as redis:1.0.3
    #[arg(value_name = "REF")]
    reference: Exact,

    /// What is wrong with it. Its users will see this
    #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
    reason: Option<String>,

    /// Also publish the last good content as the next patch
    #[arg(long)]
    roll_forward: bool,

    /// Let ranges have the version again
    #[arg(long, conflicts_with_all = ["reason", "roll_forward"])]
    undo: bool,
}

impl Yank {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<Outcome> {
        let landing = workspace.landing(&self.reference.0)?;
        let (id, survey) = (&landing.id, workspace.survey());
        let history = &workspace.timeline.types[&id.name];
        if let Some(broken) = history
            .findings(&id.name)
            .iter()
            .find(|it| it.rule == Rule::SettingsInvalid)
        {
            bail!("{broken}");
        }
        let reason = self.reason.as_deref().map(str::trim);
        match survey.state(landing) {
            _ if self.undo => {}
            _ if reason == Some("") => bail!("the reason is empty; say what is wrong with {id}"),
            State::Published | State::Yanked => {}
            // It keeps ranges from going back to an older major until it is yanked.
            State::Withheld if survey.verdict(landing).is_waiting => {}
            state => bail!("{id} is {state}, so nobody gets it, and there is nothing to yank"),
        }

        let mut changes = Changes::default();
        changes.edit_file(workspace.notes_file(&id.name), |bytes| {
            edit(bytes, &id.version, reason)
        })?;
        let mut notes = Vec::new();
        let successor = history
            .landed
            .range(&id.version..)
            .skip(1)
            .map(|(_, it)| it)
            .find(|it| {
                let (theirs, ours) = (&it.id.version, &id.version);
                (theirs.major(), theirs.minor()) == (ours.major(), ours.minor())
                    && !theirs.is_prerelease()
                    && survey.state(it) == State::Published
            });
        match successor {
            // Older content on top would take the successor's fixes away.
            Some(it) if self.roll_forward => notes.push(format!(
                "Nothing is rolled forward: ranges get {} already.",
                it.id
            )),
            None if self.roll_forward => notes.push(roll_forward(workspace, id, &mut changes)?),
            None if !self.undo
                && (survey.verdict(landing).contents.as_ref())
                    .is_some_and(|it| it.kind == Kind::Helm) =>
            {
                notes.push(unlisted(id))
            }
            _ => {}
        }
        let embedders = match self.undo {
            true => Vec::new(),
            false => survey.embedders(&BTreeSet::from([id.clone()])),
        };
        let mut outcome = workspace.apply(changes)?;
        outcome.embedders = embedders.into_iter().map(|it| it.id.clone()).collect();
        if outcome.written.is_empty() {
            notes.push(format!(
                "{id} is {}.",
                if self.undo {
                    "not yanked"
                } else {
                    "yanked already"
                }
            ));
        }
        outcome.notes.splice(0..0, notes);
        outcome.next = "run `charthouse check`, and commit".to_owned();
        Ok(outcome)
    }
}

/// What Helm's users see of a yanked chart that has no higher patch.
fn unlisted(id: &VersionId) -> String {
    let version = &id.version;
    let roll_forward = match version.is_prerelease() {
        true => "",
        false => " Pass --roll-forward to publish one now.",
    };
    format!(
        "/index.yaml leaves {id} out until a higher patch of {}.{} is published, so until then Helm users who pin it need OCI or /get.{roll_forward}",
        version.major(),
        version.minor()
    )
}

/// `type.yaml` with `version` yanked for `reason`, or not yanked if there is none.
fn edit(bytes: &[u8], version: &Version, reason: Option<&str>) -> Result<String> {
    let file = Editor::new(bytes, Language::Yaml(Dialect::Core))?;
    let listed = file
        .keys(SECTION)
        .find(|key| key.parse().as_ref() == Ok(version));
    match (listed, reason) {
        (Some(key), _)
            if file.get(&document::push(&document::push("", SECTION), key)) != reason =>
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
    let good = (workspace.survey().predecessor(bad)).with_context(|| {
        format!("no good release is below {bad}; drop --roll-forward, and publish a fix")
    })?;
    let history = &workspace.timeline.types[&bad.name];
    let id = VersionId::new(
        &bad.name,
        &numbers::next(history, &bad.version, Step::Patch)?,
    );
    // What was published, even if its folder has been edited since.
    let mut content = workspace.landed_content(good)?;
    manifest::stamp(&mut content, &id)
        .with_context(|| format!("can't copy {}", good.origin.folder))?;
    let mut folders = workspace.working_folders(&bad.name).into_iter();
    // After a revert, the folder that published it has a lower number again.
    let home = &workspace.landing(bad)?.origin.folder;
    let why = match folders.find(|it| it.id == *bad || (it.id < *bad && it.folder == *home)) {
        Some(place) => workspace.replace(&place, &id, content, changes)?,
        None => workspace.place(&id, content, changes).map(|()| None)?,
    };
    let why = why.map(|it| format!(" {it}")).unwrap_or_default();
    Ok(format!("{id} has the content of {}.{why}", good.id))
}
