//! The two arrangements of files in an archive.

/// Whether an archive's files are under one folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    TopFolder,
    Flat,
}
