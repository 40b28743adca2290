//! Computes the attributes of a schema after inheritance and mixins are applied.

use std::collections::{HashMap, HashSet};

use charthouse_syntax::kcl::{
    Attribute, IndexSignature, Type,
    bounds::{self, Bound},
    docstring::{self, Docstring},
};
use serde_json::{Map, Value};

use super::module::{Item, Module};

pub(super) struct Field<'m> {
    /// The last declaration that gives the attribute a type, or else its first assignment.
    pub(super) attribute: &'m Attribute<'m>,
    /// The schema that contains that declaration.
    pub(super) owner: &'m Item<'m>,
    pub(super) default: Option<&'m str>,
    /// Whether the schema may assign the attribute under an `if`.
    is_conditional: bool,
    pub(super) description: String,
    /// The bounds from `check` blocks, keyed by JSON Schema keyword.
    pub(super) bounds: Map<String, Value>,
}

impl<'m> Field<'m> {
    pub(super) fn is_required(&self) -> bool {
        !self.attribute.optional && self.default.is_none() && !self.is_conditional
    }

    pub(super) fn parsed_type(&self) -> &'m Type {
        self.attribute
            .annotation
            .as_ref()
            .map_or(&Type::Any, |annotation| &annotation.parsed)
    }

    pub(super) fn type_text(&self) -> &'m str {
        self.attribute
            .annotation
            .as_ref()
            .map_or("any", |annotation| annotation.text)
    }

    /// Adds `bound` if JSON Schema can express it, and returns whether it can.
    fn add_bound(&mut self, bound: &Bound) -> bool {
        let Some((keyword, limit)) = self.keyword(bound) else {
            return false;
        };
        let known = self.bounds.get(keyword).and_then(Value::as_f64);
        if known.is_none_or(|known| (limit.as_f64() > Some(known)) == bound.is_lower) {
            self.bounds.insert(keyword.to_owned(), limit);
        }
        true
    }

    fn keyword(&self, bound: &Bound) -> Option<(&'static str, Value)> {
        if !bound.on_length {
            let keyword = match (bound.is_lower, bound.is_strict) {
                (true, false) => "minimum",
                (true, true) => "exclusiveMinimum",
                (false, false) => "maximum",
                (false, true) => "exclusiveMaximum",
            };
            return Some((keyword, bound.limit.clone().into()));
        }
        let (limit, step) = (bound.limit.as_u64()?, u64::from(bound.is_strict));
        let limit = if bound.is_lower {
            limit.checked_add(step)?
        } else {
            limit.checked_sub(step)?
        };
        let keyword = match (self.parsed_type(), bound.is_lower) {
            // KCL counts bytes, whereas JSON Schema counts characters, of which there may be fewer.
            (Type::Str, true) if limit <= 1 => "minLength",
            (Type::Str, false) => "maxLength",
            // A list or dict that the user sets may be merged with the default, and so become
            // longer.
            (_, true)
                if self
                    .default
                    .is_some_and(|default| !matches!(default, "[]" | "{}")) =>
            {
                return None;
            }
            (Type::List(_), true) => "minItems",
            (Type::List(_), false) => "maxItems",
            (Type::Dict(_), true) => "minProperties",
            (Type::Dict(_), false) => "maxProperties",
            _ => return None,
        };
        Some((keyword, limit.into()))
    }
}

pub(super) struct Fields<'m> {
    /// The public attributes, in the order in which they are first declared.
    pub(super) list: Vec<Field<'m>>,
    pub(super) index: Option<(&'m Item<'m>, &'m IndexSignature<'m>)>,
    /// The schema's own docstring.
    pub(super) docstring: Docstring<'m>,
    /// The item's description, from its docstring or else from its comment.
    pub(super) description: String,
    /// The names of all attributes, including those that are private or only assigned under an
    /// `if`.
    pub(super) names: HashSet<&'m str>,
    /// The lines of `check` blocks that the fields' bounds do not fully enforce.
    pub(super) unenforced: Vec<&'m str>,
}

impl<'m> Fields<'m> {
    pub(super) fn of(module: &'m Module<'m>, item: &'m Item<'m>) -> Self {
        let mut fields = Self {
            unenforced: Vec::new(),
            list: Vec::new(),
            index: None,
            docstring: Docstring::default(),
            description: String::new(),
            names: HashSet::new(),
        };
        let is_alias = item.declaration.aliased.is_some();
        let lineage: Vec<_> = module.lineage(item).filter(|_| !is_alias).collect();
        let mut positions = HashMap::new();
        for &owner in &lineage {
            let declaration = &owner.declaration;
            fields.index = declaration
                .index_signature
                .as_ref()
                .map(|index| (owner, index))
                .or(fields.index);
            fields
                .names
                .extend(declaration.conditional.iter().map(String::as_str));
            for attribute in &declaration.attributes {
                fields.names.insert(&attribute.name);
                if !attribute.name.starts_with('_') {
                    let position = *positions
                        .entry(attribute.name.as_str())
                        .or_insert(fields.list.len());
                    fields.declare(position, owner, attribute);
                }
            }
        }
        for &owner in &lineage {
            let declaration = &owner.declaration;
            for &position in declaration
                .conditional
                .iter()
                .filter_map(|name| positions.get(name.as_str()))
            {
                fields.list[position].is_conditional = true;
            }
            for check in &declaration.checks {
                let bounds = bounds::extract(check);
                let mut is_enforced = bounds::fully_describe(check, &bounds);
                for bound in bounds {
                    let position = positions.get(bound.attribute.as_str());
                    is_enforced &=
                        position.is_some_and(|&position| fields.list[position].add_bound(&bound));
                }
                fields.unenforced.extend((!is_enforced).then_some(*check));
            }
            let (text, line) = declaration.docstring.unwrap_or_default();
            let docstring = docstring::parse(text, line, |name| fields.names.contains(name));
            for (name, entry) in &docstring.attributes {
                if let Some(&position) = positions
                    .get(name)
                    .filter(|_| !entry.description.is_empty())
                {
                    fields.list[position]
                        .description
                        .clone_from(&entry.description);
                }
            }
            if owner.id == item.id {
                fields.docstring = docstring;
            }
        }
        fields.description = match fields.docstring.description.as_str() {
            "" => item.declaration.comment.clone(),
            written => written.to_owned(),
        };
        fields
    }

    fn declare(&mut self, position: usize, owner: &'m Item<'m>, attribute: &'m Attribute<'m>) {
        if position == self.list.len() {
            self.list.push(Field {
                attribute,
                owner,
                default: None,
                is_conditional: false,
                description: String::new(),
                bounds: Map::new(),
            });
        }
        let field = &mut self.list[position];
        if attribute.annotation.is_some() {
            (field.attribute, field.owner) = (attribute, owner);
        }
        // Redeclaring an attribute without a default keeps the inherited default.
        field.default = attribute
            .default
            .or(field.default)
            .filter(|default| *default != "Undefined");
        if !attribute.comment.is_empty() {
            field.description.clone_from(&attribute.comment);
        }
    }
}
