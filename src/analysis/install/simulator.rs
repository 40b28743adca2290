//! Renders a chart as `helm install` would on a cluster, without needing one.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use charthouse_gotemplate::{Arena, Capabilities, KubeVersion};
use charthouse_kube::Release;
use charthouse_syntax::{
    document,
    schema::{Contract, path_keys},
};
use serde_json::Value;

use super::{
    budget::Budget,
    cluster::{Cluster, KubeVersions},
    hints::Hints,
    installation::{
        DocumentCounter, DocumentReader, Installation, Outcome, Refusal, RenderedDocument,
    },
    object::Object,
    problems::{ProblemKey, Problems},
    value_path::ValuePath,
};
use crate::{
    analysis::render::{
        ChartError, ChartErrorKind, ChartSettings, Place, PreparedChart, Randomness,
        RenderSettings, UnparsedDocument, allows_kube_version,
    },
    package::{
        Chart, ChartInstance, HelmVersion, LIBRARY_HAS_NO_OUTPUT, MergeError, MergedValues,
        ResolvedPackage, Surface, model::Parameter,
    },
};

/// Why a chart can't be rendered with any values.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unsimulated {
    #[error("{LIBRARY_HAS_NO_OUTPUT}")]
    Library,
    #[error(transparent)]
    Unloadable(#[from] MergeError),
    #[error("its `kubeVersion` is `{0}`, which allows no version of Kubernetes that is checked")]
    NoKubeVersion(String),
    #[error("its `kubeVersion` is `{0}`, which doesn't allow your Kubernetes {1}")]
    OtherKubeVersion(String, String),
    #[error("its schema is over a limit")]
    SchemaOverLimit,
}

impl Unsimulated {
    /// Returns whether the reason is one of Charthouse's limits, which Helm doesn't have.
    pub(crate) fn is_limit(&self) -> bool {
        !matches!(
            self,
            Self::Library
                | Self::NoKubeVersion(_)
                | Self::OtherKubeVersion(..)
                | Self::Unloadable(MergeError::InvalidValues(_))
        )
    }
}

type CrdDocuments = Result<Vec<Arc<RenderedDocument>>, ChartError>;

/// Owns what a [`Simulator`] borrows.
pub(crate) struct LoadedChart<'a> {
    package: &'a ResolvedPackage,
    pub(crate) chart: Result<Chart, MergeError>,
    arena: Arena,
}

pub(crate) struct Simulator<'a> {
    pub(crate) package: &'a ResolvedPackage,
    pub(crate) chart: &'a Chart,
    /// The defaults of the chart and of all its subcharts.
    pub(crate) defaults: Value,
    pub(crate) hints: Hints,
    /// The releases that the chart and the caller allow, oldest first.
    pub(crate) releases: Vec<Release>,
    versions: Vec<KubeVersion>,
    /// The index of the release to render for, unless a variant names another.
    usual: usize,
    settings: RenderSettings,
    prepared: PreparedChart<'a>,
    /// The documents in the `crds/` of each chart, by the chart's folder.
    crds: HashMap<&'a str, OnceLock<CrdDocuments>>,
    parameters: OnceLock<HashMap<ValuePath, Parameter>>,
    surface: OnceLock<Surface>,
    merge_steps: usize,
}

/// How one rendering differs from a first installation on the usual cluster.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variant<'a> {
    pub(crate) release: Option<Release>,
    /// The APIs that the cluster has in addition.
    pub(crate) apis: Option<&'a BTreeSet<String>>,
    pub(crate) is_upgrade: bool,
    pub(crate) has_other_placeholders: bool,
    pub(crate) has_other_version: bool,
    pub(crate) records_reads: bool,
}

impl Variant<'_> {
    pub(crate) fn with_reads(self) -> Self {
        Self {
            records_reads: true,
            ..self
        }
    }
}

impl<'a> LoadedChart<'a> {
    pub(crate) fn new(package: &'a ResolvedPackage, helm: HelmVersion) -> Self {
        Self {
            package,
            chart: Chart::read(&package.files, helm),
            arena: Arena::new(),
        }
    }

