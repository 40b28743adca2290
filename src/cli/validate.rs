//! The `validate` command.

use charthouse_core::Finding;

use super::{
    CommandContext, CommandResult, CommandStatus,
    cluster_flags::ReleaseFlags,
    loader::{VersionLoader, VersionSource},
    output::TextOutput,
    values::{LoadedValues, ValueFlags},
};
use crate::analysis::{
    install::Threads,
    values::{Validation, ValidationTarget},
};

/// Validate values against a version. A chart is also rendered, and its objects are validated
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

    /// Also exit with status 1 if there is a warning, such as for a value that has no effect
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    release: ReleaseFlags,
}

impl Validate {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let values = self.values.read()?;
        let version =
            VersionLoader::new(context).load(&VersionSource::parse(&self.version, None)?)?;
        let target = ValidationTarget::new(&version, self.model.as_deref())?;
        let validation = target.validate(&values.inputs(), &self.release.cluster(), Threads::All);
        context.out.print(&validation, |text| {
            describe(text, &validation, &values, &version.to_string())
        })?;
        Ok((validation.ok && (!self.strict || validation.findings.is_empty())).into())
    }
}

fn describe(text: &mut TextOutput, validation: &Validation, values: &LoadedValues, label: &str) {
    let findings: Vec<Finding> = validation
        .findings
        .iter()
        .map(|entry| entry.finding.clone())
        .collect();
    text.findings(&findings, &values.sources());
    if let Some(coverage) = &validation.coverage {
        coverage
            .checked()
            .iter()
            .for_each(|checked| text.line(format_args!("Checked {checked}.")));
        coverage
            .unchecked()
            .iter()
            .for_each(|unchecked| text.line(format_args!("Not checked: {unchecked}.")));
    }
    text.line(format_args!(
        "{label} {} these values.",
        if validation.ok { "accepts" } else { "rejects" }
    ));
}
