//! Reads a registry with service account tokens from a real Kubernetes API server.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::signature::RSA_PKCS1_SHA256;

use super::*;
use crate::cluster::Cluster;

/// Creates a service account in the default namespace, and returns a token for it.
fn service_account_token(cluster: &Cluster, name: &str, audiences: &[&str]) -> String {
    let path = format!("/api/v1/namespaces/default/serviceaccounts/{name}");
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}});
    (cluster.request(
        "PATCH",
        &format!("{path}?fieldManager=test"),
        Some(&account),
    ))
    .unwrap();
    let request = json!({"spec": {"audiences": audiences}});
    let answer = cluster.request("POST", &format!("{path}/token"), Some(&request));
    let answer: Value = serde_json::from_str(&answer.unwrap()).unwrap();
    answer["status"]["token"].as_str().unwrap().to_owned()
}

#[test]
fn a_service_account_reads_its_registry_and_no_other_token_does() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let snapshot = Snapshot::new("identities/api_server");
    let kubeconfig: Value =
        serde_json::from_slice(&fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    let connection = &kubeconfig["clusters"][0]["cluster"];
    let (url, ca_file) = (
        connection["server"].as_str().unwrap(),
        &connection["certificate-authority"],
    );
    let repo = Repo::new();
    repo.write(
        "own-token",
        service_account_token(&cluster, "charthouse", &[]),
    );
    let account = |name| {
        json!({
            "issuer": url, "audience": "charthouse", "caFile": ca_file, "tokenFile": "own-token",
            "claims": {"kubernetes.io": {"namespace": "default", "serviceaccount": {"name": name}}},
        })
    };
    let identities = json!({
        "shop": account("shop"),
        "bank": with(account("bank"), &json!({"jwksUri": format!("{url}/openid/v1/jwks")})),
        "anonymous": with(account("anonymous"), &json!({"tokenFile": null})),
    });
    let company = Company::start_in(repo, &identities);
    company.wait_for_log("answered 401; set `tokenFile`");
    wait_for("the keys", || {
        (company
            .server
            .log()
            .matches("INFO read the issuer's keys")
            .count()
            == 2)
            .then_some(())
    });

    let token = service_account_token(&cluster, "shop", &["charthouse"]);
    assert_contains(
        company.log_line(&company.read("shop", &token).is(200)),
        &[r#"token="shop" subject="system:serviceaccount:default:shop""#],
    );
    company.read("bank", &token).is(401);
    company
        .read(
            "bank",
            &service_account_token(&cluster, "bank", &["charthouse"]),
        )
        .is(200);
    let repository = format!("{}/shop", company.server.url);
    let oci = format!("{}/redis", repository.replace("http://", "oci://"));
    for helm in helms() {
        let by_index = ["pull", "redis", "--repo", &repository];
        let by_oci = ["pull", &oci, "--version", "1.0.0", "--plain-http"];
        for pull in [&by_index[..], &by_oci] {
            helm.run(pull).exits(1);
            helm.run(&[pull, &["--username", "any", "--password", &token]].concat())
                .exits(0);
            fs::remove_file(helm.folder().join("redis-1.0.0.tgz")).unwrap();
        }
    }

    // A token lasts at least ten minutes, so the expired one is signed here with the cluster's key.
    let [header, claims] = [0, 1].map(|index| {
        let part = URL_SAFE_NO_PAD.decode(token.split('.').nth(index).unwrap());
        serde_json::from_slice::<Value>(&part.unwrap()).unwrap()
    });
    let key_file = cluster.kubeconfig().with_file_name("sa.key");
    let cluster_key = rsa_key(&fs::read(key_file).unwrap());
    let other_key = std::process::Command::new("openssl")
        .args(["genrsa", "2048"])
        .output();
    let other_key = rsa_key(&other_key.unwrap().stdout);
    let signed = |key, claims: &Value| {
        jwt(&header, claims, |message| {
            sign_with_rsa(key, &RSA_PKCS1_SHA256, message)
        })
    };
    company.read("shop", &signed(&cluster_key, &claims)).is(200);
    let expired = with(claims.clone(), &json!({"exp": from_now(-120)}));
    #[rustfmt::skip]
    let cases = [
        ("expired", signed(&cluster_key, &expired)),
        ("unsigned", jwt(&json!({"alg": "none"}), &claims, |_| Vec::new())),
        ("for another audience", service_account_token(&cluster, "shop", &["vault"])),
        ("of another account", service_account_token(&cluster, "other", &["charthouse"])),
        ("of another cluster", signed(&other_key, &claims)),
    ];
    for (what, token) in cases {
        snapshot.value(what, company.refusal("shop", &token));
    }
}
