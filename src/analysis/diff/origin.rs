//! Tells on which side of a change a version is, which is how the release that brought it is found.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap},
};

use charthouse_syntax::{
    document,
    schema::{Contract, path_keys},
};
use serde_json::Value;

use super::{
    Change, ChangeRule, Impact, analyzed::AnalyzedVersion, is_within, manifest,
    rendered::has_object_change,
};
use crate::{
    analysis::{
        effects::Baseline,
        install::{
            Budget, Cluster, Installation, LoadedChart, Refusal, Simulator, ValuePath, Variant,
        },
    },
    package::{
        HelmVersion, ResolvedPackage,
        model::{Model, Parameter},
    },
};

/// A version, of which only those parts are read that the changes are about.
pub(crate) struct ProbedVersion<'a> {
    package: &'a ResolvedPackage,
    loaded: &'a OnceCell<LoadedChart<'a>>,
    simulator: OnceCell<Option<Simulator<'a>>>,
    analyzed: OnceCell<AnalyzedVersion<'a>>,
    parameters: OnceCell<Option<Model>>,
    models: OnceCell<Vec<Model>>,
    contract: OnceCell<Option<Box<dyn Contract>>>,
    /// The changes that it may be asked about.
    changes: &'a [&'a Change],
    /// What each named model rejects in each witness. Reading a contract parses all CRDs, so they
    /// are read together.
    rejected: OnceCell<HashMap<(&'a str, &'a Value), Vec<String>>>,
}

