//! Runs nginx as a static web server for an export, or as a load balancer.

use std::{fs, net::TcpStream, path::Path, process::Child};

use tempfile::TempDir;

use super::{Server, arg, isolated, temp_dir, tool, wait_for};
use crate::ports::reserve_address;

/// A running nginx. Dropping it ends the process.
pub(crate) struct Nginx {
    /// The URL, with a path prefix and no slash at the end.
    pub(crate) url: String,
    child: Child,
    _home: TempDir,
}

impl Nginx {
    /// Serves `site`, if nginx is installed.
    pub(crate) fn serve(site: &Path) -> Option<Self> {
        Self::run("", &format!("alias {}/;", site.display()))
    }

    /// Distributes requests among `servers`, and tries the next one if a server is down or not
    /// ready.
    pub(crate) fn balance(servers: &[Server]) -> Option<Self> {
        let addresses = servers
            .iter()
            .map(|server| server.url.trim_start_matches("http://"));
        let list: String = addresses
            .map(|address| format!("server {address} max_fails=0;"))
            .collect();
        Self::run(
            &format!("upstream replicas {{ {list} }}"),
            "proxy_pass http://replicas/; proxy_next_upstream error timeout http_503;",
        )
    }

    fn run(upstream: &str, location: &str) -> Option<Self> {
        let (program, home) = (tool("nginx")?, temp_dir());
        let address = reserve_address();
        let temporary_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|module| format!("{module}_temp_path {module};"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; error_log stderr crit; events {{}}
             http {{
               access_log off; {temporary_paths} {upstream}
               types {{ text/html html; text/css css; text/javascript js; application/json json; }}
               server {{ listen {address}; location /some/prefix/ {{ {location} }} }}
             }}"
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
