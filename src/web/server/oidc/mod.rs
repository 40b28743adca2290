//! OIDC identities: callers that prove who they are with a token from a configured issuer.

mod claims;
mod config;
mod crypto;
mod issuer;
mod key_set;
mod refusal;
mod schedule;
mod source;
mod verify;

use std::{
    collections::BTreeMap,
    io,
    sync::Arc,
    time::{Duration, SystemTime},
};

use charthouse_core::Digest;

pub(super) use self::{config::IdentityConfig, refusal::Refusal};
use self::{
    issuer::{Issuer, KeyEvents},
    refusal::Excerpt,
    verify::{Group, Token},
};
use super::access::Login;
use crate::sys::cache::{SizedCache, sized_cache};

const CACHED_TOKEN_BYTES: u64 = 16 << 20;
/// How long a request waits for keys that are being read.
const MAX_KEY_WAIT: Duration = Duration::from_secs(5);

/// The identities of one version of the configuration.
pub(super) struct Identities {
    groups: Vec<Group>,
    events: Arc<KeyEvents>,
    /// Only accepted tokens are kept, so forged ones can't push them out. The key is the digest of
    /// the token's end, which is secret, and is quicker to hash than the whole token.
    verified: SizedCache<Digest, Arc<Verified>>,
}

impl Default for Identities {
    fn default() -> Self {
        Self {
            groups: Vec::new(),
            events: Arc::default(),
            verified: sized_cache(128, CACHED_TOKEN_BYTES, |_, verified| {
                verified.start.len() + 300
            }),
        }
    }
}

/// An accepted token.
struct Verified {
    /// The token without its end.
    start: Box<[u8]>,
    login: Arc<Login>,
    valid_until: u64,
    /// The generation of the keys that the token was checked with.
    generation: u64,
}

impl Identities {
    /// Returns the identities that replace these, and starts reading their issuers' keys without
    /// waiting for them. An issuer that stays keeps its keys.
    pub(super) fn replaced_by(
        &self,
        configured: &BTreeMap<String, IdentityConfig>,
    ) -> io::Result<Self> {
        crypto::install();
        let events = self.events.clone();
        let mut groups: Vec<Group> = Vec::new();
        for (name, identity) in configured {
            let has_source = |group: &Group| *group.issuer.source() == identity.source;
            let named = (name.as_str().into(), identity.clone());
            if let Some(group) = groups.iter_mut().find(|group| has_source(group)) {
                group.identities.push(named);
                continue;
            }
            let issuer = match self.groups.iter().find(|group| has_source(group)) {
                Some(group) => group.issuer.clone(),
                None => Arc::new(Issuer::start(identity.source.clone(), events.clone())?),
            };
            let identities = vec![named];
            groups.push(Group { issuer, identities });
        }
        Ok(Self {
            groups,
            events,
            ..Self::default()
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Returns the earlier result for a token, if it still applies.
    pub(super) fn cached(&self, encoded: &[u8]) -> Option<Arc<Login>> {
        let (start, end) = split_end(encoded)?;
        let verified = self.verified.get(&end)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let is_current =
            now <= verified.valid_until && verified.generation == self.events.generation();
        (is_current && *verified.start == *start).then(|| verified.login.clone())
    }

    /// Checks a token, and caches it if it is accepted. A token with an unknown key may wait for the
    /// issuer's newest keys, without blocking the thread.
    pub(super) async fn verify(&self, encoded: &[u8]) -> Result<Arc<Login>, Refusal> {
        let token = Token::parse(encoded)?;
        let groups: Vec<_> = (self.groups.iter())
            .filter(|group| token.claims["iss"] == group.issuer.source().issuer)
            .collect();
        let deadline = tokio::time::Instant::now() + MAX_KEY_WAIT;
        let mut generation = self.events.generation();
        let mut result = check(&groups, &token);
        if result.as_ref().is_err_and(Refusal::needs_keys) {
            groups.iter().for_each(|group| group.issuer.request_load());
        }
        while result.as_ref().is_err_and(Refusal::needs_keys) {
            // In this order, a load that ends at any moment is either seen or waited for.
            let loaded = self.events.loaded.notified();
            let is_loading = groups.iter().any(|group| group.issuer.is_loading());
            let latest = self.events.generation();
            if latest != generation {
                (generation, result) = (latest, check(&groups, &token));
            } else if !is_loading || tokio::time::timeout_at(deadline, loaded).await.is_err() {
                break;
            }
        }
        let subject = (token.claims.get("sub")).map(|subject| Excerpt::of(subject).to_string());
        let login = Login::new(result?, subject);
        if let Some((start, end)) = split_end(encoded) {
            let verified = Verified {
                start: start.into(),
                login: login.clone(),
                valid_until: token.valid_until(),
                generation,
            };
            self.verified.insert(end, Arc::new(verified));
        }
        Ok(login)
    }
}

/// Splits a token into its start and the digest of its end. The end has 256 bits of the signature,
/// so only a caller who knows those can learn anything from the time that comparing the start takes.
fn split_end(encoded: &[u8]) -> Option<(&[u8], Digest)> {
    const END_BYTES: usize = 44;
    let (start, end) = encoded.split_last_chunk::<END_BYTES>()?;
    // A token from the tokens file need not be hashed twice.
    (start.contains(&b'.')).then(|| (start, Digest::of(end)))
}

/// Returns the identities that `token` has in any of the groups, which all have its issuer.
fn check(groups: &[&Group], token: &Token<'_>) -> Result<Vec<Arc<str>>, Refusal> {
    let (mut names, mut refusals) = (Vec::new(), Vec::new());
    for group in groups {
        match group.check(token) {
            Ok(matched) => names.extend(matched),
            Err(refusal) => refusals.push(refusal),
        }
    }
    if !names.is_empty() {
        names.sort();
        return Ok(names);
    }
    // The group whose key signed the token knows best what is wrong with it.
    let rank = |refusal: &Refusal| match refusal {
        Refusal::Algorithm(_) => 0,
        Refusal::Signature => 1,
        Refusal::NoKeys | Refusal::UnknownKey => 2,
        _ => 3,
    };
    Err((refusals.into_iter().max_by_key(rank))
        .unwrap_or_else(|| Refusal::Issuer(Excerpt::of(&token.claims["iss"]))))
}
