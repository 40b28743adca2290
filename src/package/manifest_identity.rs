//! Checks that the name and version in a manifest match the version's folder.

use charthouse_core::{Finding, Name, Position, Rule, Version, shorten};

/// The name or the version field of a manifest, as the package's own tool reads it.
pub(super) struct IdentityField<'a> {
    pub(super) path: &'a str,
    pub(super) text: &'a str,
    pub(super) at: Position,
}

impl IdentityField<'_> {
    pub(super) fn check_name(&self, name: &Name) -> Option<Finding> {
        (self.text != name.as_str()).then(|| self.mismatch("name", name.as_str()))
    }

    pub(super) fn check_version(&self, version: &Version) -> Option<Finding> {
        let declared = Version::parse_loosely(self.text);
        let matches =
            declared.is_ok_and(|parsed| parsed == *version && parsed.build() == version.build());
        (!matches).then(|| self.mismatch("version", &version.to_string()))
    }

    fn mismatch(&self, key: &str, expected: &str) -> Finding {
        let declared = shorten(self.text, 80);
        let message = format!("the {key} is `{declared}`, but the folder says {expected}");
        let help = format!("set the {key} to \"{expected}\", or rename the folder");
        Finding::new(Rule::ManifestMismatch, self.path, message, help).at(self.at)
    }
}
