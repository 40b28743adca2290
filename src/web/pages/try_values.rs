//! The "Try your values" page: a form, the findings under the user's lines, and what a chart renders.

use askama::Template;
use charthouse_core::{Kind, Level, VersionId, shorten};

use super::{
    Site, Tab, View,
    budget::escaped_len,
    cluster_fields::{ClusterFields, requested_cluster},
    prose::prose,
    rendered_objects::RenderedObjects,
    tree::{MAX_NAME_CHARS, RowLayout, model_page},
    verdict::Verdict,
};
use crate::{
    analysis::values::{Trial, ValueFinding},
    api::{Problem, ProblemCode, find_models},
    package::model::{Model, PARAMETERS_MODEL_ID, Role},
    registry::snapshot::{FileSource, SnapshotVersion},
};

/// The maximum bytes of HTML that the values may take. The page contains them twice.
const MAX_VALUES_BYTES: usize = 380_000;
/// The maximum bytes of HTML for the page's content. It leaves room for the layout in 1 MB.
const MAX_PAGE_BYTES: usize = 950_000;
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
    cluster: ClusterFields<'a>,
    /// Why the values could not be validated.
    error: Option<String>,
    verdict: Option<Verdict>,
    finding_count: usize,
    /// The lines to show. Line 0 has the findings that have no line number.
    lines: Vec<Line<'a>>,
    /// Whether the values are those of a chart, which is rendered.
    is_rendered: bool,
    objects: Option<RenderedObjects<'a>>,
    /// Why the objects of values that render can't be shown.
    listing_error: Option<String>,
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
    let is_chart = entry.record.kind == Some(Kind::Helm);
    let values = site.pasted_values();
    let mut page = TryValuesPage {
        site,
        id,
        choices,
        chosen,
        values: &values,
        cluster: ClusterFields {
            site,
            type_name: &id.name,
        },
        error: None,
        verdict: None,
        finding_count: 0,
        lines: Vec::new(),
        is_rendered: is_chart && matches!(chosen, "" | PARAMETERS_MODEL_ID),
        objects: None,
        listing_error: None,
    };
    let mut listing = None;
    if escaped_len(page.values) > MAX_VALUES_BYTES {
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
        let values = page.values.as_bytes();
        let trial = requested_cluster(site)
            .and_then(|cluster| site.api.try_values(entry, wanted, values, &cluster));
        match trial {
            Ok(trial) => {
                page.verdict = Some(Verdict::of(&trial, page.is_rendered));
                let Trial {
                    validation,
                    listing: listed,
                    ..
                } = trial;
                page.finding_count = validation.findings.len();
                page.lines = page.annotate(validation.findings, model);
                page.listing_error =
                    (listed.as_ref()).and_then(|listed| Some(listed.as_ref().err()?.brief()));
                listing = listed.and_then(Result::ok);
            }
            Err(problem) => page.error = Some(problem.detail),
        }
    }
    let title = format!("Try your values · {id}");
    let view = View::new(&title, &page)?;
    let Some(listing) = &listing else {
        return Ok(view);
    };
    let room = MAX_PAGE_BYTES.saturating_sub(view.body.len());
    page.objects = Some(RenderedObjects::new(site, id, listing, room));
    View::new(title, &page)
}

impl<'a> TryValuesPage<'a> {
    fn annotate(&self, findings: Vec<ValueFinding>, model: Option<&Model>) -> Vec<Line<'a>> {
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
        lines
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
