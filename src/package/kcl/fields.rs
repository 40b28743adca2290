//! The attributes that a schema ends up with, once inheritance and mixins are applied.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::module::{Item, Module};
use crate::syntax::kcl::{
    Attribute, Index, Type,
    bounds::{self, Bound},
    docstring::{self, Docstring},
};

pub(super) struct Field<'m> {
    /// The last declaration that gives it a type, or else its first assignment.
    pub(super) attribute: &'m Attribute<'m>,
    /// The schema that holds that declaration.
    pub(super) owner: &'m Item<'m>,
    pub(super) default: Option<&'m str>,
    /// Whether the schema may assign it under an `if`.
    is_conditional: bool,
    pub(super) description: String,
    /// From `check` blocks, by JSON Schema keyword.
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
            .map_or(&Type::Any, |it| &it.parsed)
    }

    pub(super) fn type_text(&self) -> &'m str {
        self.attribute
            .annotation
            .as_ref()
            .map_or("any", |it| it.text)
    }

    /// Returns whether JSON Schema can state `bound`.
    fn limit(&mut self, bound: &Bound) -> bool {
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
            // KCL counts bytes and JSON Schema counts characters, of which there may be fewer.
            (Type::Str, true) if limit <= 1 => "minLength",
            (Type::Str, false) => "maxLength",
            // A given list or dict may be merged with the default, and so grow.
            (_, true) if self.default.is_some_and(|it| !matches!(it, "[]" | "{}")) => return None,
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
    /// The public ones, in the order in which they are first declared.
    pub(super) list: Vec<Field<'m>>,
    pub(super) index: Option<(&'m Item<'m>, &'m Index<'m>)>,
    /// The schema's own.
    pub(super) docstring: Docstring<'m>,
    /// The item's description, from its docstring or else its comment.
    pub(super) description: String,
    /// Also those that are private, or only assigned under an `if`.
    pub(super) names: HashSet<&'m str>,
    /// The lines of `check` blocks that ask for more than the fields' bounds do.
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
        let mut places = HashMap::new();
        for &owner in &lineage {
            let declaration = &owner.declaration;
            fields.index = declaration
                .index
                .as_ref()
                .map(|it| (owner, it))
                .or(fields.index);
            fields
                .names
                .extend(declaration.conditional.iter().map(String::as_str));
            for attribute in &declaration.attributes {
                fields.names.insert(&attribute.name);
                if !attribute.name.starts_with('_') {
                    let place = *places
                        .entry(attribute.name.as_str())
                        .or_insert(fields.list.len());
                    fields.declare(place, owner, attribute);
                }
            }
        }
        for &owner in &lineage {
            let declaration = &owner.declaration;
            for &place in declaration
                .conditional
                .iter()
                .filter_map(|it| places.get(it.as_str()))
            {
                fields.list[place].is_conditional = true;
            }
            for check in &declaration.checks {
                let bounds = bounds::of(check);
                let mut is_enforced = bounds::are_all_of(check, &bounds);
                for bound in bounds {
                    let place = places.get(bound.attribute.as_str());
                    is_enforced &= place.is_some_and(|&place| fields.list[place].limit(&bound));
                }
                fields.unenforced.extend((!is_enforced).then_some(*check));
            }
            let (text, line) = declaration.docstring.unwrap_or_default();
            let docstring = docstring::parse(text, line, |name| fields.names.contains(name));
            for (name, entry) in &docstring.entries {
                if let Some(&place) = places.get(name).filter(|_| !entry.description.is_empty()) {
                    fields.list[place]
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

    fn declare(&mut self, place: usize, owner: &'m Item<'m>, attribute: &'m Attribute<'m>) {
        if place == self.list.len() {
            self.list.push(Field {
                attribute,
                owner,
                default: None,
                is_conditional: false,
                description: String::new(),
                bounds: Map::new(),
            });
        }
        let field = &mut self.list[place];
        if attribute.annotation.is_some() {
            (field.attribute, field.owner) = (attribute, owner);
        }
        // Declaring an attribute again without a default keeps the inherited one.
        field.default = attribute
            .default
            .or(field.default)
            .filter(|it| *it != "Undefined");
        if !attribute.comment.is_empty() {
            field.description.clone_from(&attribute.comment);
        }
    }
}
