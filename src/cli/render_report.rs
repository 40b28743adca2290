//! What the `render` command prints: the documents, a source map, or an error.

use std::{collections::BTreeMap, slice};

use anyhow::{Result, anyhow};
use charthouse_core::{Finding, Rule};
use charthouse_syntax::yaml::{self, Dialect};
use serde::Serialize;
use serde_json::Value;

use super::{
    CommandContext, CommandResult, CommandStatus,
    output::{self, Format, print_stderr, sanitize_line},
    snippets,
    terminal::Colour,
};
use crate::{
    analysis::{
        render::{ChartError, Output, Place, RenderError},
        values::{Validation, ValueFinding},
    },
    package::ResolvedPackage,
};

/// The JSON output. It has no resources if validation or rendering failed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RenderReport<'a> {
    #[serde(flatten)]
    validation: Validation,
    resources: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a ChartError>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_map: Vec<MappedLine<'a>>,
}

#[derive(Serialize)]
struct MappedLine<'a> {
    text: &'a str,
    chain: &'a [Place],
}

pub(super) fn print_failure(
    context: &CommandContext,
    mut validation: Validation,
    version: &ResolvedPackage,
    error: &RenderError,
) -> CommandResult<CommandStatus> {
    let help = "correct the values, or the template";
    let (finding, chart_error) = if let RenderError::Chart(error) = error {
        let finding = error.describe_in(Finding::new(Rule::RenderFailed, "", "", help), |_| true);
        let source = version.files.get(&*finding.path).cloned();
        let finding = finding.with_path_prefix(&version.to_string());
        let sources = BTreeMap::from_iter(source.map(|blob| (finding.path.clone(), blob)));
        let snippet = snippets::render(slice::from_ref(&finding), &sources, Colour::Off);
        snippet.trim_end().lines().for_each(print_stderr);
        (finding, Some(error))
    } else {
        format!("error: {error}").lines().for_each(print_stderr);
        let (path, message) = (version.to_string(), error.to_string());
        (Finding::new(Rule::RenderFailed, path, message, help), None)
    };
    let parameter = chart_error.and_then(|error| error.value.as_ref()?.parameter.clone());
    validation.ok = false;
    validation.findings.push(ValueFinding {
        finding,
        parameter: parameter.unwrap_or_default(),
    });
    print_report(context, validation, &Output::default(), chart_error)
}

pub(super) fn print(
    context: &CommandContext,
    validation: Validation,
    output: &Output,
) -> CommandResult<CommandStatus> {
    for warning in &output.warnings {
        print_stderr(format_args!("warning: {warning}"));
    }
    print_report(context, validation, output, None)
}

fn print_report(
    context: &CommandContext,
    validation: Validation,
    output: &Output,
    error: Option<&ChartError>,
) -> CommandResult<CommandStatus> {
    let status = validation.ok.into();
    let lines = output.text.split('\n').zip(&output.origins);
    let source_map: Vec<_> = (lines.map(|(text, chain)| MappedLine { text, chain })).collect();
    if context.out.format == Format::Json {
        context.out.print_json(&RenderReport {
            validation,
            resources: resources(&output.text)?,
            error,
            source_map,
        })?;
    } else if source_map.is_empty() {
        output::write(output.text.as_bytes())?;
    } else {
        output::write(annotate(&source_map).as_bytes())?;
    }
    Ok(status)
}

/// Puts the place that wrote each line before it, and the calls that led there after it.
fn annotate(lines: &[MappedLine<'_>]) -> String {
    const MAX_WIDTH: usize = 100;
    let files = |line: &MappedLine<'_>| -> Vec<String> {
        let named = |place: &Place| Some(format!("{}:{}", place.path.as_ref()?, place.line));
        line.chain.iter().filter_map(named).collect()
    };
    let chains: Vec<_> = lines.iter().map(files).collect();
    let widths = (chains.iter().filter_map(|chain| chain.first())).map(|own| own.chars().count());
    let width = widths.max().unwrap_or(0).min(MAX_WIDTH);
    let mut text = String::new();
    for (line, chain) in lines.iter().zip(&chains) {
        let place = chain.first().map_or("", String::as_str);
        let mut row = format!("{place:width$} | {}", line.text);
        (chain.iter().skip(1)).for_each(|caller| row.extend(["  <- ", caller]));
        text.extend([&sanitize_line(row.trim_end()), "\n"]);
    }
    text
}

/// Returns the documents that are not empty.
pub(super) fn resources(text: &str) -> Result<Vec<Value>> {
    let documents = yaml::parse_all(text, Dialect::Helm).map_err(|error| {
        let line = error.position.map_or(1, |position| position.line);
        anyhow!(
            "line {line} of the output can't be converted to JSON: {}; leave out `--format json` to see it",
            error.message
        )
    })?;
    let values = documents.into_iter().map(|document| document.value);
    Ok(values.filter(|value| !value.is_null()).collect())
}
