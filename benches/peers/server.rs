//! Starts Charthouse, and lists what it serves.

use std::{collections::BTreeMap, ffi::OsStr, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, de::DeserializeOwned};
use ureq::Agent;

use crate::{
    Bench,
    ports::reserve_address,
    process::{Daemon, on_core},
    registry::Registry,
};

pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) process: Daemon,
    agent: Agent,
}

/// One version of a chart.
#[derive(Deserialize)]
pub(crate) struct Chart {
    pub(crate) name: String,
    pub(crate) version: String,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
    /// The archive's URL, relative to the index.
    pub(crate) urls: [String; 1],
}

/// Returns an HTTP client that keeps its connection, and treats any failure status as an error.
pub(crate) fn agent() -> Agent {
    Agent::config_builder().proxy(None).build().into()
}

pub(crate) fn download(agent: &Agent, url: &str) -> Result<Vec<u8>> {
    let response = agent.get(url).call().with_context(|| url.to_owned())?;
    let body = response.into_body().into_with_config();
    Ok(body.limit(u64::MAX).read_to_vec()?)
}

impl Server {
    /// Starts a server, and returns once it is ready.
    pub(crate) fn start(
        bench: &Bench,
        registry: &Registry,
        data: &Path,
        core: Option<&str>,
    ) -> Result<Self> {
        let arguments = [registry.folder.as_os_str(), "--poll=0".as_ref()];
        Self::launch(&bench.program, &arguments, data, core)
    }

    /// Runs `serve` with `arguments`, and returns once it is ready.
    pub(crate) fn launch(
        program: &Path,
        arguments: &[&OsStr],
        data: &Path,
        core: Option<&str>,
    ) -> Result<Self> {
        let address = reserve_address().to_string();
        let mut command = on_core(core, program);
        (command.arg("serve").args(arguments))
            .args(["--listen", &address, "--data"])
            .arg(data);
        let url = format!("http://{address}");
        let process = Daemon::start(
            &mut command,
            &data.with_extension("log"),
            &format!("{url}/readyz"),
        )?;
        Ok(Self {
            url,
            process,
            agent: agent(),
        })
    }

    pub(crate) fn get(&self, path: &str) -> Result<Vec<u8>> {
        download(&self.agent, &format!("{}{path}", self.url))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(serde_json::from_slice(&self.get(path)?)?)
    }

    pub(crate) fn webhook(&self) -> Result<()> {
        let response = self.agent.post(format!("{}/api/v1/sync", self.url));
        Ok(response.send_empty().map(drop)?)
    }

    /// Returns the versions of each chart that a range can select, highest first.
    pub(crate) fn charts(&self) -> Result<Vec<Vec<Chart>>> {
        self.charts_below("")
    }

    /// Returns the charts of the registry whose paths start with `prefix`.
    pub(crate) fn charts_below(&self, prefix: &str) -> Result<Vec<Vec<Chart>>> {
        #[derive(Deserialize)]
        struct Index {
            entries: BTreeMap<String, Vec<Chart>>,
        }
        let Index { entries } = self.json(&format!("{prefix}/index.yaml"))?;
        let mut charts: Vec<_> = entries.into_values().collect();
        let excluded = ["charthouse/yanked", "charthouse/waiting"];
        for versions in &mut charts {
            versions.retain(|chart| {
                !excluded
                    .iter()
                    .any(|key| chart.annotations.contains_key(*key))
            });
        }
        charts.retain(|versions| !versions.is_empty());
        Ok(charts)
    }
}

impl Chart {
    pub(crate) fn archive(&self) -> String {
        format!("/{}", self.urls[0])
    }

    /// Returns the path that resolves the highest patch of this version's minor number.
    pub(crate) fn resolve(&self) -> String {
        format!("/api/v1/resolve?ref={}:~{}", self.name, self.version)
    }
}
