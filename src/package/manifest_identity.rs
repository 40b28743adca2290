//! The name and the version that a manifest declares.

use charthouse_core::{Finding, Name, ParseError, Position, Rule, Version, VersionId, shorten};

/// The name and the version in a manifest, which have not been validated.
pub(crate) struct Identity {
    /// `None` for a kind that takes its name from a file name. Its version is optional too.
    pub(crate) name: Option<IdentityField>,
    pub(crate) version: IdentityField,
}

/// The name or the version field of a manifest.
pub(crate) struct IdentityField {
    /// The field's JSON pointer, in the usual letter case.
    pub(crate) pointer: &'static str,
    /// The value as the kind's own tool reads it, or `None` if it is missing.
    pub(crate) text: Option<String>,
    /// The source text of an unquoted number or boolean. Helm reads an unquoted `1.10` as `1.1`.
    pub(super) unquoted: Option<String>,
    pub(super) at: Position,
}

impl Identity {
    /// Parses the name and the version. `path` is the manifest's path, for the finding.
    pub(crate) fn parse(&self, path: &str) -> Result<VersionId, Box<Finding>> {
        let invalid = |rule, field: Option<&IdentityField>, error: ParseError| {
            Finding::new(rule, path, error.message, error.help).at(field.map(|field| field.at))
        };
        let name = self.name.as_ref();
        Ok(VersionId {
            name: parse_name(name.map_or("", IdentityField::as_str))
                .map_err(|error| invalid(Rule::NameInvalid, name, error))?,
            version: Version::parse_loosely(self.version.as_str())
                .map_err(|error| invalid(Rule::VersionInvalid, Some(&self.version), error))?,
        })
    }

    /// Returns a finding if the manifest at `path` has a name other than that of its folder.
    pub(super) fn check_name(&self, path: &str, name: &Name) -> Option<Finding> {
        let field = self.name.as_ref()?;
        (field.as_str() != name.as_str()).then(|| field.mismatch(path, "name", name.as_str()))
    }

    /// Returns a finding if the manifest at `path` has a version other than that of its folder.
    pub(super) fn check_version(&self, path: &str, version: &Version) -> Option<Finding> {
        (!self.has_version(version))
            .then(|| self.version.mismatch(path, "version", &version.to_string()))
    }

    /// Returns whether the kind's tool reads exactly `version`, including its build metadata.
    pub(crate) fn has_version(&self, version: &Version) -> bool {
        Version::parse_loosely(self.version.as_str())
            .is_ok_and(|parsed| parsed == *version && parsed.build() == version.build())
    }
}

/// Parses a manifest's name. If it has a clear counterpart, the error's help gives that.
fn parse_name(text: &str) -> Result<Name, ParseError> {
    text.parse().map_err(|error| match Name::for_imported(text) {
        Ok(name) => ParseError {
            help: format!(
                "set the name to `{name}`; `charthouse import` keeps the charts that were published as `{text}` under that name"
            ),
            ..error
        },
        Err(_) => error,
    })
}

impl IdentityField {
    pub(super) fn new(pointer: &'static str, text: Option<String>, at: Position) -> Self {
        Self {
            pointer,
            text,
            unquoted: None,
            at,
        }
    }

    /// Returns the value as its author wrote it, so that an unquoted `1.10` stays `1.10`.
    pub(crate) fn as_written(&self) -> Option<&str> {
        self.unquoted.as_deref().or(self.text.as_deref())
    }

    pub(super) fn as_str(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    fn mismatch(&self, path: &str, key: &str, expected: &str) -> Finding {
        let declared = shorten(self.as_str(), 80);
        let message = format!("the {key} is `{declared}`, but the folder says {expected}");
        let help = format!("set the {key} to \"{expected}\", or rename the folder");
        Finding::new(Rule::ManifestMismatch, path, message, help).at(self.at)
    }
}
