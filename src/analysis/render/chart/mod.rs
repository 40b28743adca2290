//! Renders a Helm chart as `helm template` does.

mod assemble;
mod context;
mod documents;
pub(super) mod helm;
mod templates;

use charthouse_core::{Range, Version};
use charthouse_gotemplate::{Arena, Environment, Heap, with_stack};

use self::templates::{Detail, Release};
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
    };
    let run = |randomness, detail| {
        let arena = Arena::new();
        let environment = match randomness {
            Randomness::Real => Environment::real(),
            Randomness::Placeholders(seed) => Environment::repeatable(seed),
        };
        let files = release.run(&Heap::new(&arena), &environment, detail);
        let output = files.and_then(|files| assemble::assemble(&merged.top, &files, settings));
        (output, environment.was_used())
    };
    let detail = if settings.source_map {
        Detail::SourceMap
    } else {
        Detail::Text
    };
    with_stack(|| {
        // Real keys are slow, so a chart that exceeds a limit is found with placeholders first.
        let is_real = settings.randomness == Randomness::Real;
        let mut randomness = if is_real {
            Randomness::Placeholders(0)
        } else {
            settings.randomness
        };
        let (mut output, mut has_placeholders) = run(randomness, detail);
        let failed_with = |output: &Result<_, ChartError>, kind| {
            output.as_ref().is_err_and(|error| error.kind == kind)
        };
        if is_real && has_placeholders && !failed_with(&output, ChartErrorKind::Limit) {
            randomness = Randomness::Real;
            (output, has_placeholders) = (run(randomness, detail).0, false);
        }
        // Only a source map tells which template wrote a line that is not YAML.
        if detail == Detail::Text && failed_with(&output, ChartErrorKind::Output) {
            let located = run(randomness, Detail::SourceMap).0;
            if failed_with(&located, ChartErrorKind::Output) {
                return located;
            }
        }
        Ok(Output {
            has_placeholders,
            ..output?
        })
    })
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
    let version = Version::parse_loosely(&actual.normalized());
    let range = wanted.parse::<Range>();
    if !wanted.is_empty() && !range.is_ok_and(|range| version.is_ok_and(|v| range.matches(&v))) {
        return refuse(
            format!("the chart needs Kubernetes `{wanted}`, but is rendered for {actual}"),
            "choose another with `--kube-version`, or correct `kubeVersion` in Chart.yaml"
                .to_owned(),
        );
    }
    Ok(())
}
