//! The `--values` and `--set` flags, with which a user supplies values.

use std::{collections::BTreeMap, fs, io::Read, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use charthouse_core::Blob;
use serde_json::Value;

use crate::{
    analysis::{
        install::Cluster,
        set_flags::SetMode,
        values::{UserValues, ValuesInput},
    },
    package::ResolvedPackage,
};

#[derive(clap::Args)]
pub(super) struct ValueFlags {
    /// Read values from a YAML or JSON file, or from standard input with -. Later files override
    /// earlier ones
    #[arg(long = "values", short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Set values with Helm's syntax, such as image.tag=1.2,hosts[0]=a
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Like --set, but every value is a string
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,

    /// Like --set, but every value is JSON
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
}

/// The value flags, together with the contents of the files that they name.
pub(super) struct LoadedValues {
    flags: ValueFlags,
    files: Vec<(String, Blob)>,
}

impl ValueFlags {
    pub(super) fn are_given(&self) -> bool {
        !self.files.is_empty() || self.has_set_flags()
    }

    fn has_set_flags(&self) -> bool {
        [&self.set, &self.set_string, &self.set_json]
            .iter()
            .any(|flags| !flags.is_empty())
    }

    pub(super) fn read(self) -> Result<LoadedValues> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            let mut bytes = Vec::new();
            let result = match name.as_str() {
                "-" => std::io::stdin().read_to_end(&mut bytes),
                _ => fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
            };
            result.with_context(|| format!("can't read {name}"))?;
            Ok((name, Blob::new(bytes)))
        };
        Ok(LoadedValues {
            files: self.files.iter().map(read).collect::<Result<_>>()?,
            flags: self,
        })
    }
}

impl LoadedValues {
    /// Returns the inputs in the order in which Helm applies them, regardless of their order on the
    /// command line.
    pub(super) fn inputs(&self) -> Vec<ValuesInput<'_>> {
        let flags = [
            (SetMode::Json, &self.flags.set_json),
            (SetMode::Inferred, &self.flags.set),
            (SetMode::Text, &self.flags.set_string),
        ];
        let sets = flags
            .into_iter()
            .flat_map(|(mode, all)| all.iter().map(move |text| ValuesInput::Set(mode, text)));
        self.files
            .iter()
            .map(|(name, blob)| ValuesInput::File(name, blob.bytes()))
            .chain(sets)
            .collect()
    }

    /// Merges the inputs as the tool of `package` does, and returns them with a cluster whose
    /// templates see the integers among them.
    pub(super) fn merge(
        &self,
        package: &ResolvedPackage,
        mut cluster: Cluster,
    ) -> Result<(Value, Cluster)> {
        let merged = UserValues::read(&self.inputs(), package.format().dialect());
        let merged = merged.map_err(|finding| anyhow!("{finding}"))?;
        cluster.settings.chart.integers = merged.integers();
        Ok((merged.values, cluster))
    }

    /// Returns the content of the one file that all values come from, if there is one.
    pub(super) fn only_file(&self) -> Option<&Blob> {
        match &self.files[..] {
            [(_, only)] if !self.flags.has_set_flags() => Some(only),
            _ => None,
        }
    }

    pub(super) fn sources(&self) -> BTreeMap<String, Blob> {
        self.files.iter().cloned().collect()
    }
}
