//! Builds a model for each KCL schema and type alias.

use std::collections::BTreeSet;

use charthouse_syntax::kcl::{self, Type};

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};
use crate::package::model::{Link, Model, Parameter, Role, SourceLocation};

/// Returns the models of all public declarations, starting with those in the root package.
pub(super) fn all(module: &Module<'_>) -> Vec<Model> {
    let mut items: Vec<_> = module
        .items
        .iter()
        .filter(|item| item.is_public())
        .collect();
    items.sort_by_key(|item| item.path.contains('/'));
    items.into_iter().map(|item| model(module, item)).collect()
}

fn model(module: &Module<'_>, item: &Item<'_>) -> Model {
    let declaration = &item.declaration;
    let fields = Fields::of(module, item);
    let mut parameters: Vec<_> = fields
        .list
        .iter()
        .map(|field| parameter(module, item, field))
        .collect();
    parameters.extend(fields.index.map(|(owner, index)| Parameter {
        path: "*".to_owned(),
        name: "*".to_owned(),
        type_name: one_line(index.value.text),
        links: links(module, owner, &index.value.parsed),
        inherited_from: inherited_from(item, owner),
        source: location(owner, index.line),
        ..Parameter::default()
    }));
    let parents = declaration.base.iter().chain(&declaration.mixins);
    let checks = module
        .lineage(item)
        .flat_map(|ancestor| &ancestor.declaration.checks);
    Model {
        id: item.id.clone(),
        name: declaration.name.clone(),
        role: if declaration.aliased.is_some() {
            Role::Alias
        } else {
            Role::Schema
        },
        description: fields.description,
        extends: parents
            .filter_map(|name| Some(link(module, item, name)?.model))
            .collect(),
        aliased: declaration
            .aliased
            .as_ref()
            .map(|aliased| one_line(aliased.text)),
        links: (declaration.aliased.as_ref())
            .map_or_else(Vec::new, |aliased| links(module, item, &aliased.parsed)),
        checks: checks.map(|&check| check.to_owned()).collect(),
        examples: Some(fields.docstring.examples)
            .into_iter()
            .filter(|examples| !examples.is_empty())
            .collect(),
        deprecated: declaration.deprecated.clone(),
        source: location(item, declaration.line),
        parameters,
        truncated: item.is_over_limit(),
    }
}

fn parameter(module: &Module<'_>, item: &Item<'_>, field: &Field<'_>) -> Parameter {
    let attribute = field.attribute;
    let default = field.default.and_then(kcl::literal);
    let mut constraints = field.bounds.clone();
    if let Some(values) = field.parsed_type().literals() {
        constraints.insert("enum".to_owned(), values.into());
    }
    if attribute.optional {
        constraints.insert("optional".to_owned(), true.into());
    }
    Parameter {
        path: attribute.name.clone(),
        name: attribute.name.clone(),
        type_name: one_line(field.type_text()),
        default_expression: field
            .default
            .filter(|_| default.is_none())
            .map(str::to_owned),
        default,
        required: field.is_required(),
        constraints,
        description: field.description.clone(),
        deprecated: attribute.deprecated.clone(),
        links: links(module, field.owner, field.parsed_type()),
        inherited_from: inherited_from(item, field.owner),
        source: location(field.owner, attribute.line),
        ..Parameter::default()
    }
}

fn links(module: &Module<'_>, from: &Item<'_>, parsed: &Type) -> Vec<Link> {
    let names = BTreeSet::from_iter(parsed.names());
    names
        .into_iter()
        .filter_map(|name| link(module, from, name))
        .collect()
}

fn link(module: &Module<'_>, from: &Item<'_>, name: &str) -> Option<Link> {
    let (model, dependency) = module.identify(from, name)?;
    (dependency.is_some() || module.get(&model)?.is_public()).then(|| Link {
        text: name.to_owned(),
        model,
        dependency: dependency.map(str::to_owned),
    })
}

fn inherited_from(item: &Item<'_>, owner: &Item<'_>) -> Option<String> {
    (owner.id != item.id && owner.is_public()).then(|| owner.id.clone())
}

fn location(item: &Item<'_>, line: u32) -> Option<SourceLocation> {
    Some(SourceLocation {
        path: item.path.to_owned(),
        line,
    })
}

fn one_line(code: &str) -> String {
    let lines = code.lines().map(|line| line.trim_end_matches('\\').trim());
    lines.collect::<Vec<_>>().join(" ")
}
