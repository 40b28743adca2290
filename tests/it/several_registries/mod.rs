//! Tests `serve --config`.

mod access;
mod clients;
mod reloading;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const TOKENS: &str = "deploys:deploys-token\nother:other-token\nprometheus:prometheus-token\n";

/// A server with a configuration file and [`TOKENS`].
struct Company {
    server: Server,
    folder: TempDir,
}

impl Company {
    fn start(config: &Value) -> Self {
        let folder = temp_dir();
        let [file, tokens] = ["registries.yaml", "tokens"].map(|name| folder.path().join(name));
        fs::write(&file, serde_yaml::to_string(config).unwrap()).unwrap();
        fs::write(&tokens, TOKENS).unwrap();
        let server = Server::serve(&["--config", arg(&file), "--tokens", arg(&tokens)], &[]);
        Self { server, folder }
    }

    fn file(&self) -> String {
        arg(&self.folder.path().join("registries.yaml")).to_owned()
    }

    fn reconfigure(&self, config: &Value) {
        fs::write(self.file(), serde_yaml::to_string(config).unwrap()).unwrap();
    }

    /// Sends a GET with the token of `name`.
    fn get_as(&self, name: &str, path: &str) -> Response {
        let token = format!("Bearer {name}-token");
        self.server
            .request("GET", path, &[("authorization", &token)], &[])
    }

    #[track_caller]
    fn wait_for_status(&self, name: &str, path: &str, status: u16) {
        wait_for(path, || {
            (self.get_as(name, path).status == status).then_some(())
        });
    }
}

fn repo_with(name: &str) -> Repo {
    let repo = Repo::new();
    repo.chart(name, "1.0.0").commit("Release");
    repo
}

/// Starts a server with the open registry `platform` and the closed registry `payments`.
fn open_and_closed() -> (Company, [Repo; 2]) {
    let repos = [repo_with("queue"), repo_with("queue-ledger")];
    let company = Company::start(&json!({
        "registries": {
            "platform": {"source": repos[0].arg(), "read": ["anyone"], "required": true},
            "payments": {"source": repos[1].arg(), "read": ["deploys"], "metrics": ["prometheus"], "webhookSecret": "hook", "poll": 0, "required": true},
        },
        "metrics": {"read": ["prometheus", "other"]},
    }));
    for registry in ["platform", "payments"] {
        company
            .get_as("deploys", &format!("/{registry}/api/v1/search?q=queue"))
            .is(200);
    }
    (company, repos)
}
