//! Finds the changes of values that lead a chart's templates into other branches.

use std::collections::HashSet;

use charthouse_gotemplate::Access;
use serde_json::Value;

use super::samples::{SAMPLE_WORD, is_switch, kubernetes_sample};
use crate::{
    analysis::install::{Installation, Simulator, ValuePath},
    package::model::is_blank,
};

/// Users often set these, and charts then take other branches or choose other names.
pub(super) const NAMING_KEYS: [&str; 4] = [
    "nameOverride",
    "fullnameOverride",
    "existingSecret",
    "existingClaim",
];

/// The kinds of switch, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SwitchKind {
    On,
    Choice,
    /// Labels, annotations, resources and the like, which are empty by default.
    Details,
    Off,
}

pub(super) struct Switch {
    pub(super) kind: SwitchKind,
    pub(super) changes: Vec<(ValuePath, Value)>,
}

/// Remembers which values have been offered, so that each is switched in only one scenario: the
/// first in which a template reads it.
pub(super) struct SwitchFinder<'a> {
    chart: &'a Simulator<'a>,
    seen: HashSet<ValuePath>,
    /// Templates that copy or print a map don't ask for these by name.
    switches_in_defaults: Vec<ValuePath>,
}

impl<'a> SwitchFinder<'a> {
    pub(super) fn new(chart: &'a Simulator<'a>) -> Self {
        let leaves = ValuePath::leaves(&chart.defaults).into_iter();
        let switches = leaves.filter(|(path, value)| **value == false && is_switch(path.key()));
        Self {
            chart,
            seen: HashSet::new(),
            switches_in_defaults: switches.map(|(path, _)| path).collect(),
        }
    }

    /// Returns the new switches among what the templates read to make `installation` of `values`.
    pub(super) fn find(&mut self, values: &Value, installation: &Installation) -> Vec<Switch> {
        let (chart, reads) = (self.chart, &installation.reads);
        let listed =
            (self.switches_in_defaults.iter()).filter(|path| reads.access(path) == Access::Listed);
        let paths = Vec::from_iter(
            reads
                .named()
                .into_iter()
                .map(ValuePath)
                .chain(listed.cloned()),
        );
        let (mut switches, mut details) = (Vec::new(), Vec::new());
        for path in paths {
            if !self.seen.insert(path.clone()) || !chart.is_own(&path) || path.get(values).is_some()
            {
                continue;
            }
            let (current, key) = (chart.value_at(&path, values), path.key());
            let mut add = |kind, value: Value| {
                let changes = vec![(path.clone(), value)];
                switches.push(Switch { kind, changes });
            };
            match current {
                Value::Bool(false) => add(SwitchKind::On, true.into()),
                Value::Null if is_switch(key) => add(SwitchKind::On, true.into()),
                Value::Bool(true) if is_switch(key) => add(SwitchKind::Off, false.into()),
                Value::String(_) if is_blank(current) && NAMING_KEYS.contains(&key) => {
                    add(SwitchKind::Choice, SAMPLE_WORD.into())
                }
                // Without a default, the other naming keys may be maps.
                Value::Null if NAMING_KEYS.contains(&key) && key.ends_with("Override") => {
                    add(SwitchKind::Choice, SAMPLE_WORD.into())
                }
                Value::String(text) => (chart.hints.choices(&path).filter(|choice| choice != text))
                    .for_each(|choice| add(SwitchKind::Choice, choice.into())),
                _ => {}
            }
            details.extend(kubernetes_sample(key, current).map(|sample| (path, sample)));
        }
        switches.extend((!details.is_empty()).then_some(Switch {
            kind: SwitchKind::Details,
            changes: details,
        }));
        switches
    }
}
