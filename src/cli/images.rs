//! The `images` command.

use super::{
    CommandContext, CommandResult, CommandStatus,
    cluster_flags::ReleaseFlags,
    loader::{VersionLoader, VersionSource},
    output::print_stderr,
    values::ValueFlags,
};
use crate::analysis::{
    images::{self, ImagesError},
    install::{Budget, Threads},
};

/// List the container images that a version pulls, one on each line
#[derive(clap::Args)]
#[command(after_help = "\
Without values, this includes the images of every optional part. With --format json, each image has
the values that switch its part on.

Examples:
  charthouse images 'redis:~1.0'
  charthouse images 'redis:~1.0' -f production.yaml")]
pub(super) struct Images {
    /// The version: a reference, a folder or a .tgz
    #[arg(value_name = "REF")]
    version: String,

    #[command(flatten)]
    values: ValueFlags,

    #[command(flatten)]
    release: ReleaseFlags,
}

impl Images {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let given = self
            .values
            .are_given()
            .then(|| self.values.read())
            .transpose()?;
        let version = VersionLoader::for_rendering(context)
            .load(&VersionSource::parse(&self.version, None)?)?;
        let (cluster, budget) = (self.release.cluster(), Budget::new(Threads::All));
        let list = match given
            .map(|given| given.merge(&version, cluster.clone()))
            .transpose()?
        {
            None => images::of_version(&version, &cluster, &budget),
            Some((values, cluster)) => {
                match images::for_values(&version, &values, &cluster, &budget) {
                    Err(refused @ ImagesError::Refused(_)) => {
                        print_stderr(format_args!("error: {refused}"));
                        return Ok(CommandStatus::Failure);
                    }
                    list => list?,
                }
            }
        };
        list.notes
            .iter()
            .for_each(|note| print_stderr(format_args!("note: there may be more images: {note}")));
        context.out.print(&list, |text| {
            list.images
                .iter()
                .for_each(|pulled| text.line(&pulled.image))
        })?;
        Ok(CommandStatus::Success)
    }
}
