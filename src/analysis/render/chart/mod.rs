//! Renders a Helm chart as `helm template` does.

mod assemble;
mod context;
mod documents;
pub(super) mod helm;
mod prepared;
mod templates;

use charthouse_core::{Range, Version};
use charthouse_gotemplate::{Arena, Heap, KubeVersion, with_stack};

use self::templates::{Detail, Release};
pub(crate) use self::{
    documents::{Role, UnparsedDocument, install_order},
    prepared::{PreparedChart, Trace},
};
use super::{
    chart_error::{ChartError, ChartErrorKind},
    options::{ChartSettings, Randomness},
    output::Output,
};
use crate::package::{Chart, MergedValues};

pub(super) fn render(
    merged: &MergedValues<'_>,
    name: &str,
    settings: &ChartSettings,
) -> Result<Output, ChartError> {
    check_installable(merged.top.chart, name, settings)?;
    let release = Release {
        merged,
        name,
        settings,
        parsed: &Default::default(),
    };
    // This also returns whether it stopped at the first key because `allows_keys` is false.
    let run = |randomness, detail, allows_keys: bool| {
        let arena = Arena::new();
        let heap = Heap::new(&arena);
        let heap = if allows_keys {
            heap
        } else {
            heap.without_keys()
        };
        let environment = Randomness::environment(randomness);
        let files = release.run(&heap, &environment, detail, None);
        let output = files.and_then(|files| assemble::assemble(&merged.top, &files, settings));
        let output = output.map(|output| Output {
            has_placeholders: randomness != Randomness::Real && environment.was_used(),
            ..output
        });
        (output, !allows_keys && heap.ran_out_of_keys())
    };
    let failed_with = |output: &Result<Output, ChartError>, kind| {
        output.as_ref().is_err_and(|error| error.kind == kind)
    };
    let randomness = settings.randomness;
    let detail = Detail::of(settings);
    with_stack(|| {
        // Real keys are slow, so none is generated until placeholders have passed the limits.
        let (mut output, needs_keys) = run(randomness, detail, randomness != Randomness::Real);
        if needs_keys {
            output = run(Randomness::Placeholders(0), detail, true).0;
            if !failed_with(&output, ChartErrorKind::Limit) {
                output = run(randomness, detail, true).0;
            }
        }
        // Only a source map tells which template wrote a line that is not YAML.
        if detail == Detail::Text && failed_with(&output, ChartErrorKind::Output) {
            let located = run(randomness, Detail::SourceMap, true).0;
            if failed_with(&located, ChartErrorKind::Output) {
                return located;
            }
        }
        output
    })
}

/// Returns whether the chart's `kubeVersion` lets Helm install it on `version`.
pub(crate) fn allows_kube_version(chart: &Chart, version: &KubeVersion) -> bool {
    let wanted = &chart.metadata.kube_version;
    let version = Version::parse_loosely(&version.normalized());
    let allows = |range: Range| version.is_ok_and(|version| range.matches(&version));
    wanted.is_empty() || wanted.parse().is_ok_and(allows)
}

fn check_installable(
    chart: &Chart,
    name: &str,
    settings: &ChartSettings,
) -> Result<(), ChartError> {
    const MAX_NAME_LENGTH: usize = 53;
    let refuse =
        |message: String, help| Err(ChartError::new(ChartErrorKind::Release, message, help));
    let is_label = |label: &str| {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed)
    };
    if name.len() > MAX_NAME_LENGTH || !name.split('.').all(is_label) {
        return refuse(
            format!("`{name}` can't be the name of a Helm release"),
            format!("use at most {MAX_NAME_LENGTH} lowercase letters, digits, dashes and dots"),
        );
    }
    if chart.name.contains('/') {
        let help = "remove the slashes from `name` in Chart.yaml".to_owned();
        return refuse("the chart's name is a path".to_owned(), help);
    }
    if chart.is_library() {
        let help = "render a chart that depends on it".to_owned();
        return refuse("a library chart can't be rendered".to_owned(), help);
    }
    let (wanted, actual) = (
        &chart.metadata.kube_version,
        &settings.capabilities.kube_version,
    );
    if !allows_kube_version(chart, actual) {
        return refuse(
            format!("the chart needs Kubernetes `{wanted}`, but is rendered for {actual}"),
            "choose another with `--kube-version`, or correct `kubeVersion` in Chart.yaml"
                .to_owned(),
        );
    }
    Ok(())
}
