//! Renders a chart with the Helm that the user names, as a second opinion.

use std::{env, fs, path::Path};

use charthouse_gotemplate::{Capabilities, KubeVersion};
use serde_json::Value;

use crate::{
    analysis::{
        render::{
            error::RenderError,
            options::{ChartSettings, RenderSettings},
            tool,
        },
        set_flags,
    },
    package::{Chart, strip_subchart_prefix},
};

const VARIABLE: &str = "CHARTHOUSE_HELM";

pub(crate) fn is_chosen() -> bool {
    env::var_os(VARIABLE).is_some_and(|program| !program.is_empty())
}

pub(crate) fn render(
    chart: &Chart,
    values: &Value,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let helm = tool::find("helm", VARIABLE)?;
    let temporary = tempfile::tempdir()?;
    write_chart(&temporary.path().join("chart"), chart)?;
    fs::write(temporary.path().join("values.json"), values.to_string())?;
    let arguments = (["template", "--values=values.json"]
        .map(str::to_owned)
        .into_iter())
    .chain(flags(values, &options.chart))
    .chain(["--", &options.release, "./chart"].map(str::to_owned));
    tool::run_tool(&helm, arguments, temporary.path(), options.time_limit, None)
}

fn flags(values: &Value, settings: &ChartSettings) -> Vec<String> {
    let Capabilities {
        kube_version,
        api_versions,
        ..
    } = &settings.capabilities;
    let switches = [
        ("--is-upgrade", settings.is_upgrade),
        ("--include-crds", settings.include_crds),
        ("--no-hooks", !settings.hooks),
    ];
    let mut flags = vec![format!("--namespace={}", settings.namespace)];
    flags.extend(switches.map(|(flag, is_set)| format!("{flag}={is_set}")));
    // Each version of Helm has its own default.
    if *kube_version != KubeVersion::default() {
        flags.push(format!("--kube-version={kube_version}"));
    }
    flags.extend(
        api_versions
            .iter()
            .map(|api| format!("--api-versions={api}")),
    );
    flags.extend(
        settings
            .show_only
            .iter()
            .map(|glob| format!("--show-only={glob}")),
    );
    // Helm reads every number in a values file as a float.
    flags.extend((settings.integers.iter()).map(|(pointer, number)| {
        format!("--set={}={number}", set_flags::set_path(values, pointer))
    }));
    flags
}

/// Writes the chart without its schemas. Helm would fetch the URLs in `$ref` and `$schema`, and the
/// values have already been validated. The files have already been filtered by `.helmignore`.
fn write_chart(folder: &Path, chart: &Chart) -> Result<(), RenderError> {
    let mut files = chart.files.clone();
    files.retain(|path, _| {
        !matches!(
            strip_subchart_prefix(path),
            "values.schema.json" | ".helmignore"
        )
    });
    tool::write_files(folder, &files)
}
