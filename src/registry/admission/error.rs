//! The reasons why admission can't pin or embed a dependency, and their wording.

use charthouse_core::{
    Dependency, DependencySource, Finding, Name, Range, Rule, Version, VersionId, limits, redact,
    selection::{self, NoMatchError},
};

use super::local_chart::LocalChartError;
use crate::{
    package::embed::{EmbedError, Subchart, SubchartError},
    registry::history::{ObjectReadError, VendorIndex},
};

/// A dependency can't be embedded, because of a problem with it or with one of its own.
pub(super) struct DependencyError {
    /// The versions that were pinned, from the direct dependency down to the problem.
    pub(super) chain: Vec<PinnedDependency>,
    pub(super) cause: Cause,
    /// The levels of subcharts inside the last version of `chain`, if that version was assembled.
    nesting: usize,
}

/// The version that was chosen for a dependency.
pub(super) struct PinnedDependency {
    pub(super) name: String,
    pub(super) version: Version,
    pub(super) source: DependencySource,
}

pub(super) enum Cause {
    /// No version can be chosen for the dependency.
    Unpinned(Dependency, Box<PinError>),
    Cycle,
    /// `unread` is the version at which reading stopped, if it stopped before the depth was certain.
    TooDeep {
        unread: Option<VersionId>,
    },
    /// Only the rule is kept, because the finding's message may quote a version that is removed
    /// later.
    Withheld(Rule),
    Rejected(SubchartError),
    Local(Box<LocalChartError>),
}

/// Why no version satisfies a dependency.
pub(super) enum PinError {
    /// A `file://` repository does not lead to a chart in the version.
    NotBundled,
    /// `exact` is the one version that would do, and `vendored` has those that `vendor/` has.
    NotVendored {
        exact: Option<Version>,
        vendored: Vec<Version>,
    },
    /// A commit before the dependent's can't be read.
    HistoryGap(ObjectReadError),
    NoType {
        dependent: VersionId,
        nearest: Option<String>,
    },
    /// `wanted` is the locked version, or else the declared range.
    NoVersion {
        name: Name,
        wanted: Range,
        is_locked: bool,
        miss: NoMatchError,
    },
}

impl From<Cause> for Box<DependencyError> {
    fn from(cause: Cause) -> Self {
        Box::new(DependencyError {
            chain: Vec::new(),
            cause,
            nesting: 0,
        })
    }
}

impl PinnedDependency {
    pub(super) fn new(name: &str, subchart: &Subchart) -> Self {
        Self {
            name: name.to_owned(),
            version: subchart.version.clone(),
            source: subchart.source,
        }
    }

    pub(super) fn record_in(&self, dependency: &mut Dependency) {
        dependency.embedded = Some(self.source);
        dependency.pinned = Some(self.version.clone());
    }
}

impl DependencyError {
    /// Converts the error from embedding the dependency `name`.
    pub(super) fn from_embedding(name: &str, error: EmbedError<Box<Self>>) -> Box<Self> {
        match error {
            EmbedError::Source(error) => error,
            EmbedError::Rejected(subchart, error) => Box::new(Self {
                chain: vec![PinnedDependency::new(name, &subchart)],
                cause: Cause::Rejected(error),
                nesting: subchart.nesting(),
            }),
        }
    }

    /// Returns the levels of subcharts that were found on the way to the problem.
    pub(super) fn depth(&self) -> usize {
        self.chain.len() + self.nesting
    }

    /// Returns the version at which reading stopped, if that is the cause.
    pub(super) fn unread(&self) -> Option<&VersionId> {
        match &self.cause {
            Cause::TooDeep { unread } => unread.as_ref(),
            _ => None,
        }
    }

    /// Adds the dependency through which the problem was reached.
    pub(super) fn prepend(&mut self, pinned: PinnedDependency) {
        // Where along a chain its depth is noticed depends on which charts were cached, so only the
        // direct dependency is named.
        if matches!(self.cause, Cause::TooDeep { .. }) {
            self.chain.clear();
        }
        self.chain.insert(0, pinned);
    }

    /// Returns the dependency, at any depth, if the only problem is that it has not been vendored.
    pub(super) fn unvendored(&self) -> Option<&Dependency> {
        match &self.cause {
            Cause::Unpinned(dependency, error) if error.is_fixed_by_vendoring(dependency) => {
                Some(dependency)
            }
            _ => None,
        }
    }

    /// Returns whether the only problem is that the registry has no settings yet.
    pub(super) fn needs_settings(&self) -> bool {
        matches!(&self.cause, Cause::Local(error) if matches!(**error, LocalChartError::SourcesUndecided { .. }))
    }

