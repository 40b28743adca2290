//! Findings: the problems that rules report, with their location in the registry.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Level, Name, Rule, RuleClass, Version, VersionId};

/// A position in a file. Lines and columns start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// A problem that a rule found, with its location and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    pub name: Option<Name>,
    pub version: Option<Version>,
    /// The file or folder that has the problem.
    pub path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub message: String,
    pub help: String,
    /// Whether the previous version has the same fault, so that reports can be brief about it.
    #[serde(skip)]
    pub is_inherited: bool,
}

impl Finding {
    pub fn new(
        rule: Rule,
        path: impl Into<String>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            level: rule.default_level(),
            name: None,
            version: None,
            path: path.into(),
            line: None,
            column: None,
            message: message.into(),
            help: help.into(),
            is_inherited: false,
        }
    }

    pub fn at(mut self, position: impl Into<Option<Position>>) -> Self {
        let position = position.into();
        self.line = position.map(|position| position.line);
        self.column = position.map(|position| position.column);
        self
    }

    pub fn for_version(mut self, id: &VersionId) -> Self {
        self.version = Some(id.version.clone());
        self.for_type(&id.name)
    }

    pub fn for_type(mut self, name: &Name) -> Self {
        self.name = Some(name.clone());
        self
    }

    /// Prefixes the path with `folder`.
    pub fn with_path_prefix(mut self, folder: &str) -> Self {
        let folder = folder.trim_end_matches('/');
        if self.path.is_empty() {
            self.path = folder.to_owned();
        } else if !folder.is_empty() {
            self.path = format!("{folder}/{}", self.path);
        }
        self
    }

    /// Returns the version that the finding is about, if it is about one.
    pub fn version_id(&self) -> Option<VersionId> {
        let (name, version) = self.name.clone().zip(self.version.clone())?;
        Some(VersionId { name, version })
    }

    /// Returns whether this finding prevents its version from being published.
    pub fn withholds(&self) -> bool {
        self.rule.class() == RuleClass::Admission
    }

    /// Formats the location as `path:line:column`, leaving out the numbers that are unknown.
    pub fn location(&self) -> String {
        let numbers = [self.line, self.column].into_iter().flatten();
        numbers.fold(self.path.clone(), |location, number| {
            format!("{location}:{number}")
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.location())?;
        }
        write!(f, "{}; {}", self.message, self.help)
    }
}
