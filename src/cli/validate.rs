//! The `validate` command.

use charthouse_core::Finding;

use super::{
    CommandContext, CommandResult, CommandStatus,
    loader::{VersionLoader, VersionSource},
    output::TextOutput,
    values::{LoadedValues, ValueFlags},
};
use crate::analysis::values::{Validation, ValidationTarget};

/// Validate values against a version, after merging them with its defaults as its own tool would
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse validate 'redis:~1.0' -f base.yaml -f production.yaml --set cacheSize=1gb
  charthouse validate app-model --model Server -f server.yaml")]
pub(super) struct Validate {
    /// The version to validate against: a reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    #[command(flatten)]
    values: ValueFlags,

    /// Validate against this KCL schema or CRD instead of the version's parameters
    #[arg(long, value_name = "ID")]
    model: Option<String>,
}

impl Validate {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let values = self.values.read()?;
        let version =
            VersionLoader::new(context).load(&VersionSource::parse(&self.version, None)?)?;
        let target = ValidationTarget::new(&version, self.model.as_deref())?;
        let (validation, _) = target.validate(&values.inputs());
        context.out.print(&validation, |text| {
            describe(text, &validation, &values, &version.to_string())
        })?;
        Ok(validation.ok.into())
    }
}

fn describe(text: &mut TextOutput, validation: &Validation, values: &LoadedValues, label: &str) {
    let findings: Vec<Finding> = validation
        .findings
        .iter()
        .map(|entry| entry.finding.clone())
        .collect();
    text.findings(&findings, &values.sources());
    text.line(format_args!(
        "{label} {} these values.",
        if validation.ok { "accepts" } else { "rejects" }
    ));
}