    pub(crate) fn simulator(&self, cluster: &Cluster) -> Result<Simulator<'_>, Unsimulated> {
        if self.package.is_library() {
            return Err(Unsimulated::Library);
        }
        let chart = self.chart.as_ref().map_err(MergeError::clone)?;
        if chart.schema_error().is_some() {
            return Err(Unsimulated::SchemaOverLimit);
        }
        let allowed = cluster
            .versions
            .select(|version| allows_kube_version(chart, version));
        let (releases, versions): (Vec<_>, Vec<_>) = allowed.into_iter().unzip();
        if releases.is_empty() {
            let range = chart.metadata.kube_version.clone();
            return Err(match &cluster.versions {
                KubeVersions::Only(own) if !allows_kube_version(chart, own) => {
                    Unsimulated::OtherKubeVersion(range, own.normalized())
                }
                _ => Unsimulated::NoKubeVersion(range),
            });
        }
        // The release that `helm template` assumes is preferred, so that it shows the same output.
        let of_helm = KubeVersion::default().minor();
        let usual = (versions.iter()).rposition(|version| version.minor() <= of_helm);
        let (mut crds, top) = (HashMap::new(), ChartInstance::with_all_subcharts(chart));
        let mut pending = vec![&top];
        while let Some(instance) = pending.pop() {
            crds.insert(&*instance.chart.folder, OnceLock::new());
            pending.extend(instance.subcharts.iter().map(|(_, subchart)| subchart));
        }
        let defaults = chart.all_defaults();
        Ok(Simulator {
            package: self.package,
            chart,
            merge_steps: 5000 + 60 * document::count_values(&defaults) + 100 * chart.files.len(),
            defaults,
            hints: Hints::of(&chart.files),
            releases,
            versions,
            usual: usual.unwrap_or(0),
            settings: cluster.settings.clone(),
            prepared: PreparedChart::new(&self.arena, chart),
            crds,
            parameters: OnceLock::new(),
            surface: OnceLock::new(),
        })
    }
}

