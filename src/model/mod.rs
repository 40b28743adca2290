//! One description of parameters for every kind. Docs, search and `show` are written against it.

mod build;
mod contract;
mod note;
mod path;
mod review;
mod union;
mod view;

pub(crate) use build::{Built, Sources};
pub(crate) use contract::{Contract, underlay};
pub(crate) use note::{Note, Written, is_blank};
pub(crate) use path::path_below;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
pub(crate) use view::type_of;

/// The id of the model that holds what a chart or a DM template is given.
pub(crate) const PARAMETERS: &str = "parameters";

/// A set of parameters with a name: a package's own, a version of a CRD, or a KCL schema.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Model {
    /// Unique in its version, and the same from one version to the next: `parameters`,
    /// `<Kind>.<version>.<group>` for a CRD, and `<package>.<Schema>` or `<Schema>` in KCL.
    pub(crate) id: String,
    /// What people call it, such as `Server`.
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) description: String,
    /// The ids of the models that it inherits from or mixes in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) extends: Vec<String>,
    /// What an alias stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) aliased: Option<String>,
    /// Conditions on the model as a whole, as they are written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) checks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deprecated: Option<String>,
    pub(crate) source: Option<Place>,
    /// Depth first: each is followed by those below it.
    pub(crate) parameters: Vec<Parameter>,
    /// Whether it is over a limit, so that some parameters are not listed.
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

/// One thing that a user can set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parameter {
    /// From the top of the model, such as `ingress.hosts[].name`. `*` stands for any key.
    pub(crate) path: String,
    /// The last step of the path.
    pub(crate) name: String,
    /// How many parameters it lies below.
    pub(crate) depth: usize,
    /// In the words of the package's own language, such as `string | null` or `[Port]`.
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    /// Absent if there is none, or if it is an expression.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "present"
    )]
    pub(crate) default: Option<Value>,
    /// The default as it is written, where that is code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) default_expression: Option<String>,
    pub(crate) required: bool,
    /// By JSON Schema keyword, such as `enum` or `minimum`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub(crate) constraints: Map<String, Value>,
    pub(crate) description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<Value>,
    /// Present if it is deprecated; the reason may be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) deprecated: Option<String>,
    /// The forms that it may take, if it is a union of objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) alternatives: Vec<Alternative>,
    /// The label of the parent's alternative that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) alternative: Option<String>,
    /// The models that its type names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<Link>,
    /// The path of a parameter that has the same form, where listing it again would never end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) same_as: Option<String>,
    /// The id of the model that it is inherited from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) inherited_from: Option<String>,
    pub(crate) source: Option<Place>,
}

/// A default of null is not the same as none.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// One form of a union.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Alternative {
    /// Such as `kind: ingress`, where a discriminator tells the forms apart.
    pub(crate) label: String,
    pub(crate) description: String,
}

/// A word in a type that names another model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Link {
    /// As the type spells it.
    pub(crate) text: String,
    pub(crate) model: String,
    /// The dependency that has the model, if this version doesn't.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dependency: Option<String>,
}

/// A line of a file of the version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Place {
    pub(crate) path: String,
    pub(crate) line: u32,
}

/// Roughly the bytes that `value` takes: those of its JSON.
pub(crate) fn weight(value: &impl Serialize) -> usize {
    struct Count(usize);
    impl std::io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(0, |()| count.0)
}
