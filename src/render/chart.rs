//! Charts, through the user's `helm template`.

use std::{fs, path::Path};

use serde_json::Value;

use super::{Failure, Options, Renderable, tool};
use crate::{
    domain::{Files, files, limits},
    package::path_in_own_chart,
    syntax::tgz,
};

pub(super) fn render(
    what: &Renderable,
    values: &Value,
    options: &Options,
) -> Result<String, Failure> {
    let helm = tool::find("helm", "CHARTHOUSE_HELM")?;
    let scratch = tempfile::tempdir()?;
    write_chart(&scratch.path().join("chart"), &what.files)?;
    fs::write(scratch.path().join("values.json"), values.to_string())?;
    let release = options.release.as_str();
    let arguments = (["template", "--values=values.json"].into_iter())
        .chain(options.integers.iter().map(String::as_str))
        .chain(["--", release, "./chart"]);
    tool::run_tool(&helm, arguments, scratch.path(), options.time_limit)
        .map_err(|failure| failure.reworded(|text| format!("{}: {text}", what.label)))
}

/// Leaves out every schema. Helm would fetch their `$ref` and `$schema`, and the values have been
/// held to them already.
fn write_chart(folder: &Path, files: &Files) -> Result<(), Failure> {
    let mut pending = vec![(folder.to_owned(), files.clone())];
    let mut unpacked = 0;
    while let Some((folder, mut files)) = pending.pop() {
        files.retain(|path, _| {
            !matches!(
                path_in_own_chart(path),
                "values.schema.json" | ".helmignore"
            )
        });
        let is_packed = |path: &String| {
            let name = path_in_own_chart(path).strip_prefix("charts/");
            name.is_some_and(|it| it.ends_with(".tgz") && !it.contains('/'))
        };
        let (packed, plain): (Files, Files) = files.into_iter().partition(|it| is_packed(&it.0));
        tool::write_files(&folder, &plain)?;
        for (path, blob) in packed {
            let refused = |why: String| Failure::Refused(format!("{path}: {why}"));
            let inner = tgz::unpack_any(blob.bytes()).map_err(|it| refused(it.to_string()))?;
            unpacked += files::total_bytes(&inner);
            if unpacked > limits::VERSION_BYTES {
                let limit = limits::size(limits::VERSION_BYTES);
                return Err(refused(format!(
                    "the subcharts are over the limit of {limit}"
                )));
            }
            pending.push((folder.join(format!("{path}.d")), inner));
        }
    }
    Ok(())
}
