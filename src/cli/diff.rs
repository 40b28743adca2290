//! `diff`: what changed between two versions, and the bump that it needs.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    Answer, Context,
    loader::{Loader, Source},
    output::{Text, say},
};
use crate::diff::{self, Change, Gravity};

/// Show what changed between two versions, and the bump that it needs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse diff redis:1.0.0 2.0.0
  charthouse diff redis ./charts/redis --fail-on breaking
  charthouse diff app-1.0.0.tgz app-1.1.0.tgz --format json")]
pub(super) struct Diff {
    /// A reference, a folder or a .tgz; a bare version means exactly that version if it exists
    old: String,

    /// The same, or only a version of OLD's type
    new: String,

    /// Exit with 1 if a change is this grave, or graver
    #[arg(long, value_enum, value_name = "IMPACT")]
    fail_on: Option<Gravity>,
}

impl Diff {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let first = Source::of(&self.old, None)?;
        let second = Source::of(&self.new, Some(&first))?;
        let mut loader = Loader::new(context);
        let (mut old, mut new) = (loader.load(&first)?, loader.load(&second)?);
        let mut lacking = BTreeSet::new();
        for lack in old.lacks.iter().chain(&new.lacks) {
            let (name, why) = (&lack.wanted.dependency.name, &lack.why);
            if lacking.insert(name.clone()) {
                say(format_args!(
                    "note: the dependency {name} is not at hand, so it is left out of both versions; {why}"
                ));
            }
        }
        old.leave_out(&lacking);
        new.leave_out(&lacking);

        let found = diff::compare(old.side(), new.side());
        context.out.print(&found, |text| {
            text.line(format_args!("{} → {}", old.label, new.label));
            for group in found
                .changes
                .chunk_by(|a, b| Gravity::of(a) == Gravity::of(b))
            {
                text.heading(Gravity::of(&group[0]).title());
                group.iter().for_each(|change| describe(change, text));
            }
            if found.changes.is_empty() {
                text.heading("Nothing that users depend on has changed.");
            }
            text.heading(&format!("Required bump: {}", found.required_bump));
        })?;
        let fails = |limit| found.changes.iter().any(|it| Gravity::of(it) <= limit);
        Ok((!self.fail_on.is_some_and(fails)).into())
    }
}

fn describe(change: &Change, text: &mut Text) {
    text.line(format_args!("  {}", change.summary()));
    if let Some(witness) = &change.witness {
        text.line("    The old version accepts this, and the new one does not:");
        let yaml = serde_yaml::to_string(witness).unwrap_or_else(|_| witness.to_string());
        yaml.lines()
            .for_each(|line| text.line(format_args!("      {line}")));
    }
}
