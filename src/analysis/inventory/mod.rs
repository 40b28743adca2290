//! Sums up what a version installs with its defaults. The result depends only on its files, because
//! templates get fixed placeholders for random values.

mod permissions;
mod releases;
mod required;
mod rules;

use charthouse_core::Kind;
use charthouse_syntax::schema::Contract;
pub(crate) use permissions::{Grant, Holders};
pub(crate) use releases::KubeSupport;
pub(crate) use rules::{Permission, Risk};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    images::{self, PulledImage},
    install::{
        Budget, Cluster, Installation, KubeVersions, LoadedChart, ObjectSummary, Refusal,
        Simulator, Threads, Variant,
    },
    scenarios::complete,
};
use crate::package::{Chart, HelmVersion, ResolvedPackage};

/// A page waits for the inventory, so it gets only one of this many parts of the usual budget.
const BUDGET_PARTS: usize = 5;

#[derive(Serialize)]
pub(crate) struct Inventory {
    /// Why the defaults are refused without further values.
    pub(crate) defaults_refusal: Option<String>,
    /// Samples of the values that a user has to add to the defaults.
    pub(crate) required: Value,
    /// What the defaults and `required` install.
    pub(crate) contents: Contents,
}

#[derive(Serialize)]
pub(crate) enum Contents {
    Rendered(Rendered),
    /// No values were found that Helm renders, for this reason.
    Refused(String),
    /// Helm may well render the chart, but it is over this limit.
    OverLimit(String),
    /// Only charts are rendered. These are the images that the defaults name.
    NotAChart(Vec<PulledImage>),
}

#[derive(Serialize)]
pub(crate) struct Rendered {
    pub(crate) objects: Vec<ObjectSummary>,
    /// The namespace that the release is assumed to be in.
    pub(crate) namespace: String,
    pub(crate) images: Vec<PulledImage>,
    pub(crate) grants: Vec<Grant>,
    pub(crate) kubernetes: KubeSupport,
}

impl Inventory {
    pub(crate) fn of(package: &ResolvedPackage) -> Self {
        let budget = &Budget::share(Threads::One, BUDGET_PARTS);
        let cluster = Cluster {
            versions: KubeVersions::Known,
            ..Cluster::default()
        };
        if package.kind != Kind::Helm {
            let contract = package.contract(None);
            let contracts = Vec::from_iter(contract.as_deref());
            return Self {
                defaults_refusal: None,
                required: required::values(package, &contracts),
                contents: Contents::NotAChart(images::of_version(package, &cluster, budget).images),
            };
        }
        let loaded = LoadedChart::new(package, HelmVersion::Four);
        match loaded.simulator(&cluster) {
            Ok(chart) => Self::of_chart(&chart, budget),
            Err(reason) => Self {
                defaults_refusal: None,
                required: json!({}),
                contents: match reason.is_limit() {
                    true => Contents::OverLimit(reason.to_string()),
                    false => Contents::Refused(reason.to_string()),
                },
            },
        }
    }

    fn of_chart(chart: &Simulator<'_>, budget: &Budget) -> Self {
        let (mut required, variant) = (json!({}), Variant::default());
        let mut outcome = chart.install(&required, variant, None, budget);
        let mut defaults_refusal = outcome.as_ref().err().map(Refusal::to_string);
        // Helm 3 keeps the nulls in the defaults, so a schema may refuse them only there.
        let has_schemas = !chart.chart.schemas().is_empty();
        let three = has_schemas.then(|| Chart::read(&chart.package.files, HelmVersion::Three));
        if let Some(Ok(three)) = &three {
            defaults_refusal = defaults_refusal.or_else(|| {
                let first = three.violations(&required).into_iter().next()?;
                Some(format!("in Helm 3 only, {}", first.message))
            });
            if defaults_refusal.is_some() {
                required = required::values(chart.package, &[three, chart.chart]);
            }
        }
        if defaults_refusal.is_some() && !outcome.as_ref().is_err_and(Refusal::is_limit) {
            let completed = complete(chart, required, variant, None, budget);
            (required, outcome) = (completed.values, completed.outcome);
        }
        let contents = match outcome {
            Ok(installation) => {
                Contents::Rendered(Rendered::of(chart, &required, &installation, budget))
            }
            Err(refusal) if refusal.is_limit() => Contents::OverLimit(refusal.to_string()),
            Err(refusal) => Contents::Refused(refusal.to_string()),
        };
        Self {
            defaults_refusal,
            required,
            contents,
        }
    }
}

impl Rendered {
    fn of(
        chart: &Simulator<'_>,
        values: &Value,
        installation: &Installation,
        budget: &Budget,
    ) -> Self {
        let summaries = |installation: &Installation| {
            Vec::from_iter((installation.objects()).map(|object| object.summary(chart.namespace())))
        };
        let mut objects = summaries(installation);
        let variant = Variant {
            has_other_placeholders: true,
            ..Variant::default()
        };
        if installation.has_placeholders
            && let Ok(other) = chart.install(values, variant, Some(installation), budget)
        {
            mark_random_names(&mut objects, &summaries(&other));
        }
        objects.sort_by_cached_key(ObjectSummary::order);
        Self {
            objects,
            namespace: chart.namespace().to_owned(),
            images: images::of_installation(installation).images,
            grants: permissions::grants(installation, chart.namespace()),
            kubernetes: KubeSupport::of(chart, values, installation, budget),
        }
    }
}

/// Cuts each name where it differs from that in `others`, which had other placeholders.
fn mark_random_names(objects: &mut [ObjectSummary], others: &[ObjectSummary]) {
    for (object, other) in objects.iter_mut().zip(others) {
        if object.template == other.template && object.name != other.name {
            let pairs = object.name.chars().zip(other.name.chars());
            let common = pairs.map_while(|(own, other)| (own == other).then_some(own));
            (object.name, object.has_random_name) = (common.collect(), true);
        }
    }
}