impl<'a> ProbedVersion<'a> {
    /// `loaded` is an empty cell, which will own what the simulator borrows.
    pub(crate) fn new(
        package: &'a ResolvedPackage,
        loaded: &'a OnceCell<LoadedChart<'a>>,
        changes: &'a [&'a Change],
    ) -> Self {
        Self {
            package,
            loaded,
            simulator: OnceCell::new(),
            analyzed: OnceCell::new(),
            parameters: OnceCell::new(),
            models: OnceCell::new(),
            contract: OnceCell::new(),
            changes,
            rejected: OnceCell::new(),
        }
    }

    /// Returns whether an upgrade from this version to `new` still has `change`, which an upgrade
    /// from an older version has. `None` means that this can't be told.
    pub(crate) fn is_before(
        &self,
        change: &Change,
        new: &ProbedVersion<'_>,
        budget: &Budget,
    ) -> Option<bool> {
        use ChangeRule::*;
        if self.package.kind != new.package.kind {
            return Some(true);
        }
        let witness = change.witness.as_ref();
        match change.rule {
            RenderUndecided => None,
            KindChanged | KubeVersionNarrowed | DependencyMajorBump | HelperRemoved
            | HelperAdded => {
                let changes = manifest::compare(self.analyzed(), new.analyzed());
                let is_same =
                    |other: &Change| (other.rule, &other.path) == (change.rule, &change.path);
                Some(changes.iter().any(is_same))
            }
            ImmutableFieldChanged | RenderRefused | ResourceRefused | ResourceRemoved => {
                self.has_object_change(change, witness?, new, budget)
            }
            DefaultChanged if change.is_about_parameters() => (self
                .has_other_default(&change.path, new))
            .or_else(|| self.is_declared_otherwise(change, new)),
            _ if change.rule == ParameterIgnored || change.replacement.is_some() => witness
                .and_then(|witness| self.responds_to(&change.path, witness, budget))
                .or_else(|| self.is_declared_otherwise(change, new)),
            _ => (witness.filter(|_| change.impact == Impact::Breaking))
                .and_then(|witness| self.accepts(change, witness, new))
                .or_else(|| self.is_declared_otherwise(change, new)),
        }
    }

    fn analyzed(&self) -> &AnalyzedVersion<'a> {
        (self.analyzed).get_or_init(|| AnalyzedVersion::without_named_models(self.package))
    }

    fn simulator(&self) -> Option<&Simulator<'a>> {
        let load = || LoadedChart::new(self.package, HelmVersion::Four);
        let simulate = || (self.loaded.get_or_init(load).simulator(&Cluster::default())).ok();
        self.simulator.get_or_init(simulate).as_ref()
    }

    fn model_of(&self, change: &Change) -> Option<&Model> {
        if change.is_about_parameters() {
            return (self.parameters.get_or_init(|| self.package.parameters())).as_ref();
        }
        let mut models = self.models.get_or_init(|| self.package.models()).iter();
        models.find(|model| Some(&model.id) == change.model.as_ref())
    }

    fn has_object_change(
        &self,
        change: &Change,
        values: &Value,
        new: &ProbedVersion<'_>,
        budget: &Budget,
    ) -> Option<bool> {
        let (old_chart, new_chart) = (self.simulator()?, new.simulator()?);
        let is_refusal = change.rule == ChangeRule::RenderRefused;
        let (old_variant, before) = match install(old_chart, values, budget) {
            Ok(installed) => installed,
            Err(Refusal::OverBudget) => return None,
            Err(_) => return is_refusal.then_some(false),
        };
        let (new_variant, after) = match install(new_chart, values, budget) {
            Ok(installed) => installed,
            Err(Refusal::OverBudget) => return None,
            Err(_) => return is_refusal.then_some(true),
        };
        let old = Baseline {
            chart: old_chart,
            values,
            variant: old_variant,
            installation: &before,
        };
        let new = Baseline {
            chart: new_chart,
            values,
            variant: new_variant,
            installation: &after,
        };
        Some(has_object_change(old, new, change, budget))
    }

    /// Returns whether the values that `witness` has at `path` are accepted and change the output.
    fn responds_to(&self, path: &str, witness: &Value, budget: &Budget) -> Option<bool> {
        let chart = self.simulator()?;
        let (variant, with) = match install(chart, witness, budget) {
            Ok(installed) => installed,
            Err(Refusal::Schema(violations)) => {
                let mut refused = (violations.iter())
                    .map(|violation| document::dotted_path(witness, &violation.pointer));
                return refused.any(|key| is_within(path, &key)).then_some(false);
            }
            Err(_) => return None,
        };
        let keys = ValuePath(path_keys(path));
        // Leaving out a value that is the default would show nothing.
        if keys.get(witness) == keys.get(&chart.defaults) {
            return None;
        }
        let without = chart.install(&keys.without(witness), variant, Some(&with), budget);
        Some(!without.ok()?.has_same_objects(&with))
    }

    /// Returns whether this version's schema accepts what that of `new` rejects in `witness`.
    fn accepts(&self, change: &Change, witness: &Value, new: &ProbedVersion<'_>) -> Option<bool> {
        let rejected = new.rejected_pointers(change, witness)?;
        let rejected_here = self.rejected_pointers(change, witness)?;
        (!rejected.is_empty()).then(|| rejected.iter().any(|at| !rejected_here.contains(at)))
    }

    fn rejected_pointers(&self, change: &Change, witness: &Value) -> Option<Vec<String>> {
        if change.is_about_parameters() {
            let contract = self.contract.get_or_init(|| self.package.contract(None));
            return Some(pointers(contract.as_deref()?, witness));
        }
        let rejected = self
            .rejected
            .get_or_init(|| self.rejected_by_named_models());
        rejected.get(&(change.model.as_deref()?, witness)).cloned()
    }

    fn rejected_by_named_models(&self) -> HashMap<(&'a str, &'a Value), Vec<String>> {
        let mut witnesses = BTreeMap::<&str, Vec<&Value>>::new();
        for change in self
            .changes
            .iter()
            .filter(|change| !change.is_about_parameters())
        {
            if let (Some(model), Some(witness)) = (&change.model, &change.witness) {
                witnesses.entry(model).or_default().push(witness);
            }
        }
        let (package, ids) = (self.package, Vec::from_iter(witnesses.keys().copied()));
        let mut contract_of = (package.format()).contracts(&package.id.name, &package.files, &ids);
        let mut rejected = HashMap::new();
        for (id, witnesses) in witnesses {
            if let Some(contract) = contract_of(id) {
                let entry = |witness| ((id, witness), pointers(&*contract, witness));
                rejected.extend(witnesses.into_iter().map(entry));
            }
        }
        rejected
    }

    /// Returns whether the defaults at `path` differ from those of `new`, if both have a file of
    /// defaults. The maps inside a map are changes of their own, so only their presence counts.
    fn has_other_default(&self, path: &str, new: &ProbedVersion<'_>) -> Option<bool> {
        let keys = ValuePath(path_keys(path));
        let before = keys.get(self.analyzed().surface.defaults.as_ref()?);
        let after = keys.get(new.analyzed().surface.defaults.as_ref()?);
        let (Some(Value::Object(before)), Some(Value::Object(after))) = (before, after) else {
            return Some(before != after);
        };
        let differs = |key: &String| match (before.get(key), after.get(key)) {
            (Some(Value::Object(_)), Some(Value::Object(_))) => false,
            (before, after) => before != after,
        };
        Some(before.keys().chain(after.keys()).any(differs))
    }

    /// Returns whether this version and `new` differ in what they declare about the subject of
    /// `change`.
    fn is_declared_otherwise(&self, change: &Change, new: &ProbedVersion<'_>) -> Option<bool> {
        use ChangeRule::*;
        let models = [self.model_of(change), new.model_of(change)];
        let [before, after] = models.map(|model| {
            let parameters = model.into_iter().flat_map(|model| &model.parameters);
            parameters.filter(|parameter| is_within(&parameter.path, &change.path))
        });
        let (own_before, own_after) = (before.clone().next(), after.clone().next());
        Some(match change.rule {
            ModelAdded | ModelRemoved | CrdVersionRemoved => {
                models[0].is_some() != models[1].is_some()
            }
            // Equal absence says nothing about a parameter that no version documents.
            _ if own_before.is_none() && own_after.is_none() => match change.rule {
                ParameterRemoved | ParameterUnread | ParameterRenamed | ParameterIgnored => false,
                _ => return None,
            },
            ParameterAdded | ParameterRemoved | ParameterUnread | ParameterRenamed
            | ParameterIgnored => own_before.is_some() != own_after.is_some(),
            DefaultChanged => !before.filter_map(default).eq(after.filter_map(default)),
            SchemaUndecided => {
                let checks = models.map(|model| model.map(|model| &model.checks));
                checks[0] != checks[1] || !before.map(constraints).eq(after.map(constraints))
            }
            _ => own_before.map(constraints) != own_after.map(constraints),
        })
    }
}

fn pointers(contract: &dyn Contract, values: &Value) -> Vec<String> {
    let violations = contract.violations(values).into_iter();
    violations.map(|violation| violation.pointer).collect()
}

/// Renders `values`, on a cluster with the chart's optional APIs if it insists on them.
fn install<'a>(
    chart: &'a Simulator<'_>,
    values: &Value,
    budget: &Budget,
) -> Result<(Variant<'a>, Installation), Refusal> {
    let attempt = |apis| {
        let variant = Variant {
            apis,
            ..Variant::default()
        };
        Ok((variant, chart.install(values, variant, None, budget)?))
    };
    attempt(None).or_else(|_: Refusal| attempt(Some(&chart.hints.optional_apis)))
}

fn default(parameter: &Parameter) -> Option<impl PartialEq> {
    let (value, expression) = (&parameter.default, &parameter.default_expression);
    (value.is_some() || expression.is_some())
        .then_some((&parameter.path, value.as_ref().ok_or(expression)))
}

fn constraints(parameter: &Parameter) -> impl PartialEq {
    (
        &parameter.type_name,
        parameter.required,
        &parameter.constraints,
    )
}
