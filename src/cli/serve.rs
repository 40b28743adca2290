//! The `serve` command.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use charthouse_core::ObjectId;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use url::Url;

use super::{
    CommandStatus, data_folder, key_flags::SigningFlags, logs, parse, peer_flags::PeerFlags,
    server_config::ConfiguredRegistries, source_flags::SourceFlags,
};
use crate::{
    registry::{
        bundle::Bundle,
        history::Source,
        indexer::{Indexer, Retention},
        store::{self, Store, WhenBusy},
    },
    sys::disk::TempFolder,
    web::server::{self, ServerOptions, Signing, SnapshotSource, Tokens},
};

/// Serve a registry from git and publish new commits as they arrive, or serve a bundle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse serve --demo
  charthouse serve ~/charts --data /var/lib/charthouse
  charthouse serve --config registries.yaml --tokens tokens
  charthouse serve site.tgz
  charthouse serve --preview")]
pub(super) struct Serve {
    #[command(flatten)]
    source_flags: SourceFlags,

    /// Serve the registries that this file lists, each under its name. The file is reloaded when it
    /// changes. It replaces the source, --branch, --accept-history, --webhook-secret and --oci-prefix
    #[arg(long, env = "CHARTHOUSE_SERVER_CONFIG", value_name = "FILE",
        conflicts_with_all = ["source", "branch", "accept_history", "webhook_secret", "oci_prefix", "demo", "preview"])]
    config: Option<PathBuf>,

    /// The address and port to listen on
    #[arg(long, env = "CHARTHOUSE_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,

    /// The data folder, where published versions are stored [default: a folder for this source and
    /// branch in ~/.local/share/charthouse]
    #[arg(long, env = "CHARTHOUSE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// Accept the history that contains this commit, even though it shares no commit with the
    /// history that the data folder published
    #[arg(long, env = "CHARTHOUSE_ACCEPT_HISTORY", value_name = "COMMIT")]
    accept_history: Option<ObjectId>,

    /// How often to check for new commits; with 0, check only on POST /api/v1/sync [default: 1, or
    /// 30 for a URL]
    #[arg(long, env = "CHARTHOUSE_POLL", value_name = "SECONDS", value_parser = parse::seconds)]
    poll: Option<Duration>,

    /// Require a token from this file, which has one name:token per line, on every route except
    /// health checks. With --config, each registry lists the names that may read it
    #[arg(long, env = "CHARTHOUSE_TOKENS", value_name = "FILE")]
    tokens: Option<PathBuf>,

    /// The secret that webhook requests must use. Prefer the environment variable, which other
    /// users can't see
    #[arg(long, env = "CHARTHOUSE_WEBHOOK_SECRET", hide_env_values = true, value_name = "SECRET", value_parser = NonEmptyStringValueParser::new())]
    webhook_secret: Option<String>,

    #[command(flatten)]
    signing: SigningFlags,

    /// Serve HTTPS with this PEM certificate chain, which is reloaded when it changes
    #[arg(
        long,
        env = "CHARTHOUSE_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM format
    #[arg(
        long,
        env = "CHARTHOUSE_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    tls_key: Option<PathBuf>,

    /// How long a client may take to send a request's headers or body, or may pause while reading a
    /// response
    #[arg(long, env = "CHARTHOUSE_CLIENT_TIMEOUT", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    client_timeout: u16,

    /// How long to keep serving after SIGTERM, while /readyz returns 503
    #[arg(long, env = "CHARTHOUSE_DRAIN", value_name = "SECONDS", default_value = "0", value_parser = parse::seconds)]
    drain: Duration,

    /// The log format
    #[arg(long, env = "CHARTHOUSE_LOG_FORMAT", value_enum, default_value_t)]
    pub(super) log_format: logs::Format,

    /// The URL at which clients reach the server, used to make links absolute
    #[arg(long, env = "CHARTHOUSE_PUBLIC_URL", value_name = "URL", value_parser = parse::public_url)]
    public_url: Option<Url>,

    /// Also serve each OCI repository under this path, such as `charts`
    #[arg(long, env = "CHARTHOUSE_OCI_PREFIX", value_name = "PATH", value_parser = parse::oci_prefix)]
    oci_prefix: Option<String>,

    /// Serve the built-in example registry
    #[arg(long, env = "CHARTHOUSE_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,

    /// Serve the files on disk, including uncommitted changes, together with the versions in their
    /// history, and reload when they change
    #[arg(long, env = "CHARTHOUSE_PREVIEW", value_parser = BoolishValueParser::new())]
    preview: bool,

    #[command(flatten)]
    peer_flags: PeerFlags,
}

