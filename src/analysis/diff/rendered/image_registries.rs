//! Finds the images that a user takes from their own registry, and that a new version puts behind
//! its default one. That happens when a chart splits `image.registry` off `image.repository`.

use std::collections::BTreeSet;

use crate::analysis::{
    diff::{Change, ChangeRule, Impact},
    effects::Baseline,
    install::ValuePath,
};

pub(super) fn doubled_registries(old: Baseline<'_>, new: Baseline<'_>) -> Vec<Change> {
    let [before, after] = [old, new].map(|side| {
        let objects = side.installation.objects();
        BTreeSet::from_iter(objects.flat_map(|object| charthouse_kube::images(&object.value)))
    });
    let leaves = ValuePath::leaves(new.values);
    let changes = leaves.iter().filter_map(|(path, value)| {
        let name = value.as_str()?;
        let host = name.split_once('/')?.0;
        let is_used = |images: &BTreeSet<&str>| images.iter().any(|image| image.starts_with(name));
        if !host.contains(['.', ':']) || !is_used(&before) || is_used(&after) {
            return None;
        }
        let prefix = after.iter().find_map(|image| image.split_once(name))?.0;
        let description =
            format!("names a registry, and the new version puts `{prefix}` before it");
        let registry = path.parent().join(&["registry".to_owned()]);
        let help = match registry.get(&new.chart.defaults) {
            Some(_) => format!("move the registry's host to `{registry}`"),
            None => "move the registry's host to the chart's value for that".to_owned(),
        };
        let change = Change::new(
            ChangeRule::TypeChanged,
            &path.to_string(),
            Impact::Breaking,
            description,
        );
        Some(Change {
            help: Some(help),
            ..change.in_parameters()
        })
    });
    changes.collect()
}
