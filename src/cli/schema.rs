//! The `schema` command.

use super::{
    CommandContext, CommandResult, CommandStatus,
    loader::{VersionLoader, VersionSource},
    output::{self, print_stderr},
};
use crate::{analysis::values::ValidationTarget, api::SchemaQuery, client::MissingDependency};

/// Print the JSON Schema with which an editor completes and checks a file of values
#[derive(clap::Args)]
#[command(after_help = "\
Save the schema, and start your values file with this line:
  # yaml-language-server: $schema=./redis.schema.json

Examples:
  charthouse schema 'redis:~1.0' > redis.schema.json
  charthouse schema ./charts/web > web.schema.json")]
pub(super) struct Schema {
    /// The version: a reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    /// Print the schema of this model instead: a CRD or a KCL schema
    #[arg(long, value_name = "ID")]
    model: Option<String>,
}

impl Schema {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let schema = match VersionSource::parse(&self.version, None)? {
            VersionSource::Registry(reference) => {
                let (registry, reference) = context.registry_for(&reference)?;
                let id = registry.find_to_describe(&reference)?;
                registry.editor_schema(&id, &SchemaQuery { model: self.model })?
            }
            folder @ VersionSource::Disk(_) => {
                let (package, missing) = VersionLoader::new(context).load_incomplete(&folder)?;
                for MissingDependency { name, reason } in missing {
                    print_stderr(format_args!(
                        "warning: the values of {name} are left out; {reason}"
                    ));
                }
                ValidationTarget::new(&package, self.model.as_deref())?.editor_schema()
            }
        };
        output::write(format!("{schema:#}\n").as_bytes())?;
        Ok(CommandStatus::Success)
    }
}