/// The kind of source that the server serves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Repository,
    Remote,
    Bundle,
    Demo,
    Preview,
}

impl Serve {
    pub(super) fn run(self) -> Result<CommandStatus> {
        if let Some(file) = &self.config {
            let registries =
                ConfiguredRegistries::new(file, &self.source_flags, self.data.clone())?;
            server::serve_config(
                file.clone(),
                registries.data.clone(),
                registries.into_opener(),
                self.options(Mode::Repository)?,
            )?;
            return Ok(CommandStatus::Success);
        }
        let mode = self.mode()?;
        let options = self.options(mode)?;
        let path = Path::new(&self.source_flags.source);
        if matches!(mode, Mode::Repository | Mode::Remote) {
            let data = (self.data.clone())
                .map_or_else(|| data_folder::default_for(&self.source_flags), Ok)?;
            let (source, _mirror) = self.source_flags.open(store::followed_branch(&data))?;
            let (store, _copy) = match self.data {
                Some(_) => (Store::open(&data, WhenBusy::Fail)?, None),
                None => data_folder::open_or_copy(&data)?,
            };
            tracing::info!("the data folder is {}", store.folder().display());
            let indexer =
                Indexer::new(source, store, Retention::Permanent).accepting(self.accept_history);
            return server::serve(SnapshotSource::Indexer(Box::new(indexer)), options)
                .map(|()| CommandStatus::Success);
        }
        let temporary = TempFolder::new()?;
        let mut store = Store::open(temporary.path(), WhenBusy::Fail)?;
        let following = |source, store| {
            SnapshotSource::Indexer(Box::new(Indexer::new(source, store, Retention::Cache)))
        };
        let (served, feed) = match mode {
            Mode::Bundle => (
                "a bundle",
                SnapshotSource::Fixed(Bundle::read(path)?.load(&mut store)?),
            ),
            Mode::Demo => ("the demo", following(Source::Demo, store)),
            _ => ("a preview", following(Source::preview(path)?, store)),
        };
        self.warn_about_unused_flags(served);
        server::serve(feed, options).map(|()| CommandStatus::Success)
    }

    fn mode(&self) -> Result<Mode> {
        let (source, is_remote) = (&self.source_flags.source, self.source_flags.is_remote()?);
        Ok(match (self.demo, self.preview) {
            (true, true) => bail!("choose one of --demo and --preview"),
            (true, false) => {
                ensure!(source == ".", "--demo takes no SOURCE; remove one of them");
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

    /// Warns about flags that don't apply to a source without history. Such a source must never
    /// write to a folder of published versions. This is not an error, because the container image
    /// and the chart always set `CHARTHOUSE_DATA`.
    fn warn_about_unused_flags(&self, served: &str) {
        if let Some(data) = &self.data {
            let data = data.display();
            tracing::warn!(
                "{served} stores nothing permanently, so the data folder {data} is not used"
            );
        }
        if self.peer_flags.has_peers() {
            tracing::warn!("{served} stores nothing permanently, so the peers are not used");
        }
        if let Some(branch) = &self.source_flags.branch {
            tracing::warn!("{served} follows no branch, so the branch {branch} is not used");
        }
    }

    fn options(&self, mode: Mode) -> Result<ServerOptions> {
        ensure!(
            mode != Mode::Preview || self.signing.key_files.is_empty(),
            "a preview's versions are not published, so they can't be signed; drop --signing-key"
        );
        Ok(ServerOptions {
            tokens: self.tokens.clone().map(Tokens::watch).transpose()?,
            webhook_secret: self.webhook_secret.clone(),
            signing: Signing::watch(&self.signing.key_files)?,
            tls: (self.tls_cert.clone().zip(self.tls_key.clone()))
                .map(|(chain, key)| server::watch_certificate(chain, key))
                .transpose()?,
            client_timeout: Duration::from_secs(self.client_timeout.into()),
            drain: self.drain,
            peers: self.peer_flags.settings()?,
            listen: self.listen.clone(),
            poll: (mode == Mode::Demo).then_some(Duration::ZERO).or(self.poll),
            public_url: (self.public_url.as_ref())
                .map(|url| format!("{}/", url.as_str().trim_end_matches('/'))),
            oci_prefix: self.oci_prefix.clone(),
            is_preview: mode == Mode::Preview,
        })
    }
}
