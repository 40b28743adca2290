//! Where an issuer's keys come from, and what happens when they change or can't be read.

use std::time::Instant;

use super::*;

#[test]
fn a_new_key_works_at_once_and_a_retired_one_stops_working() {
    let (old, new) = (IssuerKey::new("old"), IssuerKey::new("new"));
    let issuer = MockIssuer::start(&[&old]);
    let company = Company::start(&json!({"ci": identity(&issuer.url)}));
    let [old_token, new_token] = [&old, &new].map(|key| key.token(&claims(&issuer.url)));
    company.wait_for_log("INFO read the issuer's keys");
    company.read("ci", &old_token).is(200);

    issuer.publish(&[&new]);
    company.read("ci", &new_token).is(200);
    assert_contains(company.refusal("ci", &old_token), &["current keys"]);
}

#[test]
fn tokens_with_unknown_keys_cause_few_requests_to_the_issuer() {
    let key = IssuerKey::new("one");
    let issuer = MockIssuer::start(&[&key]);
    let started = Instant::now();
    let company = Company::start(&json!({"ci": identity(&issuer.url)}));
    for number in 0..100 {
        let header = json!({"alg": "ES256", "kid": number.to_string()});
        let token = key.token_with(&header, &claims(&issuer.url));
        company.read("ci", &token).is(401);
    }
    // Each load takes two requests.
    let loads = issuer.requests().len() as u64 / 2;
    assert!(loads <= 2 + started.elapsed().as_secs() / 10, "{loads}");
}

#[test]
fn keys_outlast_an_outage_and_a_reload_but_accepted_tokens_are_checked_again() {
    let key = IssuerKey::new("one");
    let issuer = MockIssuer::start(&[&key]);
    let company = Company::start(&json!({"ci": identity(&issuer.url)}));
    let token = key.token(&claims(&issuer.url));
    company.read("ci", &token).is(200);

    issuer.behave(Behaviour::Fail);
    company.refusal("ci", &IssuerKey::new("two").token(&claims(&issuer.url)));
    company.wait_for_log("keeping the issuer's last keys for up to 24 hours");
    company.read("ci", &key.token(&claims(&issuer.url))).is(200);

    let narrowed = with(identity(&issuer.url), &json!({"claims": {"sub": "job-2"}}));
    company.reconfigure(&json!({"ci": narrowed, "renamed": identity(&issuer.url)}));
    company.read("renamed", &token).is(200);
    company.read("ci", &token).is(401);
}

#[test]
fn an_issuer_that_hangs_holds_up_nothing_else_and_is_tried_again() {
    let key = IssuerKey::new("one");
    let [hanging, healthy] = [(); 2].map(|()| MockIssuer::start(&[&key]));
    hanging.behave(Behaviour::Hang);
    let company =
        Company::start(&json!({"a": identity(&hanging.url), "b": identity(&healthy.url)}));
    let waiting = key.token(&claims(&hanging.url));
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| company.read("a", &waiting).is(401));
        }
        company.read("b", &key.token(&claims(&healthy.url))).is(200);
        company.read("a", STATIC_TOKEN).is(200);
    });
    assert_contains(company.server.log(), &["issuer are not available"]);

    hanging.behave(Behaviour::Answer);
    wait_for("the keys", || {
        (company.read("a", &waiting).status == 200).then_some(())
    });
}

#[test]
fn no_redirect_leaves_the_issuer_and_its_token_goes_to_no_other_server() {
    let key = IssuerKey::new("one");
    let [redirecting, target, delegating, key_server] =
        [(); 4].map(|()| MockIssuer::start(&[&key]));
    redirecting.behave(Behaviour::RedirectTo(format!("{}/keys", target.url)));
    delegating.behave(Behaviour::KeysAt(format!("{}/keys", key_server.url)));
    let repo = Repo::new();
    repo.write("issuer-token", "\u{feff}for-the-issuer\r\n");
    let identities = json!({
        "a": with(identity("a"), &json!({"jwksUri": format!("{}/keys", redirecting.url)})),
        "b": with(identity(&delegating.url), &json!({"tokenFile": "issuer-token"})),
    });
    let company = Company::start_in(repo, &identities);

    company.refusal("a", &key.token(&claims("a")));
    company.wait_for_log("redirects to another server");
    assert_eq!(target.requests(), [""; 0]);

    company
        .read("b", &key.token(&claims(&delegating.url)))
        .is(200);
    assert_contains(&delegating.requests()[0], &["Bearer for-the-issuer"]);
    assert!(!key_server.requests()[0].contains("for-the-issuer"));
}

#[test]
fn two_clusters_with_the_same_issuer_are_told_apart_by_their_files_of_keys() {
    let [staging, production, next] = ["one", "one", "two"].map(IssuerKey::new);
    let repo = Repo::new();
    replace_file(&repo, "staging.json", &json!({"keys": [staging.public()]}));
    replace_file(
        &repo,
        "production.json",
        &json!({"keys": [production.public()]}),
    );
    let cluster = |file| with(identity("cluster"), &json!({"jwksFile": file}));
    let identities =
        json!({"staging": cluster("staging.json"), "production": cluster("production.json")});
    let company = Company::start_in(repo, &identities);
    wait_for("both files", || {
        (company
            .server
            .log()
            .matches("INFO read the issuer's keys")
            .count()
            == 2)
            .then_some(())
    });
    let [staging, production, next_token] =
        [&staging, &production, &next].map(|key| key.token(&claims("cluster")));
    company.read("staging", &staging).is(200);
    company.read("production", &staging).is(401);
    company.read("production", &production).is(200);

    replace_file(
        &company.repo,
        "production.json",
        &json!({"keys": [next.public()]}),
    );
    wait_for("the new file", || {
        (company.read("production", &production).status == 401).then_some(())
    });
    company.read("production", &next_token).is(200);
}
