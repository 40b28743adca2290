//! Runs Charthouse and its peers side by side, and prints the ratios. `docs/performance.md` has the method.

mod check;
mod company;
mod generate;
mod helm;
#[path = "../../tests/it/support/issuer.rs"]
mod issuer;
mod lifecycle;
mod load;
mod peers;
#[path = "../../crates/kube/tests/it/ports.rs"]
mod ports;
mod process;
mod rates;
mod registry;
mod render;
mod report;
mod server;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use tempfile::TempDir;

use crate::{registry::Registry, server::Server};

/// Run Charthouse and its peers side by side. A peer that is not on PATH is left out.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Bench {
    /// A git repository with charts in `types/`, which is only read [default: a generated one]
    registry: Option<PathBuf>,

    /// Leave out some parts
    #[arg(long, value_enum, value_delimiter = ',')]
    skip: Vec<Part>,

    /// Run only these parts
    #[arg(long, value_enum, value_delimiter = ',', conflicts_with = "skip")]
    only: Vec<Part>,

    /// How long each server is under each load
    #[arg(long, default_value_t = 9)]
    seconds: u32,

    /// A chart to time by itself, in `check` and in rendering [default, for rendering: the registry's largest archive]
    #[arg(long)]
    chart: Option<PathBuf>,

    /// The program to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_charthouse"))]
    program: PathBuf,

    /// The program that the rates with a token under --config are compared with [default: the one to measure]
    #[arg(long)]
    baseline: Option<PathBuf>,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Helm's lint, package and index, and ct
    Helm,
    /// Rendering, against Helm's template
    Render,
    /// Requests a second, against nginx and Distribution
    Load,
    /// All again with ten times the versions and commits
    Scale,
    /// The memory of 100 small registries in one server
    Registries,
    /// Requests a second with a static token and with an OIDC token
    Tokens,
}

fn main() -> Result<()> {
    let bench = Bench::parse();
    let has =
        |part| !bench.skip.contains(&part) && (bench.only.is_empty() || bench.only.contains(&part));
    let work = TempDir::with_prefix("charthouse-bench-")?;
    let folder = |name: &str| work.path().join(name);
    if has(Part::Registries) {
        company::memory(&bench, &folder("registries"))?;
    }
    if has(Part::Tokens) {
        company::tokens(&bench, &folder("tokens"))?;
    }
    // Those two parts generate their own registries.
    let is_done = |part: &Part| matches!(part, Part::Registries | Part::Tokens);
    if !bench.only.is_empty() && bench.only.iter().all(is_done) {
        return Ok(());
    }
    let registry = match &bench.registry {
        Some(source) => Registry::borrow(source, folder("registry.git"))?,
        None => generate::registry(folder("registry.git"), 100, 20)?,
    };

    let (server, base) = lifecycle::measure(&bench, &registry, &folder("data"))?;
    report::lifecycle(&base);
    if has(Part::Helm) {
        helm::against_cold_start(&server, base.cold_start, &folder("helm"))?;
        check::against_ct(&bench, &folder("small"))?;
    }
    if let Some(chart) = &bench.chart {
        check::one_chart(&bench, chart, &folder("chart"))?;
    }
    if has(Part::Render) {
        render::against_helm(&bench, &server, &folder("render"))?;
    }
    drop(server);
    if has(Part::Load) {
        let server = Server::start(&bench, &registry, &folder("data"), Some(load::SERVER_CORE))?;
        load::against_peers(&bench, &server, &folder("load"))?;
    }
    if has(Part::Scale) {
        let larger = registry.multiplied(10, folder("larger.git"))?;
        report::growth(
            &base,
            &lifecycle::measure(&bench, &larger, &folder("larger"))?.1,
        );
    }
    Ok(())
}
