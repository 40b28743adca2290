//! Renders a chart with the Helm that the user names, as a second opinion.

use std::{env, fs, path::Path};

use charthouse_core::{Files, PackagePath, files, limits};
use charthouse_gotemplate::{Capabilities, KubeVersion};
use charthouse_syntax::tgz;
use serde_json::Value;

use crate::{
    analysis::{
        render::{
            error::RenderError,
            options::{ChartSettings, RenderSettings},
            tool,
        },
        values,
    },
    package::{ResolvedPackage, strip_subchart_prefix},
};

const VARIABLE: &str = "CHARTHOUSE_HELM";

pub(crate) fn is_chosen() -> bool {
    env::var_os(VARIABLE).is_some_and(|program| !program.is_empty())
}

pub(crate) fn render(
    version: &ResolvedPackage,
    values: &Value,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let helm = tool::find("helm", VARIABLE)?;
    let temporary = tempfile::tempdir()?;
    write_chart(&temporary.path().join("chart"), &version.files)?;
    fs::write(temporary.path().join("values.json"), values.to_string())?;
    let arguments = (["template", "--values=values.json"]
        .map(str::to_owned)
        .into_iter())
    .chain(flags(values, &options.chart))
    .chain(["--", &options.release, "./chart"].map(str::to_owned));
    tool::run_tool(&helm, arguments, temporary.path(), options.time_limit, None)
        .map_err(|failure| failure.in_package(version))
}

fn flags(values: &Value, settings: &ChartSettings) -> Vec<String> {
    let Capabilities {
        kube_version,
        api_versions,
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
    flags.extend(
        (settings.integers.iter()).map(|(pointer, number)| {
            format!("--set={}={number}", values::set_path(values, pointer))
        }),
    );
    flags
}

/// Writes the chart and its unpacked subcharts to `folder`, without their schemas. Helm would fetch
/// the URLs in `$ref` and `$schema`, and the values have already been validated.
fn write_chart(folder: &Path, files: &Files) -> Result<(), RenderError> {
    let mut pending = vec![(folder.to_owned(), files.clone())];
    let mut unpacked = 0;
    while let Some((folder, mut files)) = pending.pop() {
        files.retain(|path, _| {
            !matches!(
                strip_subchart_prefix(path),
                "values.schema.json" | ".helmignore"
            )
        });
        let is_packed = |path: &PackagePath| {
            let name = strip_subchart_prefix(path).strip_prefix("charts/");
            name.is_some_and(|name| name.ends_with(".tgz") && !name.contains('/'))
        };
        let (packed, plain): (Files, Files) =
            files.into_iter().partition(|(path, _)| is_packed(path));
        tool::write_files(&folder, &plain)?;
        for (path, blob) in packed {
            let inner = match tgz::unpack_any(blob.bytes()) {
                Ok(inner) => inner,
                Err(error) => return Err(RenderError::InvalidSubchart { path, error }),
            };
            unpacked += files::total_bytes(&inner);
            if unpacked > limits::VERSION_BYTES {
                return Err(RenderError::SubchartsTooLarge { path });
            }
            pending.push((folder.join(format!("{path}.d")), inner));
        }
    }
    Ok(())
}
