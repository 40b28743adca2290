//! The `fetch` and `bundle` commands.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use charthouse_core::{Reference, redact};
use serde_json::json;

use super::{
    CommandContext, CommandResult, CommandStatus, key_flags::read_public_keys, output::print_stderr,
};
use crate::{
    api::{Problem, ProblemCode},
    client::{FetchPlan, Lock, TrustedRegistry},
    registry::bundle,
    sys::disk::write_atomic,
};

/// Download and verify versions and all their dependencies
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse fetch 'redis:~1.0' -o charts
  charthouse fetch web-stack:v1 --lock charthouse.lock
  charthouse fetch --lock charthouse.lock --locked --unpack")]
pub(super) struct Fetch {
    /// The references to fetch, such as redis:~1.0 [default: the references in the lock file]
    #[arg(value_name = "REF", required_unless_present = "lock")]
    references: Vec<Reference>,

    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    output: PathBuf,

    /// Write each version as a folder instead of an archive. KCL modules then refer to each other
    /// by path
    #[arg(long)]
    unpack: bool,

    /// Use the versions pinned in this lock file, and create the file if it does not exist
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// Fail if the lock file would have to change
    #[arg(long, requires = "lock", conflicts_with = "update")]
    locked: bool,

    /// Update the lock file to the versions that the references resolve to now
    #[arg(long, requires = "lock")]
    update: bool,

    /// Remove the references that are not on the command line from the lock file
    #[arg(long, requires_all = ["lock", "references"])]
    prune: bool,

    /// Require each version to be signed by a public key in this PEM file [default: the keys that
    /// `registry add --key` pinned]
    #[arg(
        long = "key",
        env = "CHARTHOUSE_KEY",
        hide_env_values = true,
        value_name = "FILE"
    )]
    key_files: Vec<PathBuf>,
}

impl Fetch {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        while !self.attempt(context)? {}
        Ok(CommandStatus::Success)
    }

    /// Plans and downloads once. Returns false if another process changed the lock file meanwhile,
    /// in which case the caller must try again.
    fn attempt(&self, context: &CommandContext) -> CommandResult<bool> {
        let existing = self.lock.as_deref().map(Lock::read).transpose()?.flatten();
        let empty = Lock::default();
        let before = existing.as_ref().unwrap_or(&empty);
        let mut references = self.references.clone();
        if references.is_empty() {
            let locked = before.references().map(|key| key.parse());
            references = locked
                .collect::<Result<_, _>>()
                .context("in the lock file")?;
        }
        if references.is_empty() {
            return Err(
                anyhow!("the lock file is missing or empty; name a reference to fetch").into(),
            );
        }
        let given_keys = read_public_keys(&self.key_files)?;
        let requests = references.iter().map(|reference| {
            let keys = match given_keys.is_empty() {
                true => context.registries.pinned_keys(reference)?,
                false => given_keys.clone(),
            };
            Ok((context.registry_for(reference)?, keys))
        });
        let requests: Vec<_> = requests.collect::<Result<_>>()?;
        let mut plan = FetchPlan::new(if self.update { &empty } else { before });
        for ((registry, reference), keys) in &requests {
            let registry = &**registry;
            plan.add(TrustedRegistry { registry, keys }, reference)?;
        }
        if !self.prune {
            plan.lock.retain_others_from(before);
        }
        let changes = before.changes(&plan.lock);
        if self.locked && !changes.is_empty() {
            let detail = format!(
                "the lock file would have to change: this fetch {}; run it without --locked to allow that",
                changes.join(", ")
            );
            return Err(Problem::new(ProblemCode::LockMismatch, detail).into());
        }
        let fetched = plan.download(&self.output, self.unpack)?;
        if let Some(path) = self.lock.as_deref().filter(|_| !changes.is_empty()) {
            if !plan.lock.replace(existing.as_ref(), path)? {
                return Ok(false);
            }
            for change in &changes {
                print_stderr(format_args!("{}: {change}", path.display()));
            }
        }
        for external in &plan.external {
            print_stderr(format_args!(
                "not fetched: {} needs {} {} from {}",
                external.by,
                external.name,
                external.range,
                redact(&external.repository)
            ));
        }
        let result = json!({"fetched": serde_json::to_value(&fetched)?, "external": plan.external});
        context.out.print(&result, |text| {
            fetched
                .iter()
                .for_each(|version| text.line(version.path.display()));
        })?;
        Ok(true)
    }
}

/// Pack versions and all their dependencies into one file that works as a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse bundle guestbook 'redis:~1.0' -o site.tgz
  charthouse resolve guestbook --registry site.tgz
  charthouse serve site.tgz")]
pub(super) struct Bundle {
    /// The references to include, such as redis:~1.0. All must be in the same registry
    #[arg(value_name = "REF", required = true)]
    references: Vec<Reference>,

    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Bundle {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let first = self.references.first().context("name a reference")?;
        if (self.references.iter()).any(|reference| reference.registry != first.registry) {
            return Err(anyhow!(
                "a bundle can hold versions from only one registry; give every reference the same prefix, or none"
            ).into());
        }
        let (registry, _) = context.registry_for(first)?;
        let mut references = self.references;
        for reference in &mut references {
            reference.registry = None;
        }
        let bytes = registry.bundle(&references)?;
        let bundle =
            bundle::Bundle::parse(&bytes).context("the registry's bundle failed verification")?;
        write_atomic(&self.output, &bytes)?;
        let path = self.output.display().to_string();
        let versions: Vec<_> = bundle.versions().collect();
        let pulled = bundle.images().flat_map(|(_, list)| &list.images);
        let images: std::collections::BTreeSet<&str> =
            pulled.map(|pulled| &*pulled.image).collect();
        for (id, list) in bundle.images() {
            list.notes.iter().for_each(|note| {
                print_stderr(format_args!("note: {id} may pull more images: {note}"))
            });
        }
        let result = json!({"path": path, "sha256": bundle.sha256, "size": bytes.len(), "versions": versions, "images": images});
        context.out.print(&result, |text| {
            text.line(format_args!("{}  {path}", bundle.sha256));
            versions
                .iter()
                .for_each(|id| text.line(format_args!("  {id}")));
            if !images.is_empty() {
                text.heading("Container images, which are not in the bundle");
                images
                    .iter()
                    .for_each(|image| text.line(format_args!("  {image}")));
            }
        })?;
        Ok(CommandStatus::Success)
    }
}
