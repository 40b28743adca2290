//! Runs nginx and Distribution with the same bytes that Charthouse serves.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    load::SERVER_CORE,
    ports::reserve_address,
    process::{Daemon, is_installed, on_core},
    server::{Server, agent, download},
};

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

pub(crate) struct Peer {
    pub(crate) url: String,
    _process: Daemon,
}

/// Starts nginx on `folder/files`. It is tuned for static files and, like Charthouse, writes no
/// access log.
pub(crate) fn nginx(folder: &Path) -> Result<Option<Peer>> {
    if !is_installed("nginx") {
        return Ok(None);
    }
    let address = reserve_address().to_string();
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path scratch;"));
    let settings = format!(
        "daemon off; worker_processes 1; worker_rlimit_nofile 16384; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; sendfile on; tcp_nopush on; keepalive_requests 100000000;
           open_file_cache max=16000; {}
           server {{ listen {address}; root files; location = /ready {{ return 200; }} }} }}",
        scratch.join(" ")
    );
    fs::write(folder.join("nginx.conf"), settings)?;
    // If root starts nginx, its worker runs as another user.
    for folder in folder.ancestors().take(2) {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o755))?;
    }
    let mut command = on_core(Some(SERVER_CORE), "nginx");
    command
        .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
        .arg(folder);
    let url = format!("http://{address}");
    let _process = Daemon::start(
        &mut command,
        &folder.join("nginx.log"),
        &format!("{url}/ready"),
    )?;
    Ok(Some(Peer { url, _process }))
}

/// Stores the responses to `paths` for the [`nginx`] of `folder`, and returns their paths there.
/// nginx keeps files open, so each `round` needs its own file names.
pub(crate) fn copy(
    from: &Server,
    paths: &[String],
    to: &Peer,
    folder: &Path,
    round: usize,
) -> Result<Vec<String>> {
    fs::create_dir_all(folder.join(format!("files/{round}")))?;
    let (agent, mut copies) = (agent(), Vec::new());
    for (number, path) in paths.iter().enumerate() {
        let (copy, bytes) = (format!("/{round}/{number}"), from.get(path)?);
        fs::write(folder.join(format!("files{copy}")), &bytes)?;
        let served = download(&agent, &format!("{}{copy}", to.url))?;
        ensure!(served == bytes, "nginx has other bytes for {path}");
        copies.push(copy);
    }
    // Otherwise the files would be flushed to disk during the first measurement.
    rustix::fs::sync();
    Ok(copies)
}

/// Starts CNCF Distribution, with file system storage.
pub(crate) fn distribution(folder: &Path) -> Result<Option<Peer>> {
    if !is_installed("docker-registry") {
        return Ok(None);
    }
    let (address, settings) = (
        reserve_address().to_string(),
        folder.join("distribution.yaml"),
    );
    let text = serde_json::json!({
        "version": "0.1",
        "log": {"level": "error", "accesslog": {"disabled": true}},
        "storage": {"filesystem": {"rootdirectory": folder.join("blobs")}, "cache": {"blobdescriptor": "inmemory"}},
        "http": {"addr": address},
    });
    fs::write(&settings, text.to_string())?;
    let mut command = on_core(Some(SERVER_CORE), "docker-registry");
    command.arg("serve").arg(settings);
    let url = format!("http://{address}");
    let _process = Daemon::start(
        &mut command,
        &folder.join("distribution.log"),
        &format!("{url}/v2/"),
    )?;
    Ok(Some(Peer { url, _process }))
}

/// Copies the manifest at `path` and its blobs to Distribution, and returns its archive's path.
pub(crate) fn push(from: &Server, to: &Peer, path: &str) -> Result<String> {
    let (repository, _) = path.split_once("/manifests/").context("not a manifest")?;
    let (agent, bytes) = (agent(), from.get(path)?);
    let manifest: Value = serde_json::from_slice(&bytes)?;
    let digest = |of: &Value| of["digest"].as_str().unwrap_or_default().to_owned();
    let layers = manifest["layers"].as_array().into_iter().flatten();
    for digest in layers.chain([&manifest["config"]]).map(digest) {
        let started = agent
            .post(format!("{}{repository}/blobs/uploads/", to.url))
            .send_empty()?;
        let place = started
            .headers()
            .get("location")
            .context("no place to upload")?;
        let blob = from.get(&format!("{repository}/blobs/{digest}"))?;
        agent
            .put(format!("{}&digest={digest}", place.to_str()?))
            .send(&blob)?;
    }
    agent
        .put(format!("{}{path}", to.url))
        .content_type(MANIFEST_TYPE)
        .send(&bytes)?;
    Ok(format!(
        "{repository}/blobs/{}",
        digest(&manifest["layers"][0])
    ))
}
