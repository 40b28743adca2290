//! Builds what a chart would be if it embedded another version of one of its subcharts.

use std::sync::Arc;

use charthouse_core::{Blob, Files, Finding, Range, Rule, Version, shorten};
use charthouse_syntax::{
    read_yaml,
    yaml::{Dialect, helm_string},
};

use crate::{
    package::{
        self, Requirement, ResolvedPackage,
        embed::{self, EmbedError, Subchart, SubchartError},
    },
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// A chart that would pick up a new version of one of its subcharts.
pub(super) struct UpgradableDependent<'a> {
    pub(super) committed: &'a CommittedVersion,
    pub(super) package: Arc<ResolvedPackage>,
    /// The version of the subchart that it has now.
    pub(super) pinned: Version,
    requirement: Requirement,
}

impl<'a> UpgradableDependent<'a> {
    /// Returns the highest version of each type that embeds an older version of `new`, if its range
    /// includes `new` or its pin has the same major number.
    pub(super) fn all(registry: &LazyRegistry<'a>, new: &CommittedVersion) -> Vec<Self> {
        let to = &new.id.version;
        let dependents = registry.dependents(&[&new.id.name].into()).into_iter();
        let upgradable = dependents.filter_map(|(committed, requirement)| {
            let (wanted, admission) = (
                &requirement.dependency,
                registry.admission_result(committed),
            );
            let pinned = (admission.dependencies.iter())
                .find(|dependency| {
                    dependency.name == wanted.name && dependency.range == wanted.range
                })
                .and_then(|dependency| dependency.pinned.clone())
                .filter(|pin| {
                    pin < to && (wanted.range.matches(to) || pin.major() == to.major())
                })?;
            let package = admission
                .contents
                .clone()
                .filter(|_| requirement.embed_in.is_some())?;
            Some(Self {
                committed,
                package,
                pinned,
                requirement,
            })
        });
        upgradable.collect()
    }

    /// Returns the chart with `subchart` in place of its pinned copy. The finding is about
    /// `subchart`, and has no path.
    pub(super) fn with(&self, subchart: &ResolvedPackage) -> Result<ResolvedPackage, Box<Finding>> {
        let mut upgraded = ResolvedPackage::clone(&self.package);
        let files = Arc::make_mut(&mut upgraded.files);
        embed::remove_embedded(files, &self.requirement, &self.pinned);
        let mut embedded = Arc::new(Subchart::from(subchart.clone()));
        if let Err(EmbedError::Rejected(_, error)) =
            embed::embed(files, &self.requirement, &mut embedded)
        {
            let path = match &error {
                SubchartError::UnsafePath(error) => format!("{}: ", shorten(&error.path, 200)),
                _ => String::new(),
            };
            let cause = error.into_finding();
            let message = format!(
                "{} can't embed this version: {path}{}",
                self.committed.id, cause.message
            );
            return Err(Finding::new(Rule::RenderFailed, "", message, cause.help).into());
        }
        repin(files, &self.requirement, &self.pinned, &subchart.id.version);
        Ok(upgraded)
    }
}

/// Changes the declared version of the subchart to `to`. Helm ignores the alias and the condition
/// of a subchart whose version is outside its declared range.
fn repin(files: &mut Files, requirement: &Requirement, from: &Version, to: &Version) -> Option<()> {
    let manifest = files.get_mut(&requirement.path)?;
    let mut value = read_yaml(manifest.bytes(), Dialect::Helm).ok()?.value;
    let list = package::match_key_case(&value, "/dependencies");
    for declared in value.pointer_mut(&list)?.as_array_mut()? {
        let [name, version] =
            ["/name", "/version"].map(|key| package::match_key_case(declared, key));
        let text = |pointer| declared.pointer(pointer).and_then(helm_string);
        let range = text(&version).and_then(|text| text.parse::<Range>().ok());
        if text(&name).as_ref() == Some(&requirement.dependency.name)
            && range.is_none_or(|range| range.matches(from))
        {
            declared[&version[1..]] = to.to_string().into();
        }
    }
    *manifest = Blob::new(value.to_string());
    Some(())
}
