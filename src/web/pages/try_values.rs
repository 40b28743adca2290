//! The "Try your values" page: a form, and the validation findings beside the user's lines.

use askama::Template;
use charthouse_core::{Level, VersionId, shorten};

use super::{
    Site, Tab, View,
    budget::cost,
    prose::prose,
    tree::{MAX_NAME_CHARS, RowLayout, model_page},
};
use crate::{
    analysis::{install::Coverage, values::ValueFinding},
    api::{Problem, ProblemCode, find_models},
    package::model::{Model, PARAMETERS_MODEL_ID, Role},
    registry::snapshot::{FileSource, SnapshotVersion},
};

/// The maximum bytes of HTML that the values may take. The page contains them twice.
const MAX_VALUES_BYTES: usize = 380_000;
const MAX_FINDINGS: usize = 50;
/// With more models than this, the page has a text field instead of a drop-down list.
const MAX_CHOICES: usize = 300;
/// If the values have more lines than this, only the lines near a finding are shown.
const MAX_FULL_LINES: usize = 60;

#[derive(Template)]
#[template(path = "try_values.html")]
struct TryValuesPage<'a> {
    site: Site<'a>,
    id: &'a VersionId,
    choices: Vec<&'a str>,
    chosen: &'a str,
    values: &'a str,
    /// Why the values could not be validated.
    error: Option<String>,
    report: Option<AnnotatedValues<'a>>,
    coverage: Option<Coverage>,
}

struct AnnotatedValues<'a> {
    errors: usize,
    warnings: usize,
    /// The lines to show. Line 0 has the findings that have no line number.
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    follows_gap: bool,
    /// Each finding, with the path and link of the row that documents its parameter.
    findings: Vec<(ValueFinding, Option<(String, String)>)>,
}

pub(super) fn view(site: Site<'_>, entry: SnapshotVersion<'_>) -> Result<View, Problem> {
    if site.live.is_none() {
        return Err(Problem::new(
            ProblemCode::NotFound,
            "trying values needs a server",
        ));
    }
    let id = &entry.record.id;
    let models = site.api.snapshot.models(
        &id.name,
        FileSource::Archive(site.api.require_archive(entry)?),
    )?;
    let choices = models.iter().filter(|model| model.role != Role::Alias);
    let choices: Vec<_> = choices.map(|model| model.id.as_str()).collect();
    let requested = site.field("model").map(str::trim);
    let first = choices
        .first()
        .copied()
        .filter(|_| choices.len() <= MAX_CHOICES);
    let chosen = requested.or(first).unwrap_or_default();
    let mut page = TryValuesPage {
        site,
        id,
        choices,
        chosen,
        values: site.field("values").unwrap_or_default(),
        error: None,
        report: None,
        coverage: None,
    };
    // Spaces make up most of a YAML file. `cost` counts them as encoded for a link, but here they
    // take one byte.
    if page
        .values
        .split([' ', '\n'])
        .map(|word| 1 + cost(word, MAX_VALUES_BYTES))
        .sum::<usize>()
        > MAX_VALUES_BYTES
    {
        page.values = "";
        page.error = Some(
            "these values are too long for a page; check the file with `charthouse validate`"
                .to_owned(),
        );
    } else if !page.values.is_empty() || site.field("check").is_some() {
        let model = match find_models(&models, chosen)[..] {
            [only] => Some(only),
            _ => None,
        };
        let wanted = model.map_or(chosen, |model| &model.id);
        let wanted = Some(wanted).filter(|id| !matches!(*id, "" | PARAMETERS_MODEL_ID));
        match site
            .api
            .validate(entry, wanted, page.values.as_bytes(), &Default::default())
        {
            Ok(validation) => {
                page.report = Some(page.annotate(validation.findings, model));
                page.coverage = validation.coverage;
            }
            Err(problem) => page.error = Some(problem.detail),
        }
    }
    View::new(format!("Try your values · {id}"), &page)
}

impl<'a> TryValuesPage<'a> {
    fn annotate(&self, findings: Vec<ValueFinding>, model: Option<&Model>) -> AnnotatedValues<'a> {
        let errors = findings
            .iter()
            .filter(|item| item.finding.level == Level::Error)
            .count();
        let warnings = findings.len() - errors;
        let texts: Vec<_> = [""].into_iter().chain(self.values.lines()).collect();
        let line_of =
            |item: &ValueFinding| (item.finding.line.unwrap_or(0) as usize).min(texts.len() - 1);
        let mut findings: Vec<_> = findings.into_iter().take(MAX_FINDINGS).collect();
        let marked: Vec<_> = findings.iter().map(line_of).collect();
        let layout = model.map(|model| (model, RowLayout::from_model(model)));
        let row = |item: &ValueFinding| {
            let (model, layout) = layout.as_ref()?;
            let path = nearest_parameter(model, &item.parameter)?;
            let link = layout.link(model_page(self.id, &model.id), path);
            Some((
                shorten(path, MAX_NAME_CHARS),
                format!("{}{link}", self.site.root),
            ))
        };
        let mut lines: Vec<Line<'a>> = Vec::new();
        for (number, text) in texts.iter().enumerate() {
            let is_near = |marked_line: &usize| {
                texts.len() <= MAX_FULL_LINES || marked_line.abs_diff(number) <= 3
            };
            if marked.iter().any(is_near) {
                let on_line = findings.extract_if(.., |item| line_of(item) == number);
                let on_line = on_line.map(|item| {
                    let row = row(&item);
                    (item, row)
                });
                lines.push(Line {
                    number,
                    text,
                    follows_gap: lines.last().is_some_and(|line| line.number + 1 < number),
                    findings: on_line.collect(),
                });
            }
        }
        AnnotatedValues {
            errors,
            warnings,
            lines,
        }
    }
}

/// Returns the path of the parameter for the value at `path`, or else of its nearest documented
/// ancestor.
fn nearest_parameter<'a>(model: &'a Model, path: &str) -> Option<&'a str> {
    let split_path = |path: &str| -> Vec<String> {
        let path = path.replace("[]", ".*");
        let segments = path
            .split(['.', '[', ']', '"'])
            .filter(|segment| !segment.is_empty());
        segments.map(str::to_owned).collect()
    };
    let wanted = split_path(path);
    let candidates = model.parameters.iter().rev().filter_map(|parameter| {
        let segments = split_path(&parameter.path);
        let is_prefix = segments.len() <= wanted.len()
            && segments
                .iter()
                .zip(&wanted)
                .all(|(a, b)| a == b || a == "*");
        is_prefix.then_some((segments.len(), parameter.path.as_str()))
    });
    candidates
        .max_by_key(|(length, _)| *length)
        .map(|(_, path)| path)
}