impl Simulator<'_> {
    pub(crate) fn usual_release(&self) -> Release {
        self.releases[self.usual]
    }

    /// Returns the namespace of the release.
    pub(crate) fn namespace(&self) -> &str {
        &self.settings.chart.namespace
    }

    /// Renders `values`. Documents that are the same as in `similar` are not parsed again.
    pub(crate) fn install(
        &self,
        values: &Value,
        variant: Variant<'_>,
        similar: Option<&Installation>,
        budget: &Budget,
    ) -> Outcome {
        if !budget.allows_more() {
            return Err(Refusal::OverBudget);
        }
        budget.charge(self.merge_steps + 100 * document::count_values(values));
        let merged = self.chart.merge(values);
        let violations = merged.violations_of(values);
        if !violations.is_empty() {
            return Err(Refusal::Schema(violations));
        }
        let crds = self
            .crd_documents(&merged)
            .map_err(|error| Refusal::Template(error, Box::default()))?;
        let settings = self.settings_for(variant, &crds);
        let mut reader = DocumentReader::new(similar, &settings.namespace);
        let (name, records_reads) = (&self.settings.release, variant.records_reads);
        let (result, trace) =
            (self.prepared).render(&merged, name, &settings, records_reads, |document| {
                reader.read(&document, false)
            });
        budget.charge(trace.steps + reader.steps());
        match result {
            Ok(()) => Ok(Installation {
                documents: [crds, reader.documents].concat(),
                reads: trace.reads,
                has_placeholders: trace.has_placeholders,
            }),
            Err(error) => Err(Refusal::Template(error, trace.into())),
        }
    }

    fn crd_documents(&self, merged: &MergedValues<'_>) -> CrdDocuments {
        let (mut documents, mut seen) = (Vec::new(), BTreeSet::new());
        for chart in merged.charts().filter(|chart| seen.insert(&chart.folder)) {
            let read = || {
                let mut reader = DocumentReader::new(None, &self.settings.chart.namespace);
                PreparedChart::read_crds(chart, |document| reader.read(&document, true))?;
                Ok(reader.documents)
            };
            documents.extend(match self.crds.get(&*chart.folder) {
                Some(known) => known.get_or_init(read).clone()?,
                None => read()?,
            });
        }
        Ok(documents)
    }

    fn settings_for(&self, variant: Variant<'_>, crds: &[Arc<RenderedDocument>]) -> ChartSettings {
        let index = self
            .releases
            .iter()
            .position(|release| Some(*release) == variant.release);
        let index = index.unwrap_or(self.usual);
        let given = &self.settings.chart;
        let mut api_versions = self.releases[index].api_versions();
        api_versions.extend(
            given
                .capabilities
                .api_versions
                .iter()
                .chain(variant.apis.into_iter().flatten())
                .cloned(),
        );
        for crd in crds.iter().flat_map(|document| &document.objects) {
            api_versions.extend(crd.definitions().api_versions());
        }
        ChartSettings {
            capabilities: Capabilities {
                kube_version: self.versions[index].clone(),
                api_versions,
                is_complete: true,
            },
            is_upgrade: variant.is_upgrade,
            revision: 1 + i64::from(variant.is_upgrade),
            has_other_version: variant.has_other_version,
            randomness: Randomness::Placeholders(variant.has_other_placeholders.into()),
            ..given.clone()
        }
    }

    /// Renders again, and passes each document to `visit`.
    pub(super) fn trace(
        &self,
        values: &Value,
        variant: Variant<'_>,
        has_source_map: bool,
        budget: &Budget,
        mut visit: impl FnMut(UnparsedDocument<'_>) -> Result<(), ChartError>,
    ) -> Result<(), ChartError> {
        let merged = self.chart.merge(values);
        let mut settings = self.settings_for(variant, &self.crd_documents(&merged)?);
        settings.source_map = has_source_map;
        (merged.charts()).try_for_each(|chart| PreparedChart::read_crds(chart, &mut visit))?;
        let (result, trace) =
            (self.prepared).render(&merged, &self.settings.release, &settings, false, visit);
        budget.charge(self.merge_steps + trace.steps);
        result
    }

    /// Returns `error`, which these values gave, at the template line that caused it.
    pub(crate) fn locate_error(
        &self,
        error: &ChartError,
        values: &Value,
        variant: Variant<'_>,
        budget: &Budget,
    ) -> ChartError {
        let mut count = 0;
        let parse = |document: UnparsedDocument<'_>| document.parse(&mut count).map(drop);
        // Only an error in the output needs a source map.
        let located = (error.kind == ChartErrorKind::Output && budget.allows_more())
            .then(|| self.trace(values, variant, true, budget, parse).err());
        (located
            .flatten()
            .filter(|located| located.kind == error.kind))
        .unwrap_or_else(|| error.clone())
    }

    /// Returns where each of `fields` of `installation` was written, followed by the calls that
    /// led there. A field is an object and a pointer. One that can't be located has no places.
    pub(crate) fn locate(
        &self,
        (values, variant): (&Value, Variant<'_>),
        installation: &Installation,
        fields: &[(&Arc<Object>, &str)],
        budget: &Budget,
    ) -> Vec<Vec<Place>> {
        let mut wanted = HashMap::<_, Vec<usize>>::new();
        let documents: HashMap<_, _> = (installation.documents.iter())
            .flat_map(|document| {
                document
                    .objects
                    .iter()
                    .map(|object| (Arc::as_ptr(object), &document.key))
            })
            .collect();
        for (index, (object, _)) in fields.iter().enumerate() {
            wanted
                .entry(documents.get(&Arc::as_ptr(object)).copied())
                .or_default()
                .push(index);
        }
        let (mut places, mut counter) =
            (vec![Vec::new(); fields.len()], DocumentCounter::default());
        let visit = |document: UnparsedDocument<'_>| {
            if let Some(indexes) = wanted.get(&Some(&counter.key_of(&document))) {
                let content = document.parse(&mut 0)?.content;
                for &index in indexes {
                    let (object, pointer) = fields[index];
                    places[index] = document
                        .origin(Some(content.position(&format!("{}{pointer}", object.item))));
                }
            }
            Ok(())
        };
        if !fields.is_empty() && budget.allows_more() {
            // A source map takes more memory, so this may reach a limit that rendering did not.
            drop(self.trace(values, variant, true, budget, visit));
        }
        places
    }

    /// Returns what the oldest or the newest release would refuse in `installation`. It was
    /// rendered for one release, so [`Self::refusals_by_release`] has to confirm each problem.
    pub(crate) fn problems(&self, installation: &Installation) -> Problems {
        Problems::in_any(&Vec::from_iter(installation.objects()), &self.releases)
    }

    /// Renders `values` for every release, and returns the releases that have each problem.
    pub(crate) fn refusals_by_release(
        &self,
        (values, variant): (&Value, Variant<'_>),
        similar: &Installation,
        budget: &Budget,
    ) -> HashMap<ProblemKey, Vec<Release>> {
        let mut refusing = HashMap::<_, Vec<_>>::new();
        for &release in &self.releases {
            let variant = Variant {
                release: Some(release),
                records_reads: false,
                ..variant
            };
            let rendered = self.install(values, variant, Some(similar), budget);
            let installation = match &rendered {
                Ok(installation) => installation,
                Err(Refusal::OverBudget) => similar,
                Err(_) => continue,
            };
            for key in Problems::of(&Vec::from_iter(installation.objects()), release).keys() {
                refusing.entry(key).or_default().push(release);
            }
        }
        refusing
    }

    /// Returns the value that templates get at `path`, or null if there is none.
    pub(crate) fn value_at<'v>(&'v self, path: &ValuePath, values: &'v Value) -> &'v Value {
        (path.get(values).or_else(|| path.get(&self.defaults))).unwrap_or(&Value::Null)
    }

    /// Returns `values` with the parts around `path` switched on.
    pub(crate) fn with_parts_on(&self, path: &ValuePath, values: &Value) -> Value {
        let switches =
            (1..path.len()).map(|length| path.prefix(length).join(&["enabled".to_owned()]));
        let off =
            switches.filter(|switch| switch != path && *self.value_at(switch, values) == false);
        off.fold(values.clone(), |values, switch| {
            switch.with(&values, true.into())
        })
    }

    /// Returns whether `path` is one of the chart's own values, or one of a subchart's that the
    /// chart itself sets or has as a condition.
    pub(crate) fn is_own(&self, path: &ValuePath) -> bool {
        let [first, rest @ ..] = &path[..] else {
            return true;
        };
        let Some(dependency) = self.chart.subchart_at(first) else {
            return true;
        };
        let own = self.chart.defaults.get(first);
        own.is_some_and(|own| ValuePath(rest.to_vec()).get(own).is_some())
            || (dependency.condition.split(','))
                .any(|condition| condition.trim().split('.').eq(path.iter()))
    }

    /// Returns what the schema and the comments say about the parameter at `path`.
    pub(crate) fn parameter(&self, path: &ValuePath) -> Option<&Parameter> {
        self.parameters().get(path)
    }

    /// Works like [`Self::parameter`], but builds no model for a chart that has no schema.
    pub(crate) fn parameter_in_schema(&self, path: &ValuePath) -> Option<&Parameter> {
        (!self.chart.schemas().is_empty()).then(|| self.parameter(path))?
    }

    /// Returns what the templates name, in the branches that are not rendered too.
    pub(crate) fn surface(&self) -> &Surface {
        self.surface.get_or_init(|| self.package.surface())
    }

    fn parameters(&self) -> &HashMap<ValuePath, Parameter> {
        self.parameters.get_or_init(|| {
            let model = self.package.parameters();
            let parameters = model.into_iter().flat_map(|model| model.parameters);
            parameters
                .map(|parameter| (ValuePath(path_keys(&parameter.path)), parameter))
                .collect()
        })
    }
}
