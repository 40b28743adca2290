//! Measures `serve --config`: the memory of many registries, and the cost of a token.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Map, json};

use crate::{
    Bench, generate,
    issuer::{IssuerKey, from_now},
    load::{self, Load, SERVER_CORE},
    process::is_installed,
    registry::Registry,
    report,
    server::{Chart, Server},
};

const REGISTRIES: usize = 100;
const TYPES: usize = 5;
const VERSIONS: usize = 4;
const STATIC_TOKENS: usize = 100;

/// Serves many small registries, reads all of each, and prints the memory.
pub(crate) fn memory(bench: &Bench, folder: &Path) -> Result<()> {
    let mut registries = Map::new();
    for number in 0..REGISTRIES {
        let name = format!("team-{number}");
        // Each has its own types, except for the first, which some of the others depend on.
        let types: Vec<_> = [0]
            .into_iter()
            .chain((1..TYPES).map(|index| number * TYPES + index))
            .collect();
        generate::registry_of(folder.join(&name), &types, VERSIONS)?;
        let registry = json!({"source": name, "read": ["anyone"], "required": true});
        registries.insert(name, registry);
    }
    let config = folder.join("server.json");
    fs::write(&config, json!({"registries": registries}).to_string())?;
    let arguments = ["--config".as_ref(), config.as_os_str()];
    let server = Server::launch(&bench.program, &arguments, &folder.join("data"), None)?;

    let mut versions = 0;
    for name in registries.keys() {
        let get = |path: &str| server.get(&format!("/{name}{path}"));
        get("/")?;
        for chart in server.charts_below(&format!("/{name}"))?.iter().flatten() {
            get(&chart.resolve())?;
            get(&chart.archive())?;
            get(&format!("/api/v1/types/{}/{}", chart.name, chart.version))?;
            versions += 1;
        }
    }
    server.get("/")?;
    server.get("/api/v1/search?q=cache")?;
    report::heading(&format!(
        "{REGISTRIES} registries with {versions} chart versions in all"
    ));
    report::megabytes("memory at its peak", server.process.memory("VmHWM")?);
    report::megabytes("memory, serving", server.process.memory("VmRSS")?);
    Ok(())
}

/// Compares resolving with each kind of token under `--config` with resolving under `serve SOURCE`,
/// without and with a token. The log of the requests is written to a file.
pub(crate) fn tokens(bench: &Bench, folder: &Path) -> Result<()> {
    if !is_installed("wrk") {
        return Ok(());
    }
    let Registry { folder: source } = generate::registry(folder.join("registry.git"), 100, 1)?;
    let key = IssuerKey::new("benchmark");
    let static_token = |number: usize| format!("{number:064}");
    let lines = (0..STATIC_TOKENS).map(|number| format!("t{number}:{}\n", static_token(number)));
    let config = json!({
        "registries": {"team": {"source": source, "read": ["t0", "pods"], "poll": 0, "required": true}},
        "identities": {"pods": {
            "issuer": "cluster", "audience": "charthouse", "jwksFile": "keys.json",
            "claims": {"kubernetes.io": {"namespace": "shop"}},
        }},
    });
    let [config_file, tokens_file] = ["server.json", "tokens"].map(|name| folder.join(name));
    fs::write(&config_file, config.to_string())?;
    fs::write(&tokens_file, lines.collect::<String>())?;
    fs::write(
        folder.join("keys.json"),
        json!({"keys": [key.public()]}).to_string(),
    )?;
    // The padding makes it as long as a pod's token, which is about 1,100 bytes.
    let oidc_token = key.token(&json!({
        "iss": "cluster", "aud": ["charthouse"], "exp": from_now(24 * 3600),
        "sub": "system:serviceaccount:shop:deploy", "kubernetes.io": {"namespace": "shop"},
        "padding": "a".repeat(560),
    }));

    let launch = |program, arguments: &[_], data| {
        Server::launch(program, arguments, &folder.join(data), Some(SERVER_CORE))
    };
    let baseline = bench.baseline.as_ref().unwrap_or(&bench.program);
    let open = launch(baseline, &[source.as_os_str(), "--poll=0".as_ref()], "open")?;
    let single = [
        source.as_os_str(),
        "--poll=0".as_ref(),
        "--tokens".as_ref(),
        tokens_file.as_os_str(),
    ];
    let single = launch(baseline, &single, "single")?;
    let closed = [
        "--config".as_ref(),
        config_file.as_os_str(),
        "--tokens".as_ref(),
        tokens_file.as_os_str(),
    ];
    let closed = launch(&bench.program, &closed, "closed")?;

    let paths: Vec<_> = open
        .charts()?
        .iter()
        .flatten()
        .map(Chart::resolve)
        .collect();
    let prefixed: Vec<_> = paths.iter().map(|path| format!("/team{path}")).collect();
    let with_token = |token| Load {
        token: Some(token),
        ..Load::new(&closed.url, &prefixed)
    };
    let static_token = static_token(0);
    let loads = [
        Load::new(&open.url, &paths),
        Load {
            token: Some(&static_token),
            ..Load::new(&single.url, &paths)
        },
        with_token(&static_token),
        with_token(&oidc_token),
    ];
    let [without, of_single, of_static, of_oidc] = load::rates(bench, folder, loads.map(Some))?
        .map(|rate| rate.context("nothing was measured; pass --seconds 1 or more"));
    let (without, of_single) = (without?, of_single?);
    report::heading("resolve requests a second");
    report::rates("serve SOURCE, without a token", &without, []);
    report::rates("serve SOURCE, with a static token", &of_single, []);
    for (what, rate) in [("a static token", of_static?), ("an OIDC token", of_oidc?)] {
        let comparison = [
            ("the first", Some(&without)),
            ("the second", Some(&of_single)),
        ];
        report::rates(&format!("serve --config, with {what}"), &rate, comparison);
    }
    Ok(())
}
