//! A plain web server for an export.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::Path,
    process::Child,
};

use tempfile::TempDir;

use super::{arg, isolated, temp_dir, tool, wait_for};

/// Dropping it ends the process.
pub(crate) struct Nginx {
    /// Has a path prefix, and no slash at the end.
    pub(crate) url: String,
    child: Child,
    _home: TempDir,
}

impl Nginx {
    /// Serves `site`, if nginx is installed.
    pub(crate) fn serve(site: &Path) -> Option<Self> {
        let (program, home) = (tool("nginx")?, temp_dir());
        let address = TcpListener::bind("127.0.0.1:0")
            .and_then(|it| it.local_addr())
            .unwrap();
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path {it};"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{
               access_log off; {scratch}
               types {{ text/html html; text/css css; text/javascript js; application/json json; }}
               server {{ listen {address}; location /some/prefix/ {{ alias {}/; }} }}
             }}",
            site.display()
        );
        fs::write(home.path().join("nginx.conf"), settings).unwrap();
        let mut command = isolated(program, home.path());
        command.args(["-p", arg(home.path()), "-c", "nginx.conf", "-e", "stderr"]);
        let mut nginx = Self {
            url: format!("http://{address}/some/prefix"),
            child: command.spawn().unwrap(),
            _home: home,
        };
        wait_for("nginx", || {
            assert!(nginx.child.try_wait().unwrap().is_none(), "nginx ended");
            TcpStream::connect(address).ok()
        });
        Some(nginx)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
