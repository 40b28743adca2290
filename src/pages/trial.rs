//! Try your values: a form, and the verdict beside the user's own lines.

use askama::Template;

use super::{
    Site, Tab, View,
    budget::cost,
    prose::prose,
    tree::{Layout, NAME, page_of},
};
use crate::{
    api::{Code, Problem},
    domain::{Level, VersionId, shorten},
    model::{Model, PARAMETERS, Role},
    snapshot::Entry,
    values::Objection,
};

/// The bytes of HTML that values may take. The page holds them twice.
const LARGEST: usize = 380_000;
const FINDINGS: usize = 50;
/// With more models than this, the user types the name of one.
const CHOICES: usize = 300;
/// Of more lines than this, only those near a finding are shown.
const LINES: usize = 60;

#[derive(Template)]
#[template(path = "trial.html")]
struct Trial<'a> {
    site: Site<'a>,
    id: &'a VersionId,
    choices: Vec<&'a str>,
    chosen: &'a str,
    values: &'a str,
    /// Why there is no verdict.
    refusal: Option<String>,
    verdict: Option<Verdict<'a>>,
}

struct Verdict<'a> {
    errors: usize,
    warnings: usize,
    /// Line zero holds the findings that have no line.
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    follows_gap: bool,
    /// Each with the path and the link of the row that documents it.
    findings: Vec<(Objection, Option<(String, String)>)>,
}

pub(super) fn page(site: Site<'_>, entry: Entry<'_>) -> Result<View, Problem> {
    if site.live.is_none() {
        return Err(Problem::new(Code::NotFound, "trying values needs a server"));
    }
    let id = &entry.record.id;
    let models = site
        .api
        .snapshot
        .models(&id.name, site.api.release(entry)?)?;
    let choices = models.iter().filter(|it| it.role != Role::Alias);
    let choices: Vec<_> = choices.map(|it| it.id.as_str()).collect();
    let asked = site.field("model").map(str::trim);
    let first = choices
        .first()
        .copied()
        .filter(|_| choices.len() <= CHOICES);
    let chosen = asked.or(first).unwrap_or_default();
    let mut trial = Trial {
        site,
        id,
        choices,
        chosen,
        values: site.field("values").unwrap_or_default(),
        refusal: None,
        verdict: None,
    };
    // Spaces are most of a YAML file, and cost more only in a link.
    if trial
        .values
        .split([' ', '\n'])
        .map(|it| 1 + cost(it, LARGEST))
        .sum::<usize>()
        > LARGEST
    {
        trial.values = "";
        trial.refusal = Some(
            "these values are too long for a page; give the file to `charthouse validate`"
                .to_owned(),
        );
    } else if !trial.values.is_empty() || site.field("check").is_some() {
        let wanted = Some(chosen).filter(|it| !matches!(*it, "" | PARAMETERS));
        let by_name = || models.iter().find(|it| it.name == chosen);
        let model = models.iter().find(|it| it.id == chosen).or_else(by_name);
        match site.api.validate(entry, wanted, trial.values.as_bytes()) {
            Ok(validation) => trial.verdict = Some(trial.place(validation.findings, model)),
            Err(problem) => trial.refusal = Some(problem.detail),
        }
    }
    View::new(format!("Try your values · {id}"), &trial)
}

impl<'a> Trial<'a> {
    fn place(&self, findings: Vec<Objection>, model: Option<&Model>) -> Verdict<'a> {
        let errors = findings
            .iter()
            .filter(|it| it.finding.level == Level::Error)
            .count();
        let warnings = findings.len() - errors;
        let texts: Vec<_> = [""].into_iter().chain(self.values.lines()).collect();
        let line_of = |it: &Objection| (it.finding.line.unwrap_or(0) as usize).min(texts.len() - 1);
        let mut findings: Vec<_> = findings.into_iter().take(FINDINGS).collect();
        let marked: Vec<_> = findings.iter().map(line_of).collect();
        let layout = model.map(|model| (model, Layout::of(model)));
        let row = |it: &Objection| {
            let (model, layout) = layout.as_ref()?;
            let path = nearest(model, &it.parameter)?;
            let link = layout.link(page_of(self.id, &model.id), path);
            Some((shorten(path, NAME), format!("{}{link}", self.site.root)))
        };
        let mut lines: Vec<Line<'a>> = Vec::new();
        for (number, text) in texts.iter().enumerate() {
            let is_near = |it: &usize| texts.len() <= LINES || it.abs_diff(number) <= 3;
            if marked.iter().any(is_near) {
                let own = findings.extract_if(.., |it| line_of(it) == number);
                let own = own.map(|it| {
                    let row = row(&it);
                    (it, row)
                });
                lines.push(Line {
                    number,
                    text,
                    follows_gap: lines.last().is_some_and(|it| it.number + 1 < number),
                    findings: own.collect(),
                });
            }
        }
        Verdict {
            errors,
            warnings,
            lines,
        }
    }
}

/// The path of the row for the value at `path`, or for the nearest value that holds it.
fn nearest<'a>(model: &'a Model, path: &str) -> Option<&'a str> {
    let steps = |path: &str| -> Vec<String> {
        let path = path.replace("[]", ".*");
        let steps = path.split(['.', '[', ']', '"']).filter(|it| !it.is_empty());
        steps.map(str::to_owned).collect()
    };
    let wanted = steps(path);
    let fitting = model.parameters.iter().rev().filter_map(|it| {
        let own = steps(&it.path);
        let fits =
            own.len() <= wanted.len() && own.iter().zip(&wanted).all(|(a, b)| a == b || a == "*");
        fits.then_some((own.len(), it.path.as_str()))
    });
    fitting
        .max_by_key(|(length, _)| *length)
        .map(|(_, path)| path)
}
