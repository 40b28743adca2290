//! The limits on a version's archive, which includes its subcharts.

use charthouse_core::{Files, Finding, Rule, files, limits};

/// The limit that an archive would exceed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArchiveLimitError {
    Files,
    Bytes,
}

pub(crate) fn check_archive_limits(files: &Files) -> Result<(), ArchiveLimitError> {
    if files.len() > limits::VERSION_FILES {
        return Err(ArchiveLimitError::Files);
    }
    if files::total_bytes(files) > limits::VERSION_BYTES {
        return Err(ArchiveLimitError::Bytes);
    }
    Ok(())
}

impl ArchiveLimitError {
    pub(crate) fn into_finding(self) -> Finding {
        let limit = match self {
            Self::Files => format!("{} files", limits::VERSION_FILES),
            Self::Bytes => limits::format_size(limits::VERSION_BYTES),
        };
        let message = format!("with its subcharts, the version is over the limit of {limit}");
        Finding::new(Rule::TooLarge, "", message, "split it")
    }
}
