//! The types that make up a model. They are also the JSON that the API returns for it.

use charthouse_core::{Finding, Rule};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// The id of the model that describes a chart's values or a DM template's properties.
pub(crate) const PARAMETERS_MODEL_ID: &str = "parameters";

/// A named set of parameters: a package's own parameters, a version of a CRD, or a KCL schema.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Model {
    /// The model's id, which is unique within a version and stable across versions. It is
    /// `parameters` for the package's own parameters, `<Kind>.<version>.<group>` for a CRD, and
    /// `<package>.<Schema>` or `<Schema>` in KCL.
    pub(crate) id: String,
    /// The display name, such as `Server`.
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) description: String,
    /// The ids of the models that this model inherits from or mixes in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) extends: Vec<String>,
    /// The aliased type, if this model is a type alias.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) aliased: Option<String>,
    /// The models that the aliased type refers to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<Link>,
    /// The source text of the conditions that apply to the model as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) checks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deprecated: Option<String>,
    pub(crate) source: Option<SourceLocation>,
    /// The parameters in depth-first order: each parameter is followed by its children.
    pub(crate) parameters: Vec<Parameter>,
    /// Whether some parameters are omitted because the model exceeds a limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) truncated: bool,
}

/// What a model describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// A chart's values, or a DM template's properties.
    #[default]
    Parameters,
    /// One version of a custom resource.
    Crd,
    /// A KCL schema.
    Schema,
    /// A KCL type alias.
    Alias,
}

/// A value that a user can set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parameter {
    /// The path from the root of the model, such as `ingress.hosts[].name`. `*` matches any key.
    pub(crate) path: String,
    /// The last segment of the path.
    pub(crate) name: String,
    /// The nesting depth, which is 0 for a top-level parameter.
    pub(crate) depth: usize,
    /// The type in the package's own language, such as `string | null` or `[Port]`.
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// The default value. It is absent if there is no default, or if the default is an expression.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "deserialize_present"
    )]
    pub(crate) default: Option<Value>,
    /// The source text of the default, if the default is an expression.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) default_expression: Option<String>,
    pub(crate) required: bool,
    /// The constraints on the value, keyed by JSON Schema keyword, such as `enum` or `minimum`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub(crate) constraints: Map<String, Value>,
    pub(crate) description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<Value>,
    /// The reason for the deprecation, which may be empty. It is absent unless the parameter is
    /// deprecated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deprecated: Option<String>,
    /// The alternatives, if the parameter is a union of objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) alternatives: Vec<Alternative>,
    /// The label of the parent's alternative that this parameter belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alternative: Option<String>,
    /// The models that the parameter's type refers to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<Link>,
    /// The path of an earlier parameter with the same structure. It is set instead of listing the
    /// children again, for example when the type is recursive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) same_as: Option<String>,
    /// The id of the model that the parameter is inherited from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inherited_from: Option<String>,
    pub(crate) source: Option<SourceLocation>,
}

/// Deserializes `null` as `Some(Null)`, because a null default differs from having no default.
fn deserialize_present<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// One alternative of a union.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Alternative {
    /// A short label, such as `kind: ingress` if a discriminator identifies the alternative.
    pub(crate) label: String,
    pub(crate) description: String,
}

/// A reference from a type to another model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Link {
    /// The name as it is written in the type.
    pub(crate) text: String,
    pub(crate) model: String,
    /// The dependency that defines the model. It is absent if this version defines the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dependency: Option<String>,
}

/// A line in one of the version's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Place)]
pub(crate) struct SourceLocation {
    pub(crate) path: String,
    pub(crate) line: u32,
}

impl SourceLocation {
    pub(crate) fn finding(&self, rule: Rule, message: String, help: impl Into<String>) -> Finding {
        Finding {
            line: Some(self.line),
            ..Finding::new(rule, &self.path, message, help)
        }
    }
}