    /// Returns a finding without a location, whose message starts with the chain from `root`.
    pub(super) fn into_finding(self, root: &VersionId) -> Finding {
        let mut steps = vec![root.to_string()];
        steps.extend(
            (self.chain.iter()).map(|pinned| format!("{}:{}", pinned.name, pinned.version)),
        );
        if let Cause::Unpinned(Dependency { name, range, .. }, _) = &self.cause {
            steps.push(format!("{name} {range}"));
        }
        let finding = self.cause.into_finding();
        Finding {
            message: format!("{}: {}", steps.join(" → "), finding.message),
            ..finding
        }
    }
}

impl Cause {
    /// Returns the rule, the message and the help, as a finding without a location.
    pub(super) fn into_finding(self) -> Finding {
        let finding = |rule, message: &str, help| Finding::new(rule, "", message, help);
        match self {
            Self::Unpinned(dependency, error) => error.into_finding(&dependency),
            Self::Cycle => finding(
                Rule::DependencyCycle,
                "this is a cycle",
                "drop one of these dependencies",
            ),
            Self::TooDeep { .. } => {
                let limit = limits::PATH_DEPTH;
                let message = format!("this chain is over the limit of {limit} folders deep");
                finding(Rule::TooLarge, &message, "shorten it")
            }
            Self::Withheld(rule) => finding(
                Rule::DependencyWithheld,
                &format!("it is withheld ({rule})"),
                "depend on a version that is published",
            ),
            Self::Rejected(error) => error.into_finding(),
            Self::Local(error) => error.into_finding(),
        }
    }
}

impl PinError {
    /// A chart of the registry's own address can be vendored too, since that address may have served
    /// more than git has. A download must not bring back a version that was yanked or removed.
    pub(super) fn is_fixed_by_vendoring(&self, dependency: &Dependency) -> bool {
        match self {
            Self::NotVendored { .. } => true,
            Self::NoType { .. } => dependency.has_remote_repository(),
            Self::NoVersion { miss, .. } => {
                dependency.has_remote_repository() && miss.skipped.is_empty()
            }
            Self::NotBundled | Self::HistoryGap(_) => false,
        }
    }

    fn into_finding(self, dependency: &Dependency) -> Finding {
        let Dependency {
            name, repository, ..
        } = dependency;
        let missing =
            |message, help: &str| Finding::new(Rule::DependencyMissing, "", message, help);
        match self {
            Self::NotBundled => missing(
                format!(
                    "{} is not a chart's folder in this registry",
                    redact(repository)
                ),
                "write the relative path of the folder that has the chart",
            ),
            Self::NotVendored { exact, vendored } => {
                not_vendored(dependency, exact.as_ref(), &vendored)
            }
            Self::HistoryGap(gap) => Finding {
                message: format!(
                    "the versions that had been committed by then are not all known, since {gap}"
                ),
                ..*gap.finding("")
            },
            Self::NoType { dependent, nearest } => missing(
                format!("this registry had no {name} when {dependent} was committed"),
                &match nearest {
                    Some(nearest) => format!("did you mean {nearest}?"),
                    None => format!("add {name} first, or in the same commit"),
                },
            ),
            Self::NoVersion {
                name,
                wanted,
                is_locked,
                miss,
            } => {
                let (prefix, help) = match is_locked {
                    true => (
                        "according to the lock file, ",
                        "update the lock file, or add that version first",
                    ),
                    false => ("", "change the range, or add a version that is in it first"),
                };
                let explanation = miss.explain(&name, &wanted);
                missing(format!("{prefix}as of that commit {explanation}"), help)
            }
        }
    }
}

fn not_vendored(dependency: &Dependency, exact: Option<&Version>, others: &[Version]) -> Finding {
    let Dependency {
        name, repository, ..
    } = dependency;
    let missing = match (exact, others.is_empty()) {
        (Some(version), true) => format!(
            "there is no {}",
            VendorIndex::path(repository, name, version)
        ),
        (Some(version), false) => format!(
            "vendor/ has {} but not {version}",
            selection::abbreviate_list(others.iter())
        ),
        (None, true) => "vendor/ has no version of it".to_owned(),
        (None, false) => format!(
            "none that vendor/ had by then is in range (it has {})",
            selection::abbreviate_list(others.iter())
        ),
    };
    let vendor_advice =
        "run `charthouse vendor`, with --history for a version that is no longer in the work tree";
    let settings_advice = match dependency.repository_alias() {
        Some(alias) => format!("set `name: {alias}`"),
        None => "add it to `urls`".to_owned(),
    };
    let message = format!("{} is not this registry, and {missing}", redact(repository));
    let help = format!(
        "{vendor_advice}; or, if it is this registry, {settings_advice} in charthouse.yaml"
    );
    Finding::new(Rule::DependencyMissing, "", message, help)
}
