//! Withdraws the verdicts that a missing subchart may have caused.

use super::{Change, ChangeRule, Diff, Impact, is_within};

impl Diff {
    /// Returns the comparison of two charts that lack the subcharts whose values are under `keys`.
    /// Templates use a subchart's defaults and helpers, so they may fail only because it is missing.
    pub(crate) fn with_missing_subcharts(self, keys: &[String]) -> Self {
        if keys.is_empty() {
            return self;
        }
        let changes = self.changes.into_iter().map(|change| {
            use ChangeRule::*;
            let is_for_subchart =
                change.is_about_parameters() && keys.iter().any(|key| is_within(&change.path, key));
            let rule = match change.rule {
                RenderRefused if change.is_fault => RenderUndecided,
                ParameterIgnored | ParameterUnread | RequirementAdded
                    if is_for_subchart && change.impact == Impact::Breaking =>
                {
                    change.rule
                }
                _ => return change,
            };
            Change {
                rule,
                impact: Impact::Unknown,
                message: format!("without the missing dependencies, {}", change.message),
                help: Some("supply them, and compare again".to_owned()),
                witness: None,
                ..change.likely()
            }
        });
        Self::new(changes.collect(), self.scenarios)
    }
}
