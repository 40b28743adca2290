//! Finds the releases of Kubernetes that accept what a chart renders.

use std::collections::BTreeSet;

use charthouse_core::shorten;
use charthouse_kube::Release;
use serde::Serialize;
use serde_json::Value;

use crate::analysis::install::{
    Budget, Installation, Outcome, Problems, Refusal, Simulator, Variant, describe_releases,
};

#[derive(Default, Serialize)]
pub(crate) struct KubeSupport {
    /// The releases that accept every object, as in "Kubernetes 1.31 to 1.37".
    pub(crate) valid: Option<String>,
    /// A sentence for each reason why other releases don't.
    pub(crate) refusals: Vec<String>,
    /// The releases that the chart allows, and that were not checked.
    pub(crate) unchecked: Option<String>,
    /// Whether `valid` has releases whose APIs are known, but not their fields.
    pub(crate) has_old_releases: bool,
    /// The kinds that have no known schema.
    pub(crate) unchecked_kinds: BTreeSet<String>,
}

/// The releases so far, by their result.
#[derive(Default)]
struct Results {
    valid: Vec<Release>,
    /// What follows the releases in a sentence about them.
    refused: Vec<(String, Vec<Release>)>,
    unchecked: Vec<Release>,
    unchecked_kinds: BTreeSet<String>,
}

impl KubeSupport {
    /// `usual` is what `chart` rendered for `values` and its usual release.
    pub(super) fn of(
        chart: &Simulator<'_>,
        values: &Value,
        usual: &Installation,
        budget: &Budget,
    ) -> Self {
        let has_schemas =
            |release: &Release| Release::with_schemas().any(|known| known == *release);
        let (recent, old): (Vec<_>, Vec<_>) = chart.releases.iter().copied().partition(has_schemas);
        let mut results = Results::default();
        results.add_all(chart, values, usual, &recent, budget);
        let checks_old = results.valid.is_empty();
        match checks_old {
            true => results.add_all(chart, values, usual, &old, budget),
            false => results.unchecked.extend(old),
        }
        let describe = |mut releases: Vec<Release>| {
            releases.sort();
            (!releases.is_empty()).then(|| describe_releases(&releases))
        };
        let refusals = (results.refused.into_iter())
            .filter_map(|(reason, releases)| Some(format!("{} {reason}", describe(releases)?)));
        Self {
            has_old_releases: checks_old && !results.valid.is_empty(),
            valid: describe(results.valid),
            refusals: refusals.collect(),
            unchecked: describe(results.unchecked),
            unchecked_kinds: results.unchecked_kinds,
        }
    }
}

impl Results {
    fn add_all(
        &mut self,
        chart: &Simulator<'_>,
        values: &Value,
        usual: &Installation,
        releases: &[Release],
        budget: &Budget,
    ) {
        let render = |release: Release| -> Outcome {
            let variant = Variant {
                release: Some(release),
                ..Variant::default()
            };
            chart.install(values, variant, Some(usual), budget)
        };
        let is_usual = |release: &Release| {
            *release == chart.usual_release()
                || render(*release).is_ok_and(|other| other.has_same_objects(usual))
        };
        // Templates compare the version with a bound, so what both ends render holds between them.
        let is_constant = (releases.first().into_iter().chain(releases.last())).all(is_usual);
        for &release in releases {
            match (!is_constant).then(|| render(release)) {
                None => self.add(usual, release),
                Some(Ok(installation)) => self.add(&installation, release),
                Some(Err(Refusal::OverBudget)) => self.unchecked.push(release),
                Some(Err(refusal)) => {
                    self.refuse(release, format!("is refused by the chart: {refusal}"));
                }
            }
        }
    }

    fn add(&mut self, installation: &Installation, release: Release) {
        let Problems { found, unchecked } =
            Problems::of(&Vec::from_iter(installation.objects()), release);
        (self.unchecked_kinds).extend(unchecked.iter().map(|kind| shorten(kind, 60)));
        match found.first() {
            None => self.valid.push(release),
            Some(first) => self.refuse(release, first.refusal(&[release])),
        }
    }

    fn refuse(&mut self, release: Release, reason: String) {
        match self.refused.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, releases)) => releases.push(release),
            None => self.refused.push((reason, vec![release])),
        }
    }
}
