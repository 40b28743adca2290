//! The table of rules. Rule ids are stable, and each has a heading in `docs/reference/rules.md`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ParseError, suggest};

/// The severity of a finding. Only an error fails a check.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Advice,
    Warning,
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Advice => "advice",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// The class of a rule, which determines whether a registry may lower or waive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleClass {
    /// The rule protects published versions from change, or protects the files that record them.
    /// Its level is fixed.
    Immutability,
    /// The rule checks that a package can work. A finding withholds the version, and the level is
    /// fixed.
    Admission,
    /// Any other rule. The registry's settings choose the level, and can waive it for a version.
    Quality,
}

macro_rules! rules {
    ($($class:ident { $($variant:ident = $id:literal, $level:ident;)* })*) => {
        /// A kind of problem that is checked for.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($($variant,)*)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn id(self) -> &'static str {
                match self { $($(Self::$variant => $id,)*)* }
            }

            pub fn class(self) -> RuleClass {
                match self { $($(Self::$variant)|* => RuleClass::$class,)* }
            }

            pub fn default_level(self) -> Level {
                match self { $($(Self::$variant => Level::$level,)*)* }
            }
        }
    };
}

rules! {
    Immutability {
        VersionMutated = "version-mutated", Error;
        VersionDeleted = "version-deleted", Error;
        VersionDuplicate = "version-duplicate", Error;
        VersionReused = "version-reused", Error;
        VersionRestaged = "version-restaged", Error;
        VendorMutated = "vendor-mutated", Error;
        VendorInvalid = "vendor-invalid", Error;
        VendorIgnored = "vendor-ignored", Error;
        HistoryRewritten = "history-rewritten", Error;
        SettingsInvalid = "settings-invalid", Error;
    }
    Admission {
        NameInvalid = "name-invalid", Error;
        VersionInvalid = "version-invalid", Error;
        KindUnknown = "kind-unknown", Error;
        LayoutInvalid = "layout-invalid", Error;
        PathUnsafe = "path-unsafe", Error;
        TooLarge = "too-large", Error;
        ObjectMissing = "object-missing", Error;
        HelmignoreInvalid = "helmignore-invalid", Error;
        ManifestInvalid = "manifest-invalid", Error;
        ManifestMismatch = "manifest-mismatch", Error;
        ValuesInvalid = "values-invalid", Error;
        SchemaInvalid = "schema-invalid", Error;
        TemplateSyntax = "template-syntax", Error;
        DependencyMissing = "dependency-missing", Error;
        DependencyWithheld = "dependency-withheld", Error;
        DependencyCycle = "dependency-cycle", Error;
    }
    Quality {
        VersionUnknown = "version-unknown", Error;
        RemovalPermanent = "removal-permanent", Warning;
        SettingPermanent = "setting-permanent", Warning;
        VersionReverted = "version-reverted", Error;
        VersionReplaced = "version-replaced", Warning;
        FolderDeleted = "folder-deleted", Warning;
        SharedFilesChanged = "shared-files-changed", Warning;
        BumpTooSmall = "bump-too-small", Error;
        BreakLikely = "break-likely", Warning;
        BreakUnknown = "break-unknown", Warning;
        FeatureInPatch = "feature-in-patch", Warning;
        FixMissing = "fix-missing", Warning;
        DefaultsInvalid = "defaults-invalid", Error;
        ExampleInvalid = "example-invalid", Error;
        SchemaDialect = "schema-dialect", Warning;
        SchemaRefFile = "schema-ref-file", Warning;
        SchemaRefRemote = "schema-ref-remote", Warning;
        SchemaForbidsGlobal = "schema-forbids-global", Warning;
        TooCostly = "too-costly", Error;
        ManifestUnquoted = "manifest-unquoted", Warning;
        ManifestUnusable = "manifest-unusable", Error;
        LockStale = "lock-stale", Warning;
        DependencyInvalid = "dependency-invalid", Error;
        DependencyCredentials = "dependency-credentials", Error;
        DependencyUnportable = "dependency-unportable", Warning;
        SubchartOutOfRange = "subchart-out-of-range", Error;
        FunctionUnknown = "function-unknown", Error;
        ValueRefused = "value-refused", Error;
        ValueUnknown = "value-unknown", Warning;
        CheckUnevaluated = "check-unevaluated", Warning;
        PythonSyntax = "python-syntax", Error;
        MetadataIncomplete = "metadata-incomplete", Warning;
        SchemaMissing = "schema-missing", Warning;
        FileIgnored = "file-ignored", Warning;
        KeyIgnored = "key-ignored", Warning;
        ImportMissing = "import-missing", Error;
        ReferenceMissing = "reference-missing", Error;
        ReferenceYanked = "reference-yanked", Error;
        DependencyValuesInvalid = "dependency-values-invalid", Error;
        ParameterUndeclared = "parameter-undeclared", Error;
        DocsStale = "docs-stale", Warning;
        DocsMismatch = "docs-mismatch", Warning;
        DocsMissing = "docs-missing", Advice;
        UnionUndiscriminated = "union-undiscriminated", Advice;
        DependencyUnlocked = "dependency-unlocked", Advice;
        RenderFailed = "render-failed", Error;
        ResourceInvalid = "resource-invalid", Error;
        ApiRemoved = "api-removed", Error;
        SelectorUnstable = "selector-unstable", Error;
        ValueUnused = "value-unused", Warning;
        ValueIgnored = "value-ignored", Warning;
        CaseFailed = "case-failed", Error;
        ImageMissing = "image-missing", Error;
    }
}

impl_as_string!(Rule);

impl FromStr for Rule {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::ALL
            .iter()
            .copied()
            .find(|rule| rule.id() == text)
            .ok_or_else(|| {
                let help = match suggest::nearest(text, Self::ALL.iter().map(|rule| rule.id())) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None => "use a rule id from docs/reference/rules.md".to_owned(),
                };
                ParseError::new(text, "a rule", help)
            })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}
