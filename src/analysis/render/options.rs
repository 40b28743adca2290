//! What rendering takes besides a version and values: the user's choices, and the dependencies.

use std::{sync::Arc, time::Duration};

use charthouse_core::Dependency;

use crate::package::ResolvedPackage;

/// Returns the version that a dependency resolves to, for the kinds that don't embed theirs.
pub(crate) type PackageResolver<'a> =
    &'a dyn Fn(&Dependency) -> anyhow::Result<Arc<ResolvedPackage>>;

/// Whether Python templates may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PythonPolicy {
    Forbidden,
    /// They run only inside the bubblewrap sandbox.
    Confined,
    /// They run inside bubblewrap if it works, and otherwise without a sandbox.
    AllowUnconfined,
}

#[derive(Clone, Debug)]
pub(crate) struct RenderSettings {
    /// The name of the Helm release or the DM deployment.
    pub(crate) release: String,
    pub(crate) python: PythonPolicy,
    /// The `--set` flags that pass the user's integers to Helm, which reads every number in a
    /// values file as a float.
    pub(crate) integer_flags: Vec<String>,
    /// The limit for each run of an external program, and for the whole expansion of a DM template.
    pub(crate) time_limit: Duration,
}

impl Default for RenderSettings {
    fn default() -> Self {
        Self {
            release: "release".to_owned(),
            python: PythonPolicy::Forbidden,
            integer_flags: Vec::new(),
            time_limit: Duration::from_secs(60),
        }
    }
}
