//! Decides what goes into the settings: what the flags say, and what the repository shows.

use std::path::Path;

use anyhow::{Context, Result, bail};
use charthouse_core::RegistryIdentity;
use indicatif::ProgressBar;

use super::{
    addresses::{Addresses, public_url},
    conventions,
    options::InitOptions,
    settings_file::SettingsFile,
};
use crate::{
    authoring::author::Workspace,
    registry::history::{DetectedSources, settings::SETTINGS_FILE},
};

pub(super) struct SettingsPlan<'a> {
    pub(super) options: &'a InitOptions,
    pub(super) file: SettingsFile,
    pub(super) notes: &'a mut Vec<String>,
}

impl SettingsPlan<'_> {
    /// Adds what only a repository's first settings are given.
    pub(super) fn start(&mut self, workspace: &Workspace, top: &Path) -> Result<()> {
        let Workspace {
            committed,
            timeline,
            objects,
            ..
        } = workspace;
        if committed.ever_had_settings() || committed.start.is_some() {
            bail!("{SETTINGS_FILE} was committed and then deleted; restore it with git");
        }
        let drifted = committed.versions().filter_map(|version| {
            committed.types[&version.id.name].drift(&version.id, &version.origin)
        });
        let drifted: Vec<_> = drifted.collect();
        self.notes.extend(drifted.first().map(|first| {
            format!(
                "History starts here: {} of the versions differ from their first commit ({}). Otherwise their first content would be served.",
                drifted.len(),
                first.message
            )
        }));
        let restarts_history = self.options.adopt || !drifted.is_empty();
        let detected: Vec<DetectedSources> = [committed, timeline]
            .into_iter()
            .filter_map(|timeline| timeline.detected_sources(objects))
            .collect();
        for sources in &detected {
            self.file.extend("sources", &sources.patterns)?;
        }
        (self.file.extend("sources", &self.options.sources)).context("--source")?;
        let sources = self.file.settings().context("--source")?.sources;
        let sources = Vec::from_iter(sources.iter().map(|source| format!("`{source}`"))).join(", ");
        if !sources.is_empty() {
            self.notes.push(match restarts_history {
                true => format!("The working folders in {sources} start at their current versions. Earlier versions are not served."),
                false => format!("Every version that the working folders in {sources} have ever had is part of the registry."),
            });
            self.file
                .extend("exempt", &conventions::exempt_files(workspace))?;
        }
        if restarts_history {
            self.file.set("historyStartsHere", true)?;
        } else if detected
            .iter()
            .any(|sources| sources.needs_detected_versions)
        {
            self.file.set("keepDetectedVersions", true)?;
        }
        if let (None, Some(mode)) = (self.options.merges, conventions::merge_mode(top)) {
            let mode = serde_json::to_value(mode)?;
            self.notes.push(format!("The recent commits suggest `merges: {}`. If pull requests can also be rebased, pass --merges rebase.", mode.as_str().unwrap_or_default()));
            self.file.set("merges", mode)?;
        }
        Ok(())
    }

    /// Adds the charts that existing settings leave out, if they have no `sources` and no versions.
    pub(super) fn continue_existing(&mut self, workspace: &Workspace) -> Result<()> {
        if self.options.adopt && workspace.timeline.start.is_none() {
            self.file.set("historyStartsHere", true)?;
        }
        let is_empty = workspace.timeline.versions().next().is_none()
            && self.file.settings()?.sources.is_empty();
        if is_empty && self.options.sources.is_empty() {
            self.file.extend(
                "sources",
                &workspace.timeline.unlisted_sources(&workspace.objects)?,
            )?;
        }
        Ok(())
    }

    pub(super) fn apply_flags(&mut self) -> Result<()> {
        let InitOptions {
            name,
            urls,
            sources,
            branch,
            merges,
            ..
        } = self.options;
        let file = &mut self.file;
        let urls = &Vec::from_iter(
            urls.iter()
                .map(|url| public_url(url).unwrap_or_else(|| url.clone())),
        );
        for (flag, key, items) in [
            ("--url takes an http, https or oci URL", "urls", urls),
            ("--source", "sources", sources),
        ] {
            file.extend(key, items)?;
            file.settings().context(flag)?;
        }
        let merges = merges.map(serde_json::to_value).transpose()?;
        let values = [
            ("name", name.clone().map(Into::into)),
            ("branch", branch.clone().map(Into::into)),
            ("merges", merges),
        ];
        for (key, value) in values {
            if let Some(value) = value {
                file.set(key, value)?;
                file.settings().with_context(|| format!("--{key}"))?;
            }
        }
        Ok(())
    }

    /// Adds the addresses that dependencies show to be the registry's own. If `is_chosen`, the user
    /// has already decided on `urls`, so others are only suggested.
    pub(super) fn add_addresses(
        &mut self,
        workspace: &Workspace,
        released_at: Option<&str>,
        is_chosen: bool,
        progress: &ProgressBar,
    ) -> Result<()> {
        let Addresses {
            mut urls,
            name,
            mirrors,
        } = Addresses::find(workspace, released_at, progress);
        let settings = self.file.settings()?;
        let mut identity = RegistryIdentity::default();
        identity.extend(settings.name.as_deref(), &settings.urls);
        urls.retain(|url| !identity.matches_repository(url));
        let listed = urls.join(", ");
        if is_chosen && !urls.is_empty() {
            self.notes.push(format!("These addresses seem to be this registry's too: {listed}. To add one, run this again with --url."));
        } else if !urls.is_empty() {
            self.file.extend("urls", &urls)?;
            self.notes.push(format!("A dependency on {listed} now means this registry. If an address is not yours, delete it from `urls` before you merge."));
        }
        if let Some(name) = name.filter(|_| settings.name.is_none() && !is_chosen) {
            self.notes
                .push(format!("A dependency on @{name} now means this registry."));
            self.file.set("name", name)?;
        }
        for (old, new) in mirrors
            .iter()
            .filter(|_| settings.mirrors.is_empty() && !is_chosen)
        {
            self.file.add_mirror(old, new)?;
        }
        Ok(())
    }
}
