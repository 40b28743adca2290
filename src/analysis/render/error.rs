//! The ways in which rendering can fail.

#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    /// The package rejects the values, or its templates fail.
    #[error("{0}")]
    Rejected(String),
    /// A required tool is missing or not allowed, so it is unknown whether the package renders.
    #[error("{0}")]
    Unavailable(String),
}

impl RenderError {
    pub(super) fn map_message(self, map: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Rejected(text) => Self::Rejected(map(text)),
            Self::Unavailable(text) => Self::Unavailable(map(text)),
        }
    }
}

impl From<std::io::Error> for RenderError {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(format!("can't use a temporary folder: {error}"))
    }
}
