//! The flags by which a user gives values.

use std::{collections::BTreeMap, fs, io::Read, path::PathBuf};

use anyhow::{Context, Result};

use crate::{
    domain::Blob,
    values::{Input, Typing},
};

#[derive(clap::Args)]
pub(super) struct ValueFlags {
    /// A YAML or JSON file, or - for standard input; later files win
    #[arg(long = "values", short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Values as Helm takes them, such as image.tag=1.2,hosts[0]=a
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// The same, but each value is a string
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,

    /// The same, but each value is JSON
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
}

/// The flags, with their files read.
pub(super) struct Values {
    flags: ValueFlags,
    files: Vec<(String, Blob)>,
}

impl ValueFlags {
    pub(super) fn read(self) -> Result<Values> {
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
        Ok(Values {
            files: self.files.iter().map(read).collect::<Result<_>>()?,
            flags: self,
        })
    }
}

impl Values {
    /// In the order in which Helm applies them, whatever their order on the command line.
    pub(super) fn inputs(&self) -> Vec<Input<'_>> {
        let flags = [
            (Typing::Json, &self.flags.set_json),
            (Typing::Guessed, &self.flags.set),
            (Typing::Text, &self.flags.set_string),
        ];
        let sets = flags
            .into_iter()
            .flat_map(|(typing, all)| all.iter().map(move |text| Input::Set(typing, text)));
        self.files
            .iter()
            .map(|(name, blob)| Input::File(name, blob.bytes()))
            .chain(sets)
            .collect()
    }

    pub(super) fn sources(&self) -> BTreeMap<String, Blob> {
        self.files.iter().cloned().collect()
    }
}
