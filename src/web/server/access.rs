//! Who is calling, and who may read.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;

/// The word in a list of readers that stands for every caller, with or without a token.
pub(super) const ANYONE: &str = "anyone";

/// What an accepted token proves.
pub(super) struct Login {
    /// The token's names in the tokens file, or its OIDC identities.
    names: Vec<Arc<str>>,
    /// The names with commas between them, for people to read.
    pub(super) label: Arc<str>,
    /// The `sub` claim of an OIDC token.
    pub(super) subject: Option<String>,
}

impl Login {
    pub(super) fn new(names: Vec<Arc<str>>, subject: Option<String>) -> Arc<Self> {
        let label = names.join(",").into();
        Arc::new(Self {
            names,
            label,
            subject,
        })
    }

    pub(super) fn names(&self) -> &[Arc<str>] {
        &self.names
    }
}

/// Who a request's credentials prove the caller to be. Wrong credentials prove nothing.
#[derive(Clone, Default)]
pub(super) struct Caller(Option<Arc<Login>>);

impl From<Arc<Login>> for Caller {
    fn from(login: Arc<Login>) -> Self {
        Self(Some(login))
    }
}

impl Caller {
    pub(super) fn login(&self) -> Option<&Login> {
        self.0.as_deref()
    }

    pub(super) fn name(&self) -> Option<&Arc<str>> {
        self.login().map(|login| &login.label)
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
        let names = caller.login().map_or(&[][..], Login::names);
        (names.iter()).any(|name| self.has_every_token || self.names.contains(&**name))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.names.iter()
    }
}
