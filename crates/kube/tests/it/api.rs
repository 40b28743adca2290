//! Releases, ids, images, and the wording of problems.

use charthouse_kube::{
    CustomResources, ObjectId, Problem, Release, Validation, images, immutable_changes,
    is_built_in_group, validate,
};
use serde_json::{Value, json};

use crate::table::{self, changed, object};

fn problems(kind: &str, changes: Value, release: u16) -> Vec<Problem> {
    match validate(
        &changed(&object(kind), &changes),
        Release(release),
        &table::custom_resources(),
    ) {
        Validation::Checked(problems) => problems,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_api_is_served_by_a_range_of_releases() {
    let verdict = |api_version: &str, kind: &str, release| {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
        validate(&object, Release(release), &CustomResources::default())
    };
    let not_served = |removed_in: Option<u16>, replacement| Validation::NotServed {
        removed_in: removed_in.map(Release),
        replacement,
    };
    assert_eq!(
        verdict("extensions/v1beta1", "Deployment", 16),
        not_served(Some(16), Some("apps/v1"))
    );
    assert_eq!(
        verdict("extensions/v1beta1", "Ingress", 21),
        Validation::Unchecked
    );
    assert_eq!(
        verdict("extensions/v1beta1", "Ingress", 22),
        not_served(Some(22), Some("networking.k8s.io/v1"))
    );
    assert_eq!(
        verdict("policy/v1beta1", "PodSecurityPolicy", 99),
        not_served(Some(25), None)
    );
    assert_eq!(
        verdict("batch/v1", "CronJob", 20),
        not_served(None, Some("batch/v1beta1"))
    );
    assert_eq!(
        verdict("batch/v2alpha1", "CronJob", 34),
        not_served(None, Some("batch/v1"))
    );
    assert_eq!(
        verdict("example.org/v1", "Gadget", 34),
        Validation::Unchecked
    );
    let numbered =
        json!({"apiVersion": "example.org/v1", "kind": "Gadget", "metadata": {"name": 0}});
    assert!(matches!(
        validate(&numbered, Release(34), &CustomResources::default()),
        Validation::Checked(problems) if problems[0].pointer == "/metadata/name"
    ));
    assert!(
        is_built_in_group("")
            && is_built_in_group("extensions")
            && !is_built_in_group("autoscaling.k8s.io")
    );
}

#[test]
fn every_release_with_schemas_accepts_the_valid_objects() {
    let custom = table::custom_resources();
    assert!(
        Release::with_schemas()
            .next_back()
            .eq(&Release::known().next_back())
    );
    for object in table::objects() {
        for release in Release::with_schemas() {
            assert_eq!(
                validate(&object, release, &custom),
                Validation::Checked(Vec::new()),
                "{release} {object}"
            );
        }
    }
}

#[test]
fn a_field_or_value_can_depend_on_the_release() {
    let newer_field = json!({"POD/hostnameOverride": "a"});
    assert_eq!(
        problems("Deployment", newer_field.clone(), 33)[0].help,
        "it needs Kubernetes 1.34 or later"
    );
    assert_eq!(problems("Deployment", newer_field, 34), []);
    let newer_value = json!({"POD/tolerations": [{"key": "a", "operator": "Gt", "value": "1"}]});
    assert_eq!(problems("Deployment", newer_value.clone(), 34).len(), 1);
    assert_eq!(problems("Deployment", newer_value, 35), []);
}

#[test]
fn one_mistake_gives_one_problem_that_says_what_to_do() {
    let say = |kind, changes| {
        let [problem] = &problems(kind, changes, 34)[..] else {
            panic!("{kind} has several problems, or none")
        };
        format!("{}; {}", problem.message, problem.help)
    };
    assert_eq!(
        say(
            "Pod",
            json!({"/spec/containers/0": {"name": "a", "imag": "a"}})
        ),
        "`spec.containers[0].imag` is not a known field; did you mean `image`?"
    );
    assert_eq!(
        say("Deployment", json!({"/spec/nodeSelector": {}})),
        "`spec.nodeSelector` is not a known field; it belongs under `template.spec`"
    );
    assert_eq!(
        say("Pod", json!({"/spec/containers/0/nodeName": "a"})),
        "`spec.containers[0].nodeName` is not a known field; it belongs further out, beside `containers`"
    );
    assert_eq!(
        say("Service", json!({"/spec/type": "Nodeport"})),
        "`spec.type` is \"Nodeport\", which is not one of its allowed values; did you mean `NodePort`?"
    );
    assert_eq!(
        say("Secret", json!({"/data/password": "hunter2"})),
        "`data.password` is not base64; encode it, for example with `b64enc`"
    );
    assert_eq!(
        say("Secret", json!({"/data/password": 1234})),
        "`data.password` is a number, but must be a string; put it in quotes"
    );
    let long = say("Service", json!({"/spec/selector/app": "é".repeat(99)}));
    assert_eq!(long.matches('é').count(), 60);
}

#[test]
fn an_id_ignores_the_version_and_a_needless_namespace() {
    let id = |api_version: &str, kind: &str, metadata| {
        ObjectId::of(
            &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
            "default",
        )
    };
    let deployment = id(
        "apps/v1",
        "Deployment",
        json!({"name": "web", "namespace": "default"}),
    )
    .unwrap();
    assert_eq!(deployment.to_string(), "Deployment web");
    assert_eq!(
        id("extensions/v1beta1", "Deployment", json!({"name": "web"})),
        Some(deployment)
    );
    assert_eq!(
        id("v1", "Namespace", json!({"name": "a", "namespace": "b"}))
            .unwrap()
            .namespace,
        None
    );
    assert_eq!(id("v1", "Pod", json!({"generateName": "a-"})), None);
}

#[test]
fn definitions_add_the_versions_that_they_serve() {
    assert_eq!(
        table::custom_resources().api_versions(),
        ["example.com/v1", "example.com/v1/Widget"]
    );
}

#[test]
fn images_come_from_pods_and_custom_resources() {
    let with_volume = changed(
        &object("Deployment"),
        &json!({"POD/volumes/1": {"name": "a", "image": {"reference": "model:1"}}}),
    );
    assert_eq!(images(&with_volume), ["setup:1", "web:1", "model:1"]);
    assert_eq!(images(&object("CronJob")), ["backup:1"]);
    let spec = json!({"image": "a:1", "sidecar": {"image": "b:1"}, "pod": {"containers": [{"image": "a:1"}, {"image": "c:1"}]}});
    assert_eq!(
        images(&changed(&object("Widget"), &json!({"/spec": spec}))),
        ["a:1", "b:1", "c:1"]
    );
    assert!(
        images(&changed(
            &object("ConfigMap"),
            &json!({"/data/image": "a:1"})
        ))
        .is_empty()
    );
}

#[test]
fn a_change_has_the_first_difference_but_no_secret() {
    let change = |kind, old, new| {
        let [old, new] = [old, new].map(|changes| changed(&object(kind), &changes));
        let change = immutable_changes(&old, &new, Release(34)).remove(0);
        json!([change.pointer, change.old, change.new])
    };
    assert_eq!(
        change(
            "StatefulSet",
            json!({}),
            json!({"CLAIM/spec/resources/requests/storage": "3Gi"})
        ),
        json!([
            "/spec/volumeClaimTemplates/0/spec/resources/requests/storage",
            "2Gi",
            "3Gi"
        ])
    );
    assert_eq!(
        change(
            "Deployment",
            json!({}),
            json!({"/spec/selector/matchLabels/a~1b": "c"})
        ),
        json!(["/spec/selector/matchLabels/a~1b", null, "c"])
    );
    let frozen = |password: &str| json!({"/immutable": true, "/data/password": password});
    assert_eq!(
        change("Secret", frozen("AAAA"), frozen("BBBB")),
        json!(["/data/password", null, null])
    );
}

#[test]
fn a_claim_may_grow() {
    let old = object("PersistentVolumeClaim");
    let new = changed(&old, &json!({"/spec/resources/requests/storage": "3Gi"}));
    assert_eq!(immutable_changes(&old, &new, Release(34)), []);
}
