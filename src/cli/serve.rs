//! `charthouse serve`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use url::Url;

use super::{Answer, logs};
use crate::{
    bundle::Bundle,
    client::Location,
    domain::Name,
    history::{Mirror, Remote, Scratch, Source},
    indexer::{Indexer, Memory},
    server::{self, Feed, Options, Tokens},
    store::{Store, WhenBusy},
};

/// Serve a registry, and follow it as commits land
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse serve --demo
  charthouse serve ~/charts --data /var/lib/charthouse
  charthouse serve --preview")]
pub(super) struct Serve {
    /// A git URL, a repository (bare or not), a folder in one, or a bundle
    #[arg(env = "CHARTHOUSE_SOURCE", hide_env_values = true, default_value = ".")]
    source: String,

    /// The address and port to listen on
    #[arg(long, env = "CHARTHOUSE_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,

    /// Where to keep what is published [default: a temporary folder]
    #[arg(long, env = "CHARTHOUSE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// The branch to publish [default: the one that HEAD is on at start-up]
    #[arg(long, env = "CHARTHOUSE_BRANCH")]
    branch: Option<String>,

    /// How often to look for new commits; 0 looks only on POST /api/v1/sync [default: 1, or 30 for a URL]
    #[arg(long, env = "CHARTHOUSE_POLL", value_name = "SECONDS", value_parser = seconds)]
    poll: Option<Duration>,

    /// How long one fetch from a URL may take
    #[arg(
        long,
        env = "CHARTHOUSE_FETCH_TIMEOUT",
        value_name = "SECONDS",
        default_value_t = 600
    )]
    fetch_timeout: u32,

    /// A file with one name:token on each line; every route but health then needs one of them
    #[arg(long, env = "CHARTHOUSE_TOKENS", value_name = "FILE")]
    tokens: Option<PathBuf>,

    /// What a webhook has to know; prefer the variable, which other users can't see
    #[arg(long, env = "CHARTHOUSE_WEBHOOK_SECRET", hide_env_values = true, value_name = "SECRET", value_parser = NonEmptyStringValueParser::new())]
    webhook_secret: Option<String>,

    /// Speak HTTPS, with this PEM certificate chain; it is read again when it changes
    #[arg(
        long,
        env = "CHARTHOUSE_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM
    #[arg(
        long,
        env = "CHARTHOUSE_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    tls_key: Option<PathBuf>,

    /// How long a client may take to send a request's head or its body, and may pause in reading
    #[arg(long, env = "CHARTHOUSE_CLIENT_TIMEOUT", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    client_timeout: u16,

    /// How long to go on serving after SIGTERM, with /readyz at 503
    #[arg(long, env = "CHARTHOUSE_DRAIN", value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    drain: Duration,

    /// How to write the log
    #[arg(long, env = "CHARTHOUSE_LOG_FORMAT", value_enum, default_value_t)]
    pub(super) log_format: logs::Format,

    /// The URL at which clients reach the server, to make links absolute
    #[arg(long, env = "CHARTHOUSE_PUBLIC_URL", value_name = "URL")]
    public_url: Option<Url>,

    /// Also serve each OCI repository below this path, such as `charts`
    #[arg(long, env = "CHARTHOUSE_OCI_PREFIX", value_name = "PATH", value_parser = oci_prefix)]
    oci_prefix: Option<String>,

    /// Serve the built-in example registry
    #[arg(long, env = "CHARTHOUSE_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,

    /// Serve the files on disk as they are, and reload when they change
    #[arg(long, env = "CHARTHOUSE_PREVIEW", value_parser = BoolishValueParser::new())]
    preview: bool,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.context("give a number of seconds, such as 30 or 0.5")
}

fn oci_prefix(text: &str) -> Result<String> {
    let path = text.trim_matches('/');
    for part in path.split('/') {
        part.parse::<Name>()?;
    }
    Ok(path.to_owned())
}

impl Serve {
    pub(super) fn run(self) -> Result<Answer> {
        let remote = match Location::parse(&self.source)? {
            Location::Git { url, folder } => Some((url, folder)),
            Location::Server(url) => Some((url.to_owned(), "")),
            Location::Path(_) => None,
        };
        let poll = self
            .poll
            .unwrap_or(Duration::from_secs(if remote.is_some() { 30 } else { 1 }));
        let options = Options {
            tokens: self.tokens.map(Tokens::follow).transpose()?,
            webhook_secret: self.webhook_secret,
            tls: (self.tls_cert.zip(self.tls_key))
                .map(|(chain, key)| server::follow_certificate(chain, key))
                .transpose()?,
            client_timeout: Duration::from_secs(self.client_timeout.into()),
            drain: self.drain,
            listen: self.listen,
            poll: Some(poll).filter(|poll| !poll.is_zero() && !self.demo),
            public_url: self
                .public_url
                .map(|url| format!("{}/", url.as_str().trim_end_matches('/'))),
            oci_prefix: self.oci_prefix,
            is_preview: self.preview,
        };
        if !self.demo && !self.preview && Path::new(&self.source).is_file() {
            let bundle = Bundle::read(Path::new(&self.source))?;
            let scratch = Scratch::new()?;
            let snapshot = bundle.load(&mut Store::open(scratch.path(), WhenBusy::Refuse)?)?;
            return server::serve(Feed::Fixed(snapshot), options).map(|()| Answer::Yes);
        }
        // Not in the data folder, where git's objects would keep a secret that was removed.
        let copy;
        let source = match (self.demo, self.preview) {
            (true, true) => anyhow::bail!("choose one of --demo and --preview"),
            (true, false) if self.source != "." => {
                anyhow::bail!("--demo takes no SOURCE; drop one of them")
            }
            (true, false) => Source::Demo,
            (false, true) if remote.is_some() => {
                anyhow::bail!("--preview takes a folder, not a URL")
            }
            (false, false) if let Some((url, folder)) = remote => {
                copy = Scratch::new()?;
                let mirror = Mirror::new(&url, copy.path().join("git"))?;
                let limit = Duration::from_secs(self.fetch_timeout.into());
                Source::Remote(Remote::new(mirror, folder, self.branch, limit).into())
            }
            (false, true) => Source::disk(Path::new(&self.source))?,
            (false, false) => Source::git(Path::new(&self.source), self.branch.as_deref())?,
        };
        // What has no history must never reach a folder that holds published versions.
        let data = self.data.filter(|_| source.has_history());
        let scratch;
        let data = match &data {
            Some(data) => data,
            None => {
                if source.has_history() {
                    tracing::warn!(
                        "without --data, a restart forgets what was published before a force-push"
                    );
                }
                scratch = Scratch::new()?;
                scratch.path()
            }
        };
        let store = Store::open(data, WhenBusy::Refuse)?;
        let indexer = Box::new(Indexer::new(source, store, Memory::Permanent));
        server::serve(Feed::Following(indexer), options).map(|()| Answer::Yes)
    }
}
