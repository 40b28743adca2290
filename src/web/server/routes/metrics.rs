//! The `/metrics` route, which reports the server's state to Prometheus.

use std::{collections::BTreeMap, sync::Arc};

use actix_web::{HttpResponse, web::Data};
use charthouse_core::Timestamp;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use crate::{
    api::{Api, ArchiveLinks, Problem, ProblemCode},
    web::server::{
        AppState,
        metrics::{Label, Metrics},
        peers,
        pools::{Pools, Workload},
        reply::Reply,
    },
};

const PREFIX: &str = "charthouse";
const END: &str = "# EOF\n";

pub(super) async fn scrape(app: Data<AppState>) -> Reply {
    respond(&app.pools.clone(), move || render(&app)).await
}

pub(super) async fn respond(
    pools: &Pools,
    render: impl FnOnce() -> Result<String, std::fmt::Error> + Send + 'static,
) -> Reply {
    let text = move || render().map_err(|error| Problem::new(ProblemCode::Internal, error));
    let text = pools.get(Workload::Reading).run(text).await?;
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(text))
}

/// Returns the server's own metrics and those of `apps`. The format wants all the series of one
/// metric together, so the texts are merged by metric.
pub(super) fn render_all(own: &Metrics, apps: &[Arc<AppState>]) -> Result<String, std::fmt::Error> {
    let (mut registry, mut own_text) = (Registry::with_prefix(PREFIX), String::new());
    own.register(&mut registry);
    encode(&mut own_text, &registry)?;
    let texts = [Ok(own_text)]
        .into_iter()
        .chain(apps.iter().map(|app| render(app)));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let mut by_metric = BTreeMap::<&str, Vec<&str>>::new();
    for block in texts
        .iter()
        .flat_map(|text| text.trim_end_matches(END).split("# HELP ").skip(1))
    {
        let lines = by_metric
            .entry(block.split(' ').next().unwrap_or_default())
            .or_default();
        let is_first = lines.is_empty();
        let (help, rest) = block.split_at(block.find('\n').map_or(0, |end| end + 1));
        lines.extend(["# HELP ", help].into_iter().filter(|_| is_first));
        lines.extend(
            rest.split_inclusive('\n')
                .filter(|line| is_first || !line.starts_with('#')),
        );
    }
    Ok(by_metric.into_values().flatten().chain([END]).collect())
}

fn render(app: &AppState) -> Result<String, std::fmt::Error> {
    let label = (app.name.iter()).map(|name| ("registry".into(), name.to_string().into()));
    let mut registry = Registry::with_prefix_and_labels(PREFIX, label);
    app.metrics.register(&mut registry);
    app.downloads.register(&mut registry);
    registry.register(
        "syncs",
        "Syncs that have finished, successfully or not",
        app.sync_state.syncs.clone(),
    );
    peers::register_metrics(&app.peers.statuses(), &mut registry);
    let sync = app.sync_state.status();
    let mut gauges = vec![
        (
            "ready",
            "Whether the first snapshot is complete",
            i64::from(app.sync_state.is_ready()),
        ),
        (
            "sync_failing",
            "Whether the last sync failed",
            i64::from(sync.sync_error.is_some()),
        ),
        (
            "last_sync_timestamp_seconds",
            "When a sync last succeeded",
            sync.last_sync.map_or(0, Timestamp::seconds),
        ),
    ];
    if let Some(snapshot) = app.snapshot.load_full() {
        let status = Api {
            snapshot: &snapshot,
            links: ArchiveLinks::StoredFiles,
        }
        .status(sync);
        let (counts, versions) = (status.versions, Family::<Label, Gauge>::default());
        for (state, count) in [
            ("published", counts.published),
            ("yanked", counts.yanked),
            ("removed", counts.removed),
            ("withheld", counts.withheld),
        ] {
            versions
                .get_or_create(&[("state", state)])
                .set(count as i64);
        }
        registry.register("versions", "Versions by state", versions);
        gauges.push((
            "drifted_versions",
            "Versions whose folder has changed since they were committed",
            counts.drifted as i64,
        ));
        gauges.push((
            "damaged_archives",
            "Archives that were found damaged and have not been repaired",
            snapshot.archives.damaged().len() as i64,
        ));
        gauges.push((
            "settings_errors",
            "Errors in charthouse.yaml and type.yaml files",
            status.settings_errors as i64,
        ));
        gauges.push((
            "unreadable_objects",
            "Git objects that could not be read",
            status.unreadable_objects as i64,
        ));
        gauges.push((
            "archives_set_aside",
            "Archives that are kept and not served, because the ledger does not list them",
            status.archives_set_aside as i64,
        ));
        gauges.push((
            "rewritten",
            "Whether history was ever rewritten",
            i64::from(status.rewritten),
        ));
    }
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut text = String::new();
    encode(&mut text, &registry).map(|()| text)
}
