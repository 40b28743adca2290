//! `charthouse validate`.

use anyhow::Result;

use super::{
    Answer, Context,
    loader::{Loader, Source},
    output::Text,
    values::{ValueFlags, Values},
};
use crate::{
    domain::Finding,
    values::{Target, Validation},
};

/// Try values against a version, merged as its own tool merges them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse validate 'redis:~1.0' -f base.yaml -f production.yaml --set cacheSize=1gb
  charthouse validate app-model --model Server -f server.yaml")]
pub(super) struct Validate {
    /// A reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    #[command(flatten)]
    values: ValueFlags,

    /// Hold the values to this KCL schema or CRD
    #[arg(long, value_name = "ID")]
    model: Option<String>,
}

impl Validate {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let values = self.values.read()?;
        let version = Loader::new(context).load(&Source::of(&self.version, None)?)?;
        version.require_complete()?;
        let side = version.side();
        let target = Target::new(side.kind, side.name, side.files, self.model.as_deref())?;
        let (verdict, _) = target.validate(&values.inputs());
        context.out.print(&verdict, |text| {
            describe(text, &verdict, &values, &version.label)
        })?;
        Ok(verdict.ok.into())
    }
}

fn describe(text: &mut Text, verdict: &Validation, values: &Values, label: &str) {
    let findings: Vec<Finding> = verdict
        .findings
        .iter()
        .map(|it| it.finding.clone())
        .collect();
    text.findings(&findings, &values.sources());
    text.line(format_args!(
        "{label} {} these values.",
        if verdict.ok { "accepts" } else { "refuses" }
    ));
}
