//! Renders Helm charts by running the user's `helm template`.

use std::{fs, path::Path};

use charthouse_core::{Files, PackagePath, files, limits};
use charthouse_syntax::tgz;
use serde_json::Value;

use super::{RenderError, RenderSettings, tool};
use crate::package::{ResolvedPackage, strip_subchart_prefix};

pub(super) fn render(
    version: &ResolvedPackage,
    values: &Value,
    options: &RenderSettings,
) -> Result<String, RenderError> {
    let helm = tool::find("helm", "CHARTHOUSE_HELM")?;
    let temporary = tempfile::tempdir()?;
    write_chart(&temporary.path().join("chart"), &version.files)?;
    fs::write(temporary.path().join("values.json"), values.to_string())?;
    let release = options.release.as_str();
    let arguments = (["template", "--values=values.json"].into_iter())
        .chain(options.integer_flags.iter().map(String::as_str))
        .chain(["--", release, "./chart"]);
    tool::run_tool(&helm, arguments, temporary.path(), options.time_limit, None)
        .map_err(|failure| failure.in_package(version))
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
