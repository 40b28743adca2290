//! `charthouse fetch` and `charthouse bundle`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::{Answer, Context, output::say};
use crate::{
    api::{Code, Problem},
    bundle,
    client::{Lock, Plan},
    disk::write_whole,
    domain::Reference,
};

/// Download versions with all that they depend on, and verify them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse fetch 'redis:~1.0' -o charts
  charthouse fetch web-stack:v1 --lock charthouse.lock
  charthouse fetch --lock charthouse.lock --locked --unpack")]
pub(super) struct Fetch {
    /// References, such as redis:~1.0 [default: those in the lock]
    #[arg(value_name = "REF", required_unless_present = "lock")]
    references: Vec<Reference>,

    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    output: PathBuf,

    /// Write a folder for each version, and no archive. KCL modules then refer to each other by path
    #[arg(long)]
    unpack: bool,

    /// Keep to the versions in this file, and write it if it is absent
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// Fail if the lock would have to change
    #[arg(long, requires = "lock", conflicts_with = "update")]
    locked: bool,

    /// Move the lock to the versions that the references mean now
    #[arg(long, requires = "lock")]
    update: bool,

    /// Drop from the lock the references that are not named
    #[arg(long, requires_all = ["lock", "references"])]
    prune: bool,
}

impl Fetch {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        while !self.attempt(context)? {}
        Ok(Answer::Yes)
    }

    /// False if another process changed the lock meanwhile, so that the plan has to be made again.
    fn attempt(&self, context: &Context) -> Result<bool> {
        let found = self.lock.as_deref().map(Lock::read).transpose()?.flatten();
        let none = Lock::default();
        let before = found.as_ref().unwrap_or(&none);
        let mut references = self.references.clone();
        if references.is_empty() {
            let locked = before.references().map(|it| it.parse());
            references = locked.collect::<Result<_, _>>().context("in the lock")?;
        }
        ensure!(
            !references.is_empty(),
            "the lock is absent or empty; name a reference to fetch"
        );
        let asked = references.iter().map(|it| context.registry_for(it));
        let asked: Vec<_> = asked.collect::<Result<_>>()?;
        let mut plan = Plan::honouring(if self.update { &none } else { before });
        for (registry, reference) in &asked {
            plan.add(&**registry, reference)?;
        }
        if !self.prune {
            plan.lock.keep_rest_of(before);
        }
        let changes = before.changes(&plan.lock);
        if self.locked && !changes.is_empty() {
            let detail = format!(
                "the lock would have to change: this {}; run it without --locked",
                changes.join(", ")
            );
            return Err(Problem::new(Code::LockMismatch, detail).into());
        }
        let fetched = plan.download(&self.output, self.unpack)?;
        if let Some(path) = self.lock.as_deref().filter(|_| !changes.is_empty()) {
            if !plan.lock.replace(found.as_ref(), path)? {
                return Ok(false);
            }
            for change in &changes {
                say(format_args!("{}: {change}", path.display()));
            }
        }
        for it in &plan.external {
            say(format_args!(
                "not fetched: {} needs {} {} from {}",
                it.by, it.name, it.range, it.repository
            ));
        }
        let result = json!({"fetched": serde_json::to_value(&fetched)?, "external": plan.external});
        context.out.print(&result, |text| {
            fetched.iter().for_each(|it| text.line(it.path.display()));
        })?;
        Ok(true)
    }
}

/// Pack versions with all that they depend on into one file, which is itself a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse bundle guestbook 'redis:~1.0' -o site.tgz
  charthouse resolve guestbook --registry site.tgz
  charthouse serve site.tgz")]
pub(super) struct Bundle {
    /// References into one registry, such as redis:~1.0
    #[arg(value_name = "REF", required = true)]
    references: Vec<Reference>,

    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Bundle {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let first = self.references.first().context("name a reference")?;
        ensure!(
            self.references
                .iter()
                .all(|it| it.registry == first.registry),
            "a bundle is of one registry; give every reference the same prefix, or none"
        );
        let (registry, _) = context.registry_for(first)?;
        let mut references = self.references;
        for reference in &mut references {
            reference.registry = None;
        }
        let bytes = registry.bundle(&references)?;
        let bundle = bundle::Bundle::parse(&bytes).context("the registry's bundle is refused")?;
        write_whole(&self.output, &bytes)?;
        let path = self.output.display().to_string();
        let versions: Vec<_> = bundle.versions().collect();
        let result = json!({"path": path, "sha256": bundle.sha256, "size": bytes.len(), "versions": versions});
        context.out.print(&result, |text| {
            text.line(format_args!("{}  {path}", bundle.sha256));
            versions
                .iter()
                .for_each(|it| text.line(format_args!("  {it}")));
        })?;
        Ok(Answer::Yes)
    }
}
