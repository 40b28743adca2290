//! A template's properties as a model.

use super::{schema::TemplateSchema, template_path};
use crate::{
    domain::{Files, Finding, Name},
    model::{Built, Model, PARAMETERS, Place, Sources, Written},
    package::Subject,
    syntax::schema::Draft,
};

fn load(name: &Name, files: &Files) -> Option<(TemplateSchema, Built)> {
    let schema = TemplateSchema::of(&template_path(name, files), files)?;
    let file = Written {
        path: &schema.path,
        document: &schema.document,
        root: "",
    };
    let sources = Sources {
        schema: Some((&schema.json, Draft::Draft4, file)),
        defaults: None,
    };
    let built = sources.build();
    Some((schema, built))
}

pub(super) fn model(name: &Name, files: &Files) -> Model {
    let mut model = Model {
        id: PARAMETERS.to_owned(),
        name: "Properties".to_owned(),
        ..Model::default()
    };
    if let Some((schema, built)) = load(name, files) {
        model.description = built.description;
        model.parameters = built.parameters;
        model.truncated = built.is_truncated;
        model.source = Some(Place {
            path: schema.path,
            line: 1,
        });
    }
    model
}

pub(super) fn review(subject: Subject<'_>) -> Vec<Finding> {
    load(subject.name, subject.files)
        .map(|(_, built)| built.review(|_| false, "add a `description` to each"))
        .unwrap_or_default()
}
