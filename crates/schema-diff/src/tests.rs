//! Compares plain schemas. The program's own tests cover schemas with Helm's defaults and subcharts.

use charthouse_syntax::schema::{Contract, Draft, Schema, Violation};
use serde_json::{Value, json};

use crate::{ChangeKind, Impact, compare};

struct PlainSchema(Value, Schema);

impl PlainSchema {
    fn with_port(port: Value) -> Self {
        let value = json!({"properties": {"port": port}});
        let schema = Schema::compile(&value, Draft::Draft7).unwrap();
        Self(value, schema)
    }
}

impl Contract for PlainSchema {
    fn schemas(&self) -> Vec<(String, &Value)> {
        vec![(String::new(), &self.0)]
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        given.clone()
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        self.1.violations(given)
    }
}

#[test]
fn a_tighter_bound_is_breaking_and_a_looser_one_is_a_feature() {
    let wide = PlainSchema::with_port(json!({"type": "integer", "maximum": 100}));
    let narrow = PlainSchema::with_port(json!({"type": "integer", "maximum": 99}));
    let summary = |old, new| -> Vec<_> {
        (compare(old, new).0.into_iter())
            .map(|change| (change.kind, change.impact, change.witness))
            .collect()
    };
    let witness = Some(json!({"port": 100}));
    assert_eq!(
        summary(&wide, &narrow),
        [(ChangeKind::BoundTightened, Impact::Breaking, witness)]
    );
    assert_eq!(
        summary(&narrow, &wide),
        [(ChangeKind::ConstraintRelaxed, Impact::Feature, None)]
    );
    assert_eq!(summary(&wide, &wide), []);
}
