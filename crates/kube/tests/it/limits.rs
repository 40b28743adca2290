//! Odd and large input neither panics nor takes long.

use std::sync::Arc;

use charthouse_kube::{CustomResources, Release, Validation, images, immutable_changes, validate};
use serde_json::{Value, json};

use crate::table::{self, changed, object};

fn pointers(value: &Value, pointer: &str, found: &mut Vec<String>) {
    found.push(pointer.to_owned());
    for (key, child) in value.as_object().into_iter().flatten() {
        pointers(
            child,
            &format!("{pointer}/{}", key.replace('/', "~1")),
            found,
        );
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, &format!("{pointer}/{index}"), found);
    }
}

#[test]
fn any_value_anywhere_gives_well_formed_answers() {
    let odd = json!([null, "", "é\n", "9e9999999999", i64::MIN, u64::MAX, 1e300, true, [], [null], {}, {"": []}]);
    let (custom, widget) = (table::custom_resources(), object("Widget"));
    for original in table::objects() {
        let mut places = Vec::new();
        pointers(&original, "", &mut places);
        for (place, value) in places.iter().flat_map(|place| {
            odd.as_array()
                .unwrap()
                .iter()
                .map(move |value| (place, value))
        }) {
            let mut object = original.clone();
            *object.pointer_mut(place).unwrap() = value.clone();
            if let Validation::Checked(problems) = validate(&object, Release(34), &custom) {
                for problem in problems {
                    let parent = problem
                        .pointer
                        .rsplit_once('/')
                        .map_or("", |(parent, _)| parent);
                    assert!(object.pointer(parent).is_some(), "{problem:?}");
                    assert!(
                        problem.message.starts_with('`')
                            && !problem.message.contains('\n')
                            && !problem.help.is_empty(),
                        "{problem:?}"
                    );
                }
            }
            assert!(!images(&object).contains(&""));
            assert_eq!(immutable_changes(&object, &object, Release(34)), []);
            for change in immutable_changes(&original, &object, Release(34)) {
                assert!(change.pointer.starts_with('/'), "{change:?}");
            }
            let mut damaged = CustomResources::default();
            damaged.add(Arc::new(object));
            assert!(!matches!(
                validate(&widget, Release(34), &damaged),
                Validation::NotServed { .. }
            ));
        }
    }
}

#[test]
fn a_large_object_has_at_most_a_hundred_problems() {
    let named = |prefix: &str| {
        (0..20_000)
            .map(|number| json!({"name": format!("{prefix}{number}")}))
            .collect::<Vec<_>>()
    };
    let mounts =
        (0..20_000).map(|number| json!({"name": "other", "mountPath": format!("/{number}")}));
    let changes = json!({"POD/volumes": named("volume"), "CONTAINER/volumeMounts": mounts.collect::<Vec<_>>()});
    let verdict = validate(
        &changed(&object("Deployment"), &changes),
        Release(34),
        &CustomResources::default(),
    );
    assert!(matches!(verdict, Validation::Checked(problems) if problems.len() == 100));
}

#[test]
fn a_pattern_that_is_too_costly_or_means_something_else_in_go_passes() {
    for pattern in ["^((a{1000}){1000}){1000}$", r"^\<a$", "^[<[a]+$", "("] {
        let pointer =
            "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/every/pattern";
        let mut custom = CustomResources::default();
        custom.add(Arc::new(changed(
            &object("CustomResourceDefinition"),
            &json!({pointer: pattern}),
        )));
        let widget = changed(&object("Widget"), &json!({"/spec/every": "<a"}));
        assert_eq!(
            validate(&widget, Release(34), &custom),
            Validation::Checked(Vec::new()),
            "{pattern}"
        );
    }
}
