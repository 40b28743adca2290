//! Builds the model of a template's properties.

use charthouse_core::{Files, Finding, Name};
use charthouse_syntax::schema::Draft;

use super::{schema::TemplateSchema, source::template_path};
use crate::package::{
    ResolvedPackage,
    model::{
        Model, PARAMETERS_MODEL_ID, ParameterList, ParameterSources, SourceFile, SourceLocation,
    },
};

fn load(name: &Name, files: &Files) -> Option<(TemplateSchema, ParameterList)> {
    let schema = TemplateSchema::of(&template_path(name, files), files)?;
    let file = SourceFile {
        path: &schema.path,
        document: &schema.document,
        root: "",
    };
    let sources = ParameterSources {
        schema: Some((&schema.json, Draft::Draft4, file)),
        defaults: None,
    };
    let list = sources.build();
    Some((schema, list))
}

pub(super) fn model(name: &Name, files: &Files) -> Model {
    let mut model = Model {
        id: PARAMETERS_MODEL_ID.to_owned(),
        name: "Properties".to_owned(),
        ..Model::default()
    };
    if let Some((schema, list)) = load(name, files) {
        model.description = list.description;
        model.parameters = list.parameters;
        model.truncated = list.is_truncated;
        model.source = Some(SourceLocation {
            path: schema.path,
            line: 1,
        });
    }
    model
}

pub(super) fn review(package: &ResolvedPackage) -> Vec<Finding> {
    load(&package.id.name, &package.files)
        .map(|(_, list)| list.review(|_| false, "add a `description` to each property"))
        .unwrap_or_default()
}
