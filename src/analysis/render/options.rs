//! What rendering takes besides a version and values: the user's choices, and the dependencies.

use std::{sync::Arc, time::Duration};

use charthouse_core::Dependency;
use charthouse_gotemplate::{Capabilities, Environment};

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
    pub(crate) chart: ChartSettings,
    /// The limit for each run of an external program, and for the whole expansion of a DM template.
    pub(crate) time_limit: Duration,
}

impl Default for RenderSettings {
    fn default() -> Self {
        Self {
            release: "release".to_owned(),
            python: PythonPolicy::Forbidden,
            chart: ChartSettings::default(),
            time_limit: Duration::from_secs(60),
        }
    }
}

/// The choices that only apply to a chart.
#[derive(Clone, Debug)]
pub(crate) struct ChartSettings {
    pub(crate) namespace: String,
    pub(crate) capabilities: Capabilities,
    pub(crate) is_upgrade: bool,
    pub(crate) revision: i64,
    /// Whether templates see other numbers for the chart's version and the application's.
    pub(crate) has_other_version: bool,
    pub(crate) include_crds: bool,
    pub(crate) hooks: bool,
    /// If there are any, only the documents from files that match one of these globs are printed.
    pub(crate) show_only: Vec<String>,
    /// The values that are integers, by JSON pointer. Every other number is a float.
    pub(crate) integers: Vec<(String, i64)>,
    pub(crate) randomness: Randomness,
    /// Whether to record where each line of output was written.
    pub(crate) source_map: bool,
}

/// What templates get for the time, random data, keys and certificates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Randomness {
    Real,
    /// Cheap placeholders that are the same for the same seed, and all differ between 0 and 1.
    Placeholders(u64),
}

impl Randomness {
    pub(super) fn environment(self) -> Environment {
        match self {
            Self::Real => Environment::real(),
            Self::Placeholders(seed) => Environment::repeatable(seed),
        }
    }
}

impl Default for ChartSettings {
    fn default() -> Self {
        Self {
            namespace: "default".to_owned(),
            capabilities: Capabilities::default(),
            is_upgrade: false,
            revision: 1,
            has_other_version: false,
            include_crds: false,
            hooks: true,
            show_only: Vec::new(),
            integers: Vec::new(),
            randomness: Randomness::Placeholders(0),
            source_map: false,
        }
    }
}
