//! A fault in a chart, and how it is located and worded.

use std::collections::{BTreeSet, HashMap};

use charthouse_core::{Finding, shorten};
use serde_json::Value;

use crate::analysis::{
    install::{ProblemKey, helm_flags},
    render::{ChartErrorKind, Place},
    scenarios::ScenarioSource,
};

pub(crate) struct Fault {
    /// Its paths are relative to the chart.
    pub(crate) finding: Finding,
    /// One for each kind of object that has the fault.
    pub(crate) keys: Vec<FaultKey>,
    /// Where it was written, followed by the calls that led there.
    pub(crate) chain: Vec<Place>,
    /// Faults with the same cause are reported together.
    cause: Option<Cause>,
}

/// The place that wrote something wrong, and the last key of what it wrote.
type Cause = (Option<String>, u32, String);

/// Identifies a fault across scenarios and versions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum FaultKey {
    Template {
        kind: ChartErrorKind,
        path: Option<String>,
        source: String,
        message: String,
    },
    Object(ProblemKey),
    Unstable {
        template: String,
        field: &'static str,
    },
}

impl Fault {
    /// `chain` is where `subject` was written, and `finding` already points to it.
    pub(super) fn new(finding: Finding, key: FaultKey, chain: &[Place], subject: &str) -> Self {
        let place = Place::first_in_file(chain);
        Self {
            finding,
            keys: vec![key],
            chain: chain.to_vec(),
            cause: place.map(|place| (place.path.clone(), place.line, subject.to_owned())),
        }
    }
}

/// The files of a subchart may not be in the repository, so no finding points to them.
pub(crate) fn is_own_file(path: &str) -> bool {
    !path.starts_with("charts/")
}

/// Points `finding` to the innermost place of `chain` that is in the chart's own files, or else to
/// the file `template`.
pub(crate) fn describe_place(mut finding: Finding, chain: &[Place], template: &str) -> Finding {
    let own = chain
        .iter()
        .find(|place| place.path.as_deref().is_some_and(is_own_file));
    match (own, Place::first_in_file(chain)) {
        (Some(place), _) => {
            finding.path = place.path.clone().unwrap_or_default();
            return finding.at(place.position());
        }
        (None, Some(place)) => finding.message += &format!("; at {place}"),
        (None, None) if is_own_file(template) => template.clone_into(&mut finding.path),
        (None, None) => finding.message += &format!("; in {template}"),
    }
    finding
}

/// Returns the start of a message, which says how to render the scenario.
pub(super) fn describe_scenario(
    source: &ScenarioSource,
    values: &Value,
    needed_apis: Option<&BTreeSet<String>>,
) -> String {
    let mut flags = match source {
        ScenarioSource::Written(name) => {
            return format!("with the values of {}, ", shorten(name, 200));
        }
        _ => helm_flags(values),
    };
    if let Some(apis) = needed_apis {
        flags += &format!(
            " --api-versions {}",
            Vec::from_iter(apis.iter().cloned()).join(",")
        );
    }
    match flags.trim() {
        "" => String::new(),
        flags => format!("with `{}`, ", shorten(flags, 600)),
    }
}

pub(super) fn merge_by_cause(faults: Vec<Fault>) -> Vec<Fault> {
    let (mut merged, mut indexes) = (Vec::<Fault>::new(), HashMap::new());
    for fault in faults {
        let cause =
            (fault.cause.clone()).map(|cause| (cause, fault.finding.rule, fault.finding.level));
        match cause.map(|cause| *indexes.entry(cause).or_insert(merged.len())) {
            Some(index) if index < merged.len() => merged[index].keys.extend(fault.keys),
            _ => merged.push(fault),
        }
    }
    for fault in &mut merged {
        match fault.keys.len() - 1 {
            _ if matches!(fault.keys[0], FaultKey::Template { .. }) => {}
            0 => {}
            1 => fault.finding.message += " (this line causes 1 more like it)",
            more => fault.finding.message += &format!(" (this line causes {more} more like it)"),
        }
    }
    merged
}
