//! Serves a repository over real HTTPS or SSH, on a loopback port that a test can make fail.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    thread,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::{Mutex, MutexGuard};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tempfile::TempDir;

use super::{Repo, Run, arg, isolated, read_head, temp_dir, tool};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Health {
    #[default]
    Up,
    /// The host closes each connection at once.
    Down,
    /// The host accepts connections, but does not respond until its health changes.
    Hanging,
}

#[derive(Default)]
pub(crate) struct HostState {
    pub(crate) health: Health,
    /// The `user:password` that HTTPS accepts. Any other login is rejected with a page that repeats
    /// it.
    pub(crate) login: String,
    /// The number of hanging connections that their clients have not closed.
    pub(crate) waiting: usize,
    pub(crate) connections: usize,
    /// The number of HTTPS requests for the refs. Each `git fetch` or `git ls-remote` makes one.
    pub(crate) listings: usize,
}

/// A git server that runs until the tests end.
pub(crate) struct GitHost {
    /// The URL, without credentials.
    pub(crate) url: String,
    state: Arc<Mutex<HostState>>,
    /// The variable that makes git trust this host, and its value.
    trust: (&'static str, String),
    home: TempDir,
}

impl GitHost {
    /// Starts `git http-backend` behind TLS with its own CA, if `openssl` is installed.
    pub(crate) fn https(repo: &Repo, login: &str) -> Option<Self> {
        let (openssl, home) = (tool("openssl")?, temp_dir());
        let common_args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for rest in [
            "-subj /CN=ca -keyout ca.key -out ca.pem",
            "-subj /CN=host -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let args = common_args.split(' ').chain(rest.split(' '));
            Run::of(isolated(&openssl, home.path()).args(args)).exits(0);
        }
        let chain = vec![CertificateDer::from_pem_file(home.path().join("host.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(home.path().join("host.key")).unwrap();
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ServerConfig::builder_with_provider(provider);
        let tls = (tls.with_safe_default_protocol_versions().unwrap()).with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(chain, key).unwrap());
        let root = repo.path().to_owned();
        let (port, state) = listen(move |socket, mut buffered, state| {
            let mut session = rustls::ServerConnection::new(tls.clone()).unwrap();
            if !buffered.is_empty() {
                session.read_tls(&mut buffered)?;
                session.process_new_packets().map_err(io::Error::other)?;
            }
            let mut stream = BufReader::new(rustls::StreamOwned::new(session, socket));
            let (status, rest) = handle_request(&mut stream, &root, state)?;
            let stream = stream.get_mut();
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n")?;
            stream.write_all(&rest)?;
            stream.conn.send_close_notify();
            stream.flush()
        });
        state.lock().login = login.to_owned();
        Some(Self {
            url: format!("https://127.0.0.1:{port}/.git"),
            state,
            trust: ("GIT_SSL_CAINFO", arg(&home.path().join("ca.pem")).into()),
            home,
        })
    }

    /// Starts a host that runs one `sshd` for each connection, with its own keys and settings, if
    /// `sshd` is installed.
    pub(crate) fn ssh(repo: &Repo) -> Option<Self> {
        let (sshd, home) = (tool("sshd")?, temp_dir());
        let folder = home.path().to_owned();
        for key in ["host", "user"] {
            let args = ["-q", "-t", "ed25519", "-N", "", "-f", key];
            Run::of(isolated("ssh-keygen", &folder).args(args)).exits(0);
        }
        let home_path = arg(home.path());
        let host_key = fs::read_to_string(folder.join("host.pub")).unwrap();
        fs::write(folder.join("known_hosts"), format!("host {host_key}")).unwrap();
        let settings = format!(
            "HostKey {home_path}/host\nAuthorizedKeysFile {home_path}/user.pub\nStrictModes no\nUsePAM no\n\
             AuthenticationMethods publickey\nDisableForwarding yes\nSetEnv HOME={home_path}\n"
        );
        fs::write(folder.join("sshd_config"), settings).unwrap();
        let client = format!(
            "ssh -F none -i {home_path}/user -o IdentitiesOnly=yes -o HostKeyAlias=host \
             -o UserKnownHostsFile={home_path}/known_hosts"
        );
        let (port, state) = listen(move |socket, buffered, _| {
            // sshd can't be given what was read while the host hung.
            if !buffered.is_empty() {
                return Ok(());
            }
            (isolated(&sshd, &folder).args(["-i", "-e", "-q", "-f", "sshd_config"]))
                .stdin(OwnedFd::from(socket.try_clone()?))
                .stdout(OwnedFd::from(socket))
                .status()
                .map(drop)
        });
        Some(Self {
            url: format!("ssh://127.0.0.1:{port}{}", repo.arg()),
            state,
            trust: ("GIT_SSH_COMMAND", client),
            home,
        })
    }

    pub(crate) fn trust(&self) -> (&str, &str) {
        (self.trust.0, &self.trust.1)
    }

    pub(crate) fn url_with(&self, login: &str) -> String {
        self.url.replace("://", &format!("://{login}@"))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, HostState> {
        self.state.lock()
    }

    /// Returns the path of a file next to the host's keys.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }
}

fn listen(
    serve: impl Fn(TcpStream, &[u8], &Mutex<HostState>) -> io::Result<()> + Send + Sync + 'static,
) -> (u16, Arc<Mutex<HostState>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let state = Arc::new(Mutex::new(HostState::default()));
    let (serve, shared) = (Arc::new(serve), state.clone());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (serve, state) = (serve.clone(), shared.clone());
            thread::spawn(move || {
                wait_while_hanging(&socket, &state).map(|buffered| serve(socket, &buffered, &state))
            });
        }
    });
    (port, state)
}

/// Keeps `socket` waiting while the host hangs. Returns the bytes that were read during the wait,
/// or `None` if the connection should be closed without a response.
fn wait_while_hanging(mut socket: &TcpStream, state: &Mutex<HostState>) -> Option<Vec<u8>> {
    let (mut state, mut buffered) = (state.lock(), Vec::new());
    state.connections += 1;
    state.waiting += 1;
    let mut is_closed = || {
        drop(socket.set_read_timeout(Some(Duration::from_millis(10))));
        let read = socket.read_to_end(&mut buffered);
        drop(socket.set_read_timeout(None));
        !read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    };
    while state.health == Health::Hanging && !MutexGuard::unlocked(&mut state, &mut is_closed) {}
    state.waiting -= 1;
    (state.health == Health::Up).then_some(buffered)
}

/// Handles one request. Returns the status, and the headers and body that follow it.
fn handle_request(
    stream: &mut impl BufRead,
    root: &Path,
    state: &Mutex<HostState>,
) -> io::Result<(&'static str, Vec<u8>)> {
    let head = read_head(&mut *stream);
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        (fields.find(|field| field.0.eq_ignore_ascii_case(name))).map_or("", |field| field.1)
    };
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ');
    let (method, target) = (words.next().unwrap(), words.next().unwrap());
    let mut body = Vec::new();
    let length = header("content-length").parse().unwrap_or(0);
    stream.take(length).read_to_end(&mut body)?;

    let login = STANDARD.decode(header("authorization").trim_start_matches("Basic "));
    let login = String::from_utf8(login.unwrap()).unwrap();
    if login != state.lock().login {
        let page = format!(
            "WWW-Authenticate: Basic realm=\"git\"\r\nContent-Type: text/plain\r\n\r\n\
             {login} may not read {target}\n"
        );
        return Ok(("401 Unauthorized", page.into()));
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    state.lock().listings += usize::from(path.ends_with("/info/refs"));
    let mut backend = (isolated("git", root).arg("http-backend"))
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", method),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let sent = backend.stdin.take().unwrap().write_all(&body);
    let output = backend.wait_with_output()?;
    sent.map(|()| ("200 OK", output.stdout))
}
