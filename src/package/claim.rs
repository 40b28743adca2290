//! Whether a manifest agrees with the folder that it landed in.

use crate::domain::{Finding, Name, Position, Rule, Version, shorten};

/// The name or the version in a manifest, as its own tool reads it.
pub(super) struct Claim<'a> {
    pub(super) path: &'a str,
    pub(super) text: &'a str,
    pub(super) at: Position,
}

impl Claim<'_> {
    pub(super) fn against_name(&self, name: &Name) -> Option<Finding> {
        (self.text != name.as_str()).then(|| self.mismatch("name", name.as_str()))
    }

    pub(super) fn against_version(&self, version: &Version) -> Option<Finding> {
        let claimed = Version::parse_loosely(self.text);
        let agrees = claimed.is_ok_and(|it| it == *version && it.build() == version.build());
        (!agrees).then(|| self.mismatch("version", &version.to_string()))
    }

    fn mismatch(&self, key: &str, wanted: &str) -> Finding {
        let claimed = shorten(self.text, 80);
        let message = format!("the {key} is `{claimed}`, but the folder says {wanted}");
        let help = format!("set the {key} to \"{wanted}\", or rename the folder");
        Finding::new(Rule::ManifestMismatch, self.path, message, help).at(self.at)
    }
}
