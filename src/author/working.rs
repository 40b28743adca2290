//! Where a version goes in a registry that has working folders, and editing those in place.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::{
    Workspace,
    changes::Changes,
    content::{Content, Entry},
    manifest::Manifest,
};
use crate::{
    domain::{Kind, Name, VersionId},
    history::{Landing, Node},
    syntax::tgz::{self, Layout},
};

/// A package as the work tree has it, with the number that it has there.
pub(super) struct Place {
    pub(super) id: VersionId,
    /// From the registry's root.
    pub(super) folder: String,
    pub(super) node: Node,
}

impl Workspace {
    /// The working folders of `name`, highest number first.
    pub(super) fn working_folders(&self, name: &Name) -> Vec<Place> {
        let all = self.history(name).into_iter();
        let mut places: Vec<Place> = (all.flat_map(|it| it.working_folders()))
            .map(|(folder, version, node)| Place {
                id: VersionId::new(name, version),
                folder: folder.clone(),
                node,
            })
            .collect();
        places.sort_by(|a, b| b.id.cmp(&a.id));
        places
    }

    pub(super) fn is_committed(&self, id: &VersionId) -> bool {
        self.committed.landing(id).is_some()
    }

    /// The files that `landing` landed with. An imported archive is unpacked.
    pub(super) fn landed_content(&self, landing: &Landing) -> Result<Content> {
        match self.survey().judge().package(landing).imported {
            Some(it) => match tgz::unpack(it.archive.bytes(), Layout::TopFolder) {
                Ok(files) => Ok(files.into()),
                Err(refusal) => bail!("{}: {refusal}; start from another version", it.file),
            },
            None => Content::from_git(&self.objects, landing.node),
        }
    }

    pub(super) fn is_imported(&self, landing: &Landing) -> bool {
        let prefix = format!("{}-", landing.id.name);
        let is_archive = |it: &[u8]| it.starts_with(prefix.as_bytes()) && it.ends_with(b".tgz");
        !landing.origin.is_working
            && self.objects.tree(landing.node.id).is_ok_and(|tree| {
                tree.get("Chart.yaml").is_none() && tree.entries().any(|(it, _)| is_archive(it))
            })
    }

    /// Plans `content`, which was read from `place` on disk and then edited, as the version `id`.
    pub(super) fn edit_in_place(
        &self,
        place: &Place,
        id: &VersionId,
        content: &Content,
        changes: &mut Changes,
    ) -> Result<()> {
        for (path, entry) in &content.0 {
            if let Entry::File { bytes, .. } = entry {
                let path = self.root.join(&place.folder).join(path);
                changes.edit_file(path, |_| Ok(str::from_utf8(bytes)?.to_owned()))?;
            }
        }
        changes.expect_version(id, Vec::new());
        Ok(())
    }

    /// Plans `content` as `id` instead of all that git tracks in `place`. If that would lose
    /// something, it plans a version folder and says why.
    pub(super) fn replace(
        &self,
        place: &Place,
        id: &VersionId,
        content: Content,
        changes: &mut Changes,
    ) -> Result<Option<String>> {
        let folder = &place.folder;
        if folder.is_empty() {
            bail!(
                "the package is the registry's root, so git has to change its files; then run `charthouse new {}`",
                id.name
            );
        }
        if self.committed.node(&self.objects, folder) != Some(place.node) {
            let why = format!("{folder} has changes that are not committed");
            self.place(id, content, changes).context(why.clone())?;
            return Ok(Some(format!("{why}, so {id} is a version folder.")));
        }
        self.require_free(id)?;
        changes.expect_version(id, content.0.keys().cloned().collect());
        let was = Content::from_git(&self.objects, place.node)?;
        changes.replace_folder(&self.root.join(folder), was, content)?;
        Ok(None)
    }

    /// Plans `content` as `id`: in a new working folder if the registry keeps its types so and this
    /// one has none, and otherwise in a version folder.
    pub(super) fn settle(
        &self,
        id: &VersionId,
        content: Content,
        changes: &mut Changes,
    ) -> Result<()> {
        let is_dm = Manifest::of(&content, &id.name).is_some_and(|it| it.kind == Kind::Dm);
        let is_highest = (self.history(&id.name))
            .is_none_or(|it| it.landed.keys().all(|other| *other < id.version));
        let may = !is_dm && is_highest && self.working_folders(&id.name).is_empty();
        let Some(home) = self.home().filter(|_| may) else {
            return self.place(id, content, changes);
        };
        self.require_free(id)?;
        changes.create_version(home.join(id.name.as_str()), id, content);
        Ok(())
    }

    /// The folder in which new working folders go, if nobody writes version folders here.
    fn home(&self) -> Option<PathBuf> {
        let timeline = &self.timeline;
        let sources = (timeline.assumed()).unwrap_or_else(|| timeline.settings.sources.clone());
        let parents = (sources.iter())
            .filter_map(|it| it.trim_end_matches('/').strip_suffix('*'))
            .filter(|it| (it.is_empty() || it.ends_with('/')) && !it.contains(['*', '?', '[']));
        let parent = parents.min_by_key(|it| *it != "charts/")?;
        (timeline.landings())
            .all(|it| it.origin.is_working || self.is_imported(it))
            .then(|| self.root.join(parent.trim_start_matches('/')))
    }
}
