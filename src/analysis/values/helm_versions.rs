//! A chart as Helm 3 and Helm 4 load it. They treat nulls in the defaults differently, so values
//! can suit one and not the other.

use charthouse_syntax::schema::{Contract, Violation};
use serde_json::Value;

use crate::{
    analysis::install::LoadedChart,
    package::{HelmVersion, ResolvedPackage},
};

pub(super) struct BothHelms<'a> {
    pub(super) three: LoadedChart<'a>,
    pub(super) four: LoadedChart<'a>,
}

impl<'a> BothHelms<'a> {
    pub(super) fn load(package: &'a ResolvedPackage) -> Self {
        Self {
            three: LoadedChart::new(package, HelmVersion::Three),
            four: LoadedChart::new(package, HelmVersion::Four),
        }
    }

    /// Returns what either version of Helm refuses, and that version if only one refuses anything.
    /// `contract` is the chart as Helm 3 reads it.
    pub(super) fn violations(
        &self,
        contract: &dyn Contract,
        values: &Value,
    ) -> (Vec<Violation>, Option<HelmVersion>) {
        let three = contract.violations(values);
        let Ok(four) = self.four.chart.as_ref().map(|four| four.violations(values)) else {
            return (three, None);
        };
        let has = |violations: &[Violation], wanted: &Violation| {
            violations
                .iter()
                .any(|violation| violation.pointer == wanted.pointer)
        };
        let labelled = |violation: &Violation, helm| Violation {
            message: format!("{}{}", only_in(helm), violation.message),
            ..violation.clone()
        };
        let mut all: Vec<_> = (four.iter())
            .map(|violation| match has(&three, violation) {
                true => violation.clone(),
                false => labelled(violation, HelmVersion::Four),
            })
            .collect();
        let only_three = three.iter().filter(|violation| !has(&four, violation));
        all.extend(only_three.map(|violation| labelled(violation, HelmVersion::Three)));
        let only = match (three.is_empty(), four.is_empty()) {
            (false, true) => Some(HelmVersion::Three),
            (true, false) => Some(HelmVersion::Four),
            _ => None,
        };
        (all, only)
    }
}

/// Returns the start of a message about something that the other version of Helm accepts.
pub(super) fn only_in(helm: HelmVersion) -> &'static str {
    match helm {
        HelmVersion::Three => "in Helm 3 only, ",
        HelmVersion::Four => "in Helm 4 only, ",
    }
}
