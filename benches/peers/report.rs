//! Prints the measurements.

use std::time::Duration;

use crate::{lifecycle::Lifecycle, rates::Rates};

pub(crate) fn heading(text: &str) {
    println!("\n{text}");
}

fn row(what: &str, figure: &str, comparison: &str) {
    println!(
        "{}",
        format!("  {what:<40}{figure:>10}   {comparison}").trim_end()
    );
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds >= 1.0 => format!("{seconds:.1} s"),
        seconds if seconds >= 0.01 => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.2} ms", seconds * 1e3),
    }
}

fn times(lifecycle: &Lifecycle) -> [(&'static str, Duration); 7] {
    [
        ("cold start", lifecycle.cold_start),
        ("restart", lifecycle.restart),
        ("webhook to served", lifecycle.sync),
        (
            "slowest request during 21 syncs",
            lifecycle.slowest_during_sync,
        ),
        ("check of a one-version pull request", lifecycle.check),
        ("resolve, first asking", lifecycle.resolve),
        ("search, 99th percentile", lifecycle.search),
    ]
}

fn memory(lifecycle: &Lifecycle) -> [(&'static str, f64); 2] {
    [
        ("memory at the cold start's peak", lifecycle.peak_memory),
        ("memory, serving", lifecycle.memory),
    ]
}

pub(crate) fn lifecycle(lifecycle: &Lifecycle) {
    heading(&format!(
        "{} chart versions, ledger {:.12}",
        lifecycle.versions, lifecycle.ledger
    ));
    for (what, took) in times(lifecycle) {
        row(what, &time(took), "");
    }
    for (what, size) in memory(lifecycle) {
        megabytes(what, size);
    }
}

pub(crate) fn megabytes(what: &str, size: f64) {
    row(what, &format!("{size:.0} MB"), "");
}

pub(crate) fn growth(base: &Lifecycle, larger: &Lifecycle) {
    heading(&format!("{} chart versions", larger.versions));
    let factor = |factor: f64| format!("{factor:.1} times as much");
    for ((what, took), (_, before)) in times(larger).into_iter().zip(times(base)) {
        row(what, &time(took), &factor(took.div_duration_f64(before)));
    }
    for ((what, size), (_, before)) in memory(larger).into_iter().zip(memory(base)) {
        row(what, &format!("{size:.0} MB"), &factor(size / before));
    }
}

pub(crate) fn race(peer: &str, ours: Duration, theirs: Duration) {
    row(peer, &time(theirs), "");
    let ratio = format!("{:.1} times as fast", theirs.div_duration_f64(ours));
    row("Charthouse", &time(ours), &ratio);
}

pub(crate) fn rates<const N: usize>(what: &str, ours: &Rates, peers: [(&str, Option<&Rates>); N]) {
    let compare = |(peer, rates): (_, Option<&Rates>)| {
        Some(format!(
            "{:.2} times {peer} ({:.0})",
            ours.ratio_to(rates?),
            rates?.median()
        ))
    };
    let ratios: Vec<_> = peers.into_iter().filter_map(compare).collect();
    row(what, &format!("{:.0}", ours.median()), &ratios.join(", "));
}
