//! Tests on seeded random pairs of schemas, which use the validator as the oracle.

use charthouse_syntax::schema::walk::for_each_mut;
use serde_json::{Map, Value, json};

use super::{chart, compare_and_confirm};
use crate::analysis::diff::{ChangeRule, Impact};

const PAIRS: u64 = 1000;
const VALUES: usize = 150;
const KEYS: [&str; 4] = ["a", "b", "c", "x1"];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

/// Generates schemas and values from a SplitMix64 random number generator.
struct Generator(u64);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, list: &[T]) -> T {
        list[self.below(list.len())]
    }

    fn map(&mut self, mut value: impl FnMut(&mut Self) -> Value) -> Value {
        let entry = |key: &str| (self.below(2) == 0).then(|| (key.to_owned(), value(self)));
        KEYS.into_iter().filter_map(entry).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 6 } else { 11 }) {
            0 => self.pick(&[None, Some(true), Some(false)]).into(),
            1 | 2 => (self.below(8) as i64 - 2).into(),
            3 => (self.below(6) as f64 - 0.5).into(),
            4 | 5 => self.pick(&["", "a", "b", "ab", "x1", "12", "abcd"]).into(),
            6 | 7 => (0..self.below(4)).map(|_| self.value(depth - 1)).collect(),
            _ => self.map(|generator| generator.value(depth - 1)),
        }
    }

    fn keyword(&mut self, depth: usize) -> Value {
        let sub = |generator: &mut Self| generator.schema(depth.saturating_sub(1));
        match self.below(if depth == 0 { 11 } else { 25 }) {
            0 | 1 => json!({"type": self.pick(&TYPES)}),
            2 => json!({"type": [self.pick(&TYPES[..3]), self.pick(&TYPES[3..])]}),
            3 => json!({"enum": ["a", self.value(1), self.value(0)]}),
            4 => {
                json!({self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): self.below(5)})
            }
            5 => {
                json!({self.pick(&["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]): self.below(4)})
            }
            6 => json!({"pattern": self.pick(&["^a", "b$", "^[a-z]+$", "[0-9]", "^.{2}$"])}),
            7 => json!({"required": [self.pick(&KEYS)]}),
            8 => json!({"multipleOf": self.below(3) + 1}),
            9 => {
                json!({self.pick(&["additionalProperties", "unevaluatedProperties", "uniqueItems"]): self.below(3) == 0})
            }
            10 => json!({"dependentRequired": {self.pick(&KEYS): [self.pick(&KEYS)]}}),
            11..=14 => json!({"properties": self.map(sub)}),
            15 | 16 => json!({self.pick(&["items", "additionalProperties"]): sub(self)}),
            17 => json!({self.pick(&["not", "contains", "propertyNames"]): sub(self)}),
            18..=20 => {
                json!({self.pick(&["anyOf", "oneOf", "allOf", "prefixItems"]): [sub(self), sub(self)]})
            }
            21 => json!({"if": sub(self), "then": sub(self), "else": sub(self)}),
            22 => json!({"patternProperties": {self.pick(&["^x", "^[ab]"]): sub(self)}}),
            23 => json!({"properties": {self.pick(&KEYS): {"$ref": "#"}}}),
            _ => {
                let mut branch = |kind| json!({"required": ["a"], "properties": {"a": {"const": kind}, "b": sub(self)}});
                json!({"oneOf": [branch("a"), branch("b")]})
            }
        }
    }

    fn schema(&mut self, depth: usize) -> Value {
        let mut schema = Map::new();
        for _ in 0..=self.below(2) {
            schema.append(self.keyword(depth).as_object_mut().unwrap());
        }
        schema.into()
    }

    /// Returns a schema and default values for it.
    fn version(&mut self) -> (Value, Value) {
        let schema =
            json!({"properties": {"a": self.schema(2), "b": self.schema(1), "c": self.schema(0)}});
        let defaults = if self.below(2) == 0 {
            json!({})
        } else {
            self.map(|generator| generator.value(1))
        };
        (schema, defaults)
    }

    /// Adds, replaces or removes a keyword in one subschema.
    fn mutate(&mut self, schema: &mut Value) {
        let mut pointers = Vec::new();
        for_each_mut(schema, &mut |pointer, _| pointers.push(pointer.to_owned()));
        let target = schema
            .pointer_mut(&pointers[self.below(pointers.len())])
            .unwrap();
        let target = target.as_object_mut().unwrap();
        if self.below(4) == 0
            && let Some(key) = target.keys().next().cloned()
        {
            target.remove(&key);
        } else {
            let depth = self.below(2);
            target.append(self.keyword(depth).as_object_mut().unwrap());
        }
    }
}

#[test]
fn breaking_changes_are_reported_and_nearly_all_have_witnesses() {
    let (mut breaks, mut witnessed, mut patches) = (0, 0, 0);
    for seed in 0..PAIRS {
        let mut generator = Generator(seed);
        let (before, defaults) = generator.version();
        let (mut after, mut new_defaults) = (before.clone(), defaults.clone());
        match generator.below(8) {
            0 => new_defaults[generator.pick(&KEYS)] = generator.value(1),
            _ => generator.mutate(&mut after),
        }
        let (old, new) = (chart(&before, &defaults), chart(&after, &new_defaults));
        let changes = compare_and_confirm(&*old, &*new);
        patches += usize::from(changes.is_empty());
        let mut values = (0..VALUES).map(|_| generator.map(|generator| generator.value(2)));
        let Some(broken) = values
            .find(|value| old.violations(value).is_empty() && !new.violations(value).is_empty())
        else {
            continue;
        };
        let is_reported = changes.iter().any(|change| {
            change.impact != Impact::Feature || change.rule == ChangeRule::ParameterAdded
        });
        assert!(
            is_reported,
            "seed {seed}: {broken} breaks\n{before} {defaults}\n{after} {new_defaults}"
        );
        breaks += 1;
        witnessed += usize::from(changes.iter().any(|change| change.witness.is_some()));
    }
    println!("{patches} patches, {breaks} breaks, {witnessed} with a witness");
    assert!(patches > 100 && breaks > 100 && witnessed * 100 >= breaks * 95);
}

#[test]
fn annotations_order_and_references_are_not_changes() {
    for seed in 0..PAIRS / 4 {
        let mut generator = Generator(seed);
        let (before, defaults) = generator.version();
        let mut after = before.clone();
        let mut pointers = Vec::new();
        for_each_mut(&mut after, &mut |pointer, schema| {
            for keyword in ["anyOf", "oneOf", "allOf", "enum", "type"] {
                schema
                    .get_mut(keyword)
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(|list| list.reverse());
            }
            *schema = std::mem::take(schema).into_iter().rev().collect();
            schema.insert("description".to_owned(), pointer.into());
            pointers.push(pointer.to_owned());
        });
        // Children are replaced first, while the pointers to them are still valid.
        for (index, pointer) in pointers.iter().enumerate().skip(1).rev() {
            let reference = json!({"$ref": format!("#/$defs/d{index}")});
            let replacement = match generator.below(4) {
                0 => reference,
                1 => json!({"allOf": [reference]}),
                _ => continue,
            };
            after["$defs"][format!("d{index}")] =
                std::mem::replace(after.pointer_mut(pointer).unwrap(), replacement);
        }
        let changes = compare_and_confirm(&*chart(&before, &defaults), &*chart(&after, &defaults));
        assert_eq!(changes, [], "seed {seed}\n{before}\n{after}");
    }
}
