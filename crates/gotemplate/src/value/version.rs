//! The value that `semver` returns.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Version<'a> {
    pub(crate) major: u64,
    pub(crate) minor: u64,
    pub(crate) patch: u64,
    pub(crate) prerelease: &'a str,
    pub(crate) metadata: &'a str,
    pub(crate) original: &'a str,
    /// `semver` returns a pointer. Methods such as `IncPatch` return a copy, which has fewer methods.
    pub(crate) is_pointer: bool,
}

impl fmt::Display for Version<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (separator, part) in [('-', self.prerelease), ('+', self.metadata)] {
            if !part.is_empty() {
                write!(f, "{separator}{part}")?;
            }
        }
        Ok(())
    }
}
