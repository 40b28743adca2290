//! The two arrangements of files in an archive.

use charthouse_core::Kind;

/// Whether an archive's files are under one folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    TopFolder,
    Flat,
}

impl From<Kind> for Layout {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Helm | Kind::Dm => Self::TopFolder,
            // kpm expects `kcl.mod` at the root of the archive.
            Kind::Kcl => Self::Flat,
        }
    }
}
