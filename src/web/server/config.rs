//! Reads the file of `serve --config`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use charthouse_core::{Name, ObjectId};
use charthouse_syntax::{
    document::{Document, child_pointer},
    read_yaml, text,
    yaml::Dialect,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    access::{ANYONE, Readers},
    oidc::IdentityConfig,
    own_paths::is_reserved_name,
    signing::KeyFiles,
};
use crate::package::builtin_schemas;

#[derive(Default, Deserialize)]
pub(crate) struct ServerConfig {
    pub(crate) registries: BTreeMap<Name, RegistryConfig>,
    #[serde(default)]
    pub(super) metrics: MetricsConfig,
    /// These are read one by one, so that an error has its line.
    #[serde(skip)]
    pub(super) identities: BTreeMap<String, IdentityConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct MetricsConfig {
    pub(super) read: Readers,
}

/// One registry. Its paths are absolute once the file has been read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RegistryConfig {
    #[serde(flatten)]
    pub(crate) storage: StorageConfig,
    pub(super) read: Readers,
    pub(super) metrics: Readers,
    pub(super) webhook_secret: Option<String>,
    webhook_secret_file: Option<PathBuf>,
    /// The seconds between polls. With 0 there are none, and with `None` it depends on the source.
    pub(super) poll: Option<f64>,
    pub(super) required: bool,
    pub(super) signing_keys: Vec<PathBuf>,
    /// The keys in `signing_keys`, once the server has applied the configuration.
    #[serde(skip)]
    pub(super) key_files: KeyFiles,
}

/// Where a registry comes from and is stored. A change of these opens it again.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StorageConfig {
    source: Option<String>,
    source_file: Option<PathBuf>,
    pub(crate) branch: Option<String>,
    pub(crate) data: PathBuf,
    pub(crate) accept_history: Option<ObjectId>,
    /// The folder of the configuration file, which a path in the source is relative to.
    #[serde(skip)]
    pub(crate) base: PathBuf,
}

impl StorageConfig {
    pub(crate) fn source(&self) -> Result<String> {
        secret(self.source.as_ref(), self.source_file.as_ref())?
            .context("the registry has no source")
    }
}

impl RegistryConfig {
    /// Returns the webhook's secret. A file is read each time, so that it can be replaced.
    pub(super) fn webhook_secret(&self) -> Result<Option<String>> {
        secret(
            self.webhook_secret.as_ref(),
            self.webhook_secret_file.as_ref(),
        )
    }

    pub(super) fn has_webhook(&self) -> bool {
        self.webhook_secret.is_some() || self.webhook_secret_file.is_some()
    }
}

/// Returns the text that is given directly, or else the one in `file`.
fn secret(text: Option<&String>, file: Option<&PathBuf>) -> Result<Option<String>> {
    let Some(file) = file else {
        return Ok(text.cloned());
    };
    let read = || anyhow::Ok(text::decode(&fs::read(file)?)?.trim().to_owned());
    let secret = read().with_context(|| format!("can't read {}", file.display()))?;
    anyhow::ensure!(!secret.is_empty(), "{} is empty", file.display());
    Ok(Some(secret))
}

/// A configuration file that has the right shape.
pub(super) struct ConfigFile<'a> {
    path: &'a Path,
    document: Document,
}

