//! Creates findings that point at single lines of a `type.yaml`.

use std::collections::BTreeMap;

use charthouse_core::{Finding, Name, Position, Rule, Version, VersionId};
use charthouse_syntax::{document, read_yaml, yaml::Dialect};

use super::Timeline;
use crate::registry::history::{Objects, TYPES_FOLDER, settings::TYPE_CONFIG_FILE};

/// The position at which each version is listed in one section of a `type.yaml`.
pub(crate) struct TypeConfigSection {
    path: String,
    positions: BTreeMap<Version, Position>,
}

impl TypeConfigSection {
    /// Returns a finding on the line that lists `id`, or on the whole file if that line can't be
    /// found.
    pub(crate) fn finding(
        &self,
        rule: Rule,
        id: &VersionId,
        message: String,
        help: &str,
    ) -> Finding {
        Finding::new(rule, &self.path, message, help)
            .at(self.positions.get(&id.version).copied())
            .for_version(id)
    }
}

impl Timeline {
    pub(crate) fn type_config_section(
        &self,
        objects: &Objects,
        name: &Name,
        key: &str,
    ) -> TypeConfigSection {
        let path = format!("{TYPES_FOLDER}/{name}/{TYPE_CONFIG_FILE}");
        let positions = || {
            let blob = objects.blob(self.types.get(name)?.config_file?.id).ok()?;
            let file = read_yaml(blob.bytes(), Dialect::Core).ok()?;
            let position =
                |number| file.position(&document::child_pointer(&format!("/{key}"), number));
            let numbers = file.value[key].as_object()?.keys();
            Some(
                (numbers.filter_map(|number| Some((number.parse().ok()?, position(number)))))
                    .collect(),
            )
        };
        TypeConfigSection {
            positions: positions().unwrap_or_default(),
            path,
        }
    }

    /// Reports the lines that name a version that the type never had. Otherwise a typo in a number
    /// would silently leave the bad version in service.
    pub(crate) fn unknown_versions(&self, objects: &Objects, name: &Name) -> Vec<Finding> {
        let Some(history) = self.types.get(name) else {
            return Vec::new();
        };
        let config = &history.config;
        let sections: [(_, Vec<_>, _); 3] = [
            ("yanked", config.yanked.keys().collect(), ""),
            (
                "removed",
                config.removed.keys().collect(),
                ", so that number can never be published",
            ),
            ("waivers", config.waivers.keys().collect(), ""),
        ];
        let mut findings = Vec::new();
        for (key, mut versions, effect) in sections {
            versions.retain(|version| !history.versions.contains_key(version));
            if versions.is_empty() {
                continue;
            }
            let section = self.type_config_section(objects, name, key);
            findings.extend(versions.into_iter().map(|version| {
                let message =
                    format!("`{key}` lists {version}, and {name} has no such version{effect}");
                let (id, help) = (
                    VersionId::new(name, version),
                    "correct the number, or delete the line; if a rewrite dropped the version from history, waive this rule for it",
                );
                section.finding(Rule::VersionUnknown, &id, message, help)
            }));
        }
        findings
    }
}
