//! `charthouse serve`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use url::Url;

use super::{Answer, data_folder, followed::SourceFlags, logs, parse};
use crate::{
    bundle::Bundle,
    disk::Scratch,
    domain::ObjectId,
    history::Source,
    indexer::{Indexer, Memory},
    server::{self, Feed, Options, Tokens},
    store::{self, Store, WhenBusy},
};

/// Serve a registry and follow it as commits land, or serve a bundle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse serve --demo
  charthouse serve ~/charts --data /var/lib/charthouse
  charthouse serve site.tgz
  charthouse serve --preview")]
pub(super) struct Serve {
    #[command(flatten)]
    followed: SourceFlags,

    /// The address and port to listen on
    #[arg(long, env = "CHARTHOUSE_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,

    /// Where to keep what is published [default: a folder for this source and branch, in ~/.local/share/charthouse]
    #[arg(long, env = "CHARTHOUSE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// Apply the history that has this commit, though it has none in common with what the data folder published
    #[arg(long, env = "CHARTHOUSE_ACCEPT_HISTORY", value_name = "COMMIT")]
    accept_history: Option<ObjectId>,

    /// How often to look for new commits; 0 looks only on POST /api/v1/sync [default: 1, or 30 for a URL]
    #[arg(long, env = "CHARTHOUSE_POLL", value_name = "SECONDS", value_parser = parse::seconds)]
    poll: Option<Duration>,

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
    #[arg(long, env = "CHARTHOUSE_DRAIN", value_name = "SECONDS", default_value = "0", value_parser = parse::seconds)]
    drain: Duration,

    /// How to write the log
    #[arg(long, env = "CHARTHOUSE_LOG_FORMAT", value_enum, default_value_t)]
    pub(super) log_format: logs::Format,

    /// The URL at which clients reach the server, to make links absolute
    #[arg(long, env = "CHARTHOUSE_PUBLIC_URL", value_name = "URL", value_parser = parse::public_url)]
    public_url: Option<Url>,

    /// Also serve each OCI repository below this path, such as `charts`
    #[arg(long, env = "CHARTHOUSE_OCI_PREFIX", value_name = "PATH", value_parser = parse::oci_prefix)]
    oci_prefix: Option<String>,

    /// Serve the built-in example registry
    #[arg(long, env = "CHARTHOUSE_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,

    /// Serve the files on disk as they are, and reload when they change
    #[arg(long, env = "CHARTHOUSE_PREVIEW", value_parser = BoolishValueParser::new())]
    preview: bool,
}

/// What is served.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Repository,
    Remote,
    Bundle,
    Demo,
    Preview,
}

impl Serve {
    pub(super) fn run(self) -> Result<Answer> {
        let mode = self.mode()?;
        let options = self.options(mode)?;
        let path = Path::new(&self.followed.source);
        if matches!(mode, Mode::Repository | Mode::Remote) {
            let data =
                (self.data.clone()).map_or_else(|| data_folder::default_for(&self.followed), Ok)?;
            let (source, _mirror) = self.followed.open(store::branch_of(&data))?;
            let (store, _copy) = match self.data {
                Some(_) => (Store::open(&data, WhenBusy::Refuse)?, None),
                None => data_folder::open_or_copy(&data)?,
            };
            tracing::info!("the data folder is {}", store.folder().display());
            let indexer =
                Indexer::new(source, store, Memory::Permanent).accepting(self.accept_history);
            return server::serve(Feed::Following(Box::new(indexer)), options)
                .map(|()| Answer::Yes);
        }
        let scratch = Scratch::new()?;
        let mut store = Store::open(scratch.path(), WhenBusy::Refuse)?;
        let following =
            |source, store| Feed::Following(Box::new(Indexer::new(source, store, Memory::Cache)));
        let (served, feed) = match mode {
            Mode::Bundle => (
                "a bundle",
                Feed::Fixed(Bundle::read(path)?.load(&mut store)?),
            ),
            Mode::Demo => ("the demo", following(Source::Demo, store)),
            _ => ("a preview", following(Source::disk(path)?, store)),
        };
        self.warn_of_unused_flags(served);
        server::serve(feed, options).map(|()| Answer::Yes)
    }

    fn mode(&self) -> Result<Mode> {
        let (source, is_remote) = (&self.followed.source, self.followed.is_remote()?);
        Ok(match (self.demo, self.preview) {
            (true, true) => bail!("choose one of --demo and --preview"),
            (true, false) => {
                ensure!(source == ".", "--demo takes no SOURCE; drop one of them");
                Mode::Demo
            }
            (false, true) => {
                ensure!(!is_remote, "--preview takes a folder, not a URL");
                Mode::Preview
            }
            (false, false) if is_remote => Mode::Remote,
            (false, false) if Path::new(source).is_file() => Mode::Bundle,
            (false, false) => Mode::Repository,
        })
    }

    /// What has no history must never reach a folder that holds published versions. That is no
    /// error, since the image and the chart set `CHARTHOUSE_DATA` whatever they serve.
    fn warn_of_unused_flags(&self, served: &str) {
        if let Some(data) = &self.data {
            let data = data.display();
            tracing::warn!("{served} keeps nothing, so the data folder {data} is not used");
        }
        if let Some(branch) = &self.followed.branch {
            tracing::warn!("{served} has no history, so the branch {branch} is not used");
        }
    }

    fn options(&self, mode: Mode) -> Result<Options> {
        let usual_poll = Duration::from_secs(if mode == Mode::Remote { 30 } else { 1 });
        let poll = self.poll.unwrap_or(usual_poll);
        Ok(Options {
            tokens: self.tokens.clone().map(Tokens::follow).transpose()?,
            webhook_secret: self.webhook_secret.clone(),
            tls: (self.tls_cert.clone().zip(self.tls_key.clone()))
                .map(|(chain, key)| server::follow_certificate(chain, key))
                .transpose()?,
            client_timeout: Duration::from_secs(self.client_timeout.into()),
            drain: self.drain,
            listen: self.listen.clone(),
            poll: Some(poll).filter(|poll| !poll.is_zero() && mode != Mode::Demo),
            public_url: (self.public_url.as_ref())
                .map(|url| format!("{}/", url.as_str().trim_end_matches('/'))),
            oci_prefix: self.oci_prefix.clone(),
            is_preview: mode == Mode::Preview,
        })
    }
}
