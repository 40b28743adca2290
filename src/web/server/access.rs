//! Who is calling, and who may read.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;

/// The word in a list of readers that stands for every caller, with or without a token.
pub(super) const ANYONE: &str = "anyone";

/// The names that a request's credentials prove. Wrong credentials prove none.
#[derive(Clone, Default)]
pub(super) struct Caller {
    pub(super) names: Vec<Arc<str>>,
}

impl Caller {
    pub(super) fn name(&self) -> Option<&Arc<str>> {
        self.names.first()
    }
}

/// The callers that may read something. By default nobody may.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "BTreeSet<String>")]
pub(crate) struct Readers {
    has_anyone: bool,
    has_every_token: bool,
    names: BTreeSet<String>,
}

impl From<BTreeSet<String>> for Readers {
    fn from(mut names: BTreeSet<String>) -> Self {
        Self {
            has_anyone: names.remove(ANYONE),
            has_every_token: false,
            names,
        }
    }
}

impl Readers {
    /// Returns the readers of a server with one registry: every token, or anyone if it has none.
    pub(super) fn of_single_registry(has_tokens: bool) -> Self {
        Self {
            has_anyone: !has_tokens,
            has_every_token: true,
            names: BTreeSet::new(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.has_anyone
    }

    pub(super) fn allows(&self, caller: &Caller) -> bool {
        self.has_anyone || self.lists(caller)
    }

    /// Returns whether `caller` is allowed for who it is, and not only as anyone.
    pub(super) fn lists(&self, caller: &Caller) -> bool {
        (caller.names.iter()).any(|name| self.has_every_token || self.names.contains(&**name))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.names.iter()
    }
}