impl ConfigFile<'_> {
    /// Returns an error at the line of the value at `pointer`.
    pub(super) fn error(&self, pointer: &str, message: &str) -> anyhow::Error {
        anyhow!(
            "{}:{}: {message}",
            self.path.display(),
            self.document.position(pointer).line
        )
    }

    fn read_identity(&self, name: &str, fields: &Value) -> Result<IdentityConfig> {
        let error = |message: &str| self.error(&child_pointer("/identities", name), message);
        if name == ANYONE {
            return Err(error(
                "`anyone` stands for every caller; choose another name",
            ));
        }
        let claims = child_pointer(&child_pointer("/identities", name), "claims");
        self.check_spelling(&claims, &fields["claims"])?;
        IdentityConfig::deserialize(fields).map_err(|invalid| error(&format!("{name}: {invalid}")))
    }

    /// Refuses a value such as `0042`, which YAML has turned into another text than was written.
    fn check_spelling(&self, pointer: &str, value: &Value) -> Result<()> {
        let check = |key: &str, inner| self.check_spelling(&child_pointer(pointer, key), inner);
        match (value, self.document.plain_text(pointer)) {
            (Value::Object(keys), _) => keys.iter().try_for_each(|(key, inner)| check(key, inner)),
            (Value::Array(items), _) => (items.iter().enumerate())
                .try_for_each(|(index, item)| check(&index.to_string(), item)),
            (Value::Number(number), Some(written)) if number.to_string() != written => Err(self
                .error(
                    pointer,
                    &format!("{written} would be read as {number}; put it in quotes"),
                )),
            _ => Ok(()),
        }
    }

    fn check_registry(&self, name: &str) -> Result<()> {
        let pointer = child_pointer("/registries", name);
        let error = |message: &str| Err(self.error(&pointer, message));
        let has = |key: &str| {
            self.document
                .value
                .pointer(&child_pointer(&pointer, key))
                .is_some()
        };
        match name.parse::<Name>() {
            Err(invalid) => error(&format!("{}; {}", invalid.message, invalid.help)),
            Ok(_) if is_reserved_name(name) => error(&format!(
                "the server itself uses /{name}; choose another name"
            )),
            Ok(_) if has("source") == has("sourceFile") => {
                error(&format!("give {name} either `source` or `sourceFile`"))
            }
            Ok(_) if has("webhookSecret") && has("webhookSecretFile") => error(&format!(
                "give {name} only one of `webhookSecret` and `webhookSecretFile`"
            )),
            Ok(_) => Ok(()),
        }
    }
}

impl ServerConfig {
    /// `data` is the folder that has the registries' default data folders.
    pub(crate) fn read(path: &Path, data: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
        Self::parse(path, &bytes, data)
    }

    pub(super) fn parse(path: &Path, bytes: &[u8], data: &Path) -> Result<Self> {
        let document = read_yaml(bytes, Dialect::Core).map_err(|error| {
            let line = error.position.map_or(1, |position| position.line);
            anyhow!(
                "{}:{line}: {}; {}",
                path.display(),
                error.message,
                error.help
            )
        })?;
        let file = ConfigFile { path, document };
        let value = &file.document.value;
        if let Some(violation) = builtin_schemas::SERVER.violations(value).first() {
            // A violation's message may quote the value.
            let is_secret = ["/source", "/webhookSecret"]
                .iter()
                .any(|key| violation.pointer.ends_with(key));
            return Err(match is_secret {
                _ if violation.pointer.contains("/signingKeys") => file.error(
                    &violation.pointer,
                    "`signingKeys` has to be a list of file names",
                ),
                true => file.error(
                    &violation.pointer,
                    "this has to be a string; put it in quotes",
                ),
                false => file.error(
                    &violation.pointer,
                    &format!("{}; {}", violation.message, violation.help),
                ),
            });
        }
        (value["registries"].as_object().into_iter().flatten())
            .try_for_each(|(name, _)| file.check_registry(name))?;
        let mut config: Self = serde_json::from_value(value.clone())
            .map_err(|error| file.error("", &error.to_string()))?;

        let base = std::path::absolute(path)?.with_file_name("");
        for (name, fields) in value["identities"].as_object().into_iter().flatten() {
            let mut identity = file.read_identity(name, fields)?;
            identity.resolve_paths(&base);
            config.identities.insert(name.clone(), identity);
        }
        let mut folders = BTreeMap::new();
        for (name, registry) in &mut config.registries {
            let storage = &mut registry.storage;
            [&mut storage.source_file, &mut registry.webhook_secret_file]
                .into_iter()
                .flatten()
                .chain(&mut registry.signing_keys)
                .for_each(|path| *path = base.join(&path));
            storage.base.clone_from(&base);
            storage.data = match storage.data.as_os_str().is_empty() {
                true => std::path::absolute(data.join(name.as_str()))?,
                false => base.join(&storage.data),
            };
            if let Some(other) = folders.insert(storage.data.clone(), name) {
                return Err(file.error(
                    &format!("/registries/{name}/data"),
                    &format!("{other} has this data folder too; give each registry its own"),
                ));
            }
        }
        Ok(config)
    }
}
