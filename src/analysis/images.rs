//! Lists the container images that a version pulls.

use std::collections::BTreeMap;

use charthouse_core::Kind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    install::{Budget, Cluster, Installation, LoadedChart, ObjectRole, Unsimulated, Variant},
    scenarios::{Exploration, ScenarioSource, WrittenScenario},
};
use crate::package::{HelmVersion, Image, ResolvedPackage};

/// The container images of a version.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct ImageList {
    /// The images, sorted by name.
    pub(crate) images: Vec<PulledImage>,
    /// Why the list may lack some images. It is empty if no reason is known.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct PulledImage {
    /// The reference, as the package writes it.
    pub(crate) image: String,
    /// The values that switch on the part that pulls it. They are empty if it is pulled anyway.
    pub(crate) values: Value,
    /// Whether only `helm test` pulls it.
    pub(crate) test: bool,
}

/// Why the images for a user's values are not known.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ImagesError {
    #[error("only a chart's images can be listed for given values; use `charthouse render`")]
    NotAChart,
    #[error("the chart can't be rendered: {0}")]
    Unsimulated(#[from] Unsimulated),
    #[error("the chart doesn't render these values: {0}; `charthouse validate` says more")]
    Refused(String),
}

#[derive(Default)]
struct Collector(BTreeMap<String, PulledImage>);

impl Collector {
    fn add(&mut self, installation: &Installation, values: &Value) {
        for object in installation.objects() {
            let mut images = charthouse_kube::images(&object.value);
            if !images.is_empty() {
                add_passed_images(&object.value, &mut images);
            }
            for image in images {
                self.insert(PulledImage {
                    image: image.to_owned(),
                    values: values.clone(),
                    test: object.role == ObjectRole::Test,
                });
            }
        }
    }

    fn insert(&mut self, pulled: PulledImage) {
        let test = pulled.test;
        self.0.entry(pulled.image.clone()).or_insert(pulled).test &= test;
    }

    fn finish(self, notes: Vec<String>) -> ImageList {
        ImageList {
            images: self.0.into_values().collect(),
            notes,
        }
    }
}

/// Adds the images that containers get in their arguments or variables, as an operator does for the
/// pods that it starts.
fn add_passed_images<'a>(value: &'a Value, images: &mut Vec<&'a str>) {
    let Some(keys) = value.as_object() else {
        return value
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|item| add_passed_images(item, images));
    };
    let items = |key: &str| value[key].as_array().into_iter().flatten();
    let texts = items("args")
        .chain(items("env").map(|variable| &variable["value"]))
        .filter_map(Value::as_str);
    let passed = texts.filter_map(|text| text.rsplit('=').next());
    // Without a registry's host and a path, a reference looks like `host:port`.
    let has_host = |text: &&str| {
        text.split_once('/')
            .is_some_and(|(host, _)| host.contains('.'))
    };
    images.extend(
        passed
            .filter(has_host)
            .filter(|text| Image::parse(text).is_some()),
    );
    keys.values()
        .for_each(|inner| add_passed_images(inner, images));
}

/// Returns the images of the defaults and of every optional part.
pub(crate) fn of_version(
    package: &ResolvedPackage,
    cluster: &Cluster,
    budget: &Budget,
) -> ImageList {
    if package.kind != Kind::Helm {
        let named = package
            .format()
            .images(package)
            .into_iter()
            .map(|located| located.image.to_string());
        let images = named.map(|image| {
            (
                image.clone(),
                PulledImage {
                    image,
                    values: json!({}),
                    test: false,
                },
            )
        });
        let note = "only charts are rendered, so this lists the images that the defaults name";
        return Collector(images.collect()).finish(vec![note.to_owned()]);
    }
    let list = || -> Result<ImageList, Unsimulated> {
        let loaded = LoadedChart::new(package, HelmVersion::Four);
        let chart = loaded.simulator(cluster)?;
        let explored = Exploration::new(&chart, &WrittenScenario::examples(package), budget);
        let (mut collector, mut notes, mut made_up) =
            (Collector::default(), Vec::new(), Vec::new());
        // An example may name any image, so it only counts if nothing else renders.
        for (index, (scenario, installation)) in explored.rendered().enumerate() {
            if index == 0 || !matches!(scenario.source, ScenarioSource::Written(_)) {
                let given = scenario
                    .filled
                    .iter()
                    .fold(scenario.values.clone(), |values, path| {
                        path.without(&values)
                    });
                let filled = scenario
                    .filled
                    .iter()
                    .filter_map(|path| path.get(&scenario.values)?.as_str());
                let (filled, mut own) = (Vec::from_iter(filled), Collector::default());
                own.add(installation, &given);
                for (image, pulled) in own.0 {
                    match filled
                        .iter()
                        .any(|text| image.split(['/', ':', '@']).any(|part| part == *text))
                    {
                        true => made_up.push(image),
                        false => collector.insert(pulled),
                    }
                }
            }
        }
        if made_up.iter().any(|image| !collector.0.contains_key(image)) {
            notes.push("the user has to name some of the images".to_owned());
        }
        notes.extend(
            explored
                .rendered()
                .next()
                .is_none()
                .then(|| "no values were found that the chart renders".to_owned()),
        );
        notes.extend(
            (!explored.is_complete)
                .then(|| "a limit on the work left some optional parts untried".to_owned()),
        );
        Ok(collector.finish(notes))
    };
    list().unwrap_or_else(|reason| {
        Collector::default().finish(vec![format!("the chart can't be rendered: {reason}")])
    })
}

/// Returns the images that a chart pulls with `values`.
pub(crate) fn for_values(
    package: &ResolvedPackage,
    values: &Value,
    cluster: &Cluster,
    budget: &Budget,
) -> Result<ImageList, ImagesError> {
    if package.kind != Kind::Helm {
        return Err(ImagesError::NotAChart);
    }
    let loaded = LoadedChart::new(package, HelmVersion::Four);
    let outcome = loaded
        .simulator(cluster)?
        .install(values, Variant::default(), None, budget);
    let installation = outcome.map_err(|refusal| ImagesError::Refused(refusal.to_string()))?;
    Ok(of_installation(&installation))
}

pub(super) fn of_installation(installation: &Installation) -> ImageList {
    let mut collector = Collector::default();
    collector.add(installation, &json!({}));
    collector.finish(Vec::new())
}
