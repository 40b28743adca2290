//! The upgrade guide: what may break, what to do about it, and what the authors say.
//!
//! Comparing large versions takes seconds, so a server first shows what needs no rendering. A
//! request with `check=changes` adds the rest, and one with `check=all` also finds the releases.

use std::sync::Arc;

use askama::Template;
use charthouse_core::{Kind, Name, Version};
use charthouse_syntax::patch;

use super::{
    changes::{ChangeList, css_class},
    for_values::ValuesForm,
    notes::UpgradeSteps,
    pair::{Pair, has_large_archive, is_quick_to_compare},
};
use crate::{
    analysis::diff::{Change, Diff, Severity},
    api::{Api, Problem, summarize_diff},
    web::pages::{CompareTab, Site, Target, View},
};

/// Changes to small versions are traced at once if there are at most this many releases between.
const MAX_QUICK_RELEASES: usize = 8;

/// How much of the comparison is done.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    /// At most the manifests and the parameters are compared.
    Declared,
    /// Every change is known, but not the release that brought it.
    Changes,
    All,
}

#[derive(Template)]
#[template(path = "compare/guide.html")]
struct GuidePage<'a> {
    pair: &'a Pair<'a>,
    /// It is `None` in an export.
    form: Option<ValuesForm<'a>>,
    /// It is `None` if the page shows the result for the user's values instead.
    general: Option<GeneralChanges>,
    steps: UpgradeSteps,
    changed_files: usize,
}

#[derive(Template)]
#[template(path = "compare/general.html")]
struct GeneralChanges {
    stage: Stage,
    diff: Arc<Diff>,
    list: ChangeList,
    is_chart: bool,
}

impl GeneralChanges {
    fn count(&self, severities: &[Severity]) -> usize {
        let is_counted = |change: &&Change| severities.contains(&Severity::of(change));
        self.diff.changes.iter().filter(is_counted).count()
    }

    /// Returns how many of the changes that may break users are in CRDs.
    fn in_crds(&self) -> usize {
        let is_in_crd = |change: &&Change| {
            self.is_chart && change.is_in_named_model() && Severity::of(change) < Severity::Feature
        };
        self.diff.changes.iter().filter(is_in_crd).count()
    }

    fn verdict_class(&self) -> &'static str {
        match self.diff.changes.iter().map(Severity::of).min() {
            Some(severity) if severity < Severity::Feature => css_class(severity),
            _ if self.stage == Stage::Declared => "",
            _ => "good",
        }
    }

    fn bump(&self) -> String {
        summarize_diff(&self.diff, |bump| format!("<strong>{bump}</strong>"))
    }
}

/// Returns the stage that the request has to work out, if it is not known already.
fn wanted_stage(pair: &Pair<'_>) -> Stage {
    let is_quick = |entry| is_quick_to_compare([pair.old, entry]);
    let is_all_quick = is_quick(pair.new)
        && pair.releases.len() <= MAX_QUICK_RELEASES
        && pair.releases.iter().copied().all(is_quick);
    match pair.site.field("check") {
        _ if pair.site.live.is_none() || is_all_quick => Stage::All,
        Some("changes") => Stage::Changes,
        Some(_) => Stage::All,
        None if is_quick(pair.new) => Stage::Changes,
        None => Stage::Declared,
    }
}

/// Returns whether a page of a comparison may render charts or read a large version.
pub(in crate::web::pages) fn is_slow(
    site: Site<'_>,
    name: &Name,
    (old, new): (&Version, &Target),
    tab: &CompareTab,
) -> bool {
    Pair::find(site, name, old, new).is_ok_and(|pair| {
        let compares = wanted_stage(&pair) > Stage::Declared || site.field("values").is_some();
        has_large_archive(pair.versions()) || (*tab == CompareTab::Guide && compares)
    })
}

pub(super) fn view(pair: &Pair<'_>) -> Result<View, Problem> {
    let api = pair.site.api;
    let form = pair.site.live.map(|_| ValuesForm::read(pair)).transpose()?;
    let has_result = form.as_ref().is_some_and(ValuesForm::was_sent);
    let (old_files, new_files) = (api.files(pair.old)?, api.files(pair.new)?);
    let page = GuidePage {
        pair,
        form,
        general: (!has_result).then(|| general_changes(pair)).transpose()?,
        steps: UpgradeSteps::new(pair, &new_files)?,
        changed_files: patch::changed_paths(&old_files, &new_files).len(),
    };
    View::new("Upgrade guide", &page)
}

fn general_changes(pair: &Pair<'_>) -> Result<GeneralChanges, Problem> {
    let (api, wanted) = (pair.site.api, wanted_stage(pair));
    let complete = match wanted {
        Stage::Declared => api.known_diff(pair.versions()),
        Stage::Changes | Stage::All => Some(api.diff(pair.old, pair.new)?),
    };
    let needs_origins = pair.releases.len() > 1;
    let origins = match wanted {
        _ if !needs_origins || complete.is_none() => None,
        Stage::All => Some(api.origins(pair.versions())?),
        Stage::Declared | Stage::Changes => Api::known_origins(pair.versions()),
    };
    let is_chart = pair.new.record.kind == Some(Kind::Helm);
    let (stage, diff) = match complete {
        Some(diff) if needs_origins && origins.is_none() && !diff.changes.is_empty() => {
            (Stage::Changes, diff)
        }
        Some(diff) => (Stage::All, diff),
        None if is_chart => (
            Stage::Declared,
            Arc::new(api.parameter_diff(pair.versions())?),
        ),
        None => (Stage::Declared, Arc::new(Diff::new(Vec::new(), 0))),
    };
    let origin = |index: usize| *origins.as_ref()?.get(index)?;
    let changes = diff.changes.iter().enumerate();
    let changes = changes.map(|(index, change)| (change, origin(index)));
    Ok(GeneralChanges {
        stage,
        list: ChangeList::new(pair, changes.collect())?,
        diff,
        is_chart,
    })
}
