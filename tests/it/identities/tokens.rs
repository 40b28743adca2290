//! Which tokens are accepted, and which identities are.

use std::{
    io::{self, Write},
    net::TcpStream,
    process::Command,
    thread,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::{hmac, rand::SystemRandom, signature, signature::KeyPair};

use super::*;

#[test]
fn each_part_of_a_token_is_checked_and_only_the_log_says_which_was_wrong() {
    let snapshot = Snapshot::new("identities/refusals");
    let (key, foreign) = (IssuerKey::new("one"), IssuerKey::new("one"));
    let (issuer, elsewhere) = (MockIssuer::start(&[&key]), MockIssuer::start(&[&foreign]));
    let company = Company::start(&json!({"ci": identity(&issuer.url)}));
    let valid = claims(&issuer.url);
    let changed = |changes: Value| key.token(&with(valid.clone(), &changes));
    company.read("ci", &key.token(&valid)).is(200);
    let also_valid = changed(json!({"aud": ["other", "charthouse"], "nbf": from_now(10)}));
    company.read("ci", &also_valid).is(200);

    let public_key = hmac::Key::new(hmac::HMAC_SHA256, key.public().to_string().as_bytes());
    let sign_with_public_key = |message: &[u8]| hmac::sign(&public_key, message).as_ref().to_vec();
    let keys_url = format!("{}/keys", elsewhere.url);
    let own_key =
        json!({"alg": "ES256", "jwk": foreign.public(), "jku": keys_url, "x5u": keys_url});
    let critical = json!({"alg": "ES256", "kid": "one", "crit": ["new"], "new": 1});
    #[rustfmt::skip]
    let cases = [
        ("expired", changed(json!({"exp": from_now(-120)}))),
        ("without an expiry", changed(json!({"exp": null}))),
        ("with text as its expiry", changed(json!({"exp": "never"}))),
        ("not valid yet", changed(json!({"nbf": from_now(3000)}))),
        ("for another audience", changed(json!({"aud": "vault"}))),
        ("without an audience", changed(json!({"aud": null}))),
        ("of another repository", changed(json!({"repository_id": "43"}))),
        ("without the claim", changed(json!({"repository_id": null}))),
        ("of another issuer", changed(json!({"iss": "other\nINFO issuer"}))),
        ("signed with another key", foreign.token(&valid)),
        ("with a key of its own", foreign.token_with(&own_key, &valid)),
        ("unsigned", jwt(&json!({"alg": "none"}), &valid, |_| Vec::new())),
        ("with its signature removed", jwt(&json!({"alg": "ES256", "kid": "one"}), &valid, |_| Vec::new())),
        ("with HMAC", jwt(&json!({"alg": "HS256", "kid": "one"}), &valid, sign_with_public_key)),
        ("with the algorithm of another key", key.token_with(&json!({"alg": "RS256", "kid": "one"}), &valid)),
        ("with an unknown critical header", key.token_with(&critical, &valid)),
        ("too large", changed(json!({"padding": "a".repeat(30_000)}))),
        ("not a JWT", "a-wrong-token".to_owned()),
    ];
    for (what, token) in cases {
        snapshot.value(what, company.refusal("ci", &token));
    }
    let other = changed(json!({"repository_id": "43"}));
    let (signed, signature) = (
        other.rsplit_once('.').unwrap().0,
        also_valid.rsplit_once('.').unwrap().1,
    );
    let refusal = company.refusal("ci", &format!("{signed}.{signature}"));
    snapshot.value("with the signature of an accepted token", refusal);
    company.refusal("ci", &foreign.token(&claims(&elsewhere.url)));
    assert_eq!(elsewhere.requests(), [""; 0]);
}

#[test]
fn a_token_has_every_identity_that_it_matches() {
    let key = IssuerKey::new("one");
    let issuer = MockIssuer::start(&[&key]);
    let changed = |changes| with(identity(&issuer.url), &changes);
    let company = Company::start(&json!({
        "ci": identity(&issuer.url),
        "ops": changed(json!({"claims": {"groups": ["ops", "admins"]}})),
        "staff": changed(json!({"claims": null, "anyClaims": true})),
        "bank": changed(json!({"claims": {"groups": "bank"}})),
        "portal": changed(json!({"audience": "portal"})),
        "rsa-only": changed(json!({"algorithms": ["RS256"]})),
    }));
    let token = key.token(&with(
        claims(&issuer.url),
        &json!({"groups": ["dev", "ops"]}),
    ));
    for registry in ["ci", "ops", "staff"] {
        assert_contains(
            company.log_line(&company.read(registry, &token).is(200)),
            &[r#"token="ci,ops,staff" subject="job-1""#],
        );
    }
    for registry in ["bank", "portal", "rsa-only"] {
        company.read(registry, &token).is(401);
    }
    assert_eq!(
        issuer.requests().len(),
        2,
        "the identities share their keys"
    );
}

#[test]
fn an_accepted_token_is_refused_once_it_expires() {
    let key = IssuerKey::new("one");
    let issuer = MockIssuer::start(&[&key]);
    let company = Company::start(&json!({"ci": identity(&issuer.url)}));
    let token = wait_for("a token that is within the leeway", || {
        let token = key.token(&with(claims(&issuer.url), &json!({"exp": from_now(-28)})));
        (company.read("ci", &token).status == 200).then_some(token)
    });
    wait_for("the expiry", || {
        (company.read("ci", &token).status == 401).then_some(())
    });
    assert_eq!(company.refusal("ci", &token), "the token has expired");
}

#[test]
fn every_algorithm_that_can_be_allowed_is_verified() {
    let Some(openssl) = tool("openssl") else {
        return;
    };
    let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
    let random = SystemRandom::new();
    let pem = Command::new(openssl).args(["genrsa", "2048"]).output();
    let rsa = rsa_key(&pem.unwrap().stdout);
    let numbers = signature::RsaPublicKeyComponents::<Vec<u8>>::from(rsa.public());
    let curve = &signature::ECDSA_P384_SHA384_FIXED_SIGNING;
    let p384 = signature::EcdsaKeyPair::generate_pkcs8(curve, &random).unwrap();
    let p384 = signature::EcdsaKeyPair::from_pkcs8(curve, p384.as_ref(), &random).unwrap();
    let (x, y) = p384.public_key().as_ref()[1..].split_at(48);
    let ed25519 = signature::Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let repo = Repo::new();
    let keys = json!({"keys": [
        {"kty": "RSA", "n": encode(&[&[0], &numbers.n[..]].concat()), "e": encode(&numbers.e)},
        {"kty": "EC", "crv": "P-384", "x": encode(x), "y": encode(y)},
        {"kty": "OKP", "crv": "Ed25519", "x": encode(ed25519.public_key().as_ref())},
    ]});
    replace_file(&repo, "keys.json", &keys);

    let algorithms = [
        "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES384", "EdDSA",
    ];
    let sign = |algorithm: &str, message: &[u8]| match algorithm {
        "RS256" => sign_with_rsa(&rsa, &signature::RSA_PKCS1_SHA256, message),
        "RS384" => sign_with_rsa(&rsa, &signature::RSA_PKCS1_SHA384, message),
        "RS512" => sign_with_rsa(&rsa, &signature::RSA_PKCS1_SHA512, message),
        "PS256" => sign_with_rsa(&rsa, &signature::RSA_PSS_SHA256, message),
        "PS384" => sign_with_rsa(&rsa, &signature::RSA_PSS_SHA384, message),
        "PS512" => sign_with_rsa(&rsa, &signature::RSA_PSS_SHA512, message),
        "ES384" => p384.sign(&random, message).unwrap().as_ref().to_vec(),
        _ => ed25519.sign(message).as_ref().to_vec(),
    };
    let changes = json!({"jwksFile": "keys.json", "algorithms": algorithms});
    let company = Company::start_in(repo, &json!({"ci": with(identity("any"), &changes)}));
    for algorithm in algorithms {
        let (header, claims) = (json!({"alg": algorithm}), claims("any"));
        let valid = jwt(&header, &claims, |message| sign(algorithm, message));
        company.read("ci", &valid).is(200);
        company.refusal("ci", &jwt(&header, &claims, |_| sign(algorithm, b"other")));
    }
}

#[test]
fn an_unsafe_identity_is_reported_with_its_line() {
    let snapshot = Snapshot::new("identities/config");
    let repo = Repo::new();
    let start = "issuer: https://127.0.0.1:1\n    audience: charthouse";
    for (name, fields) in [
        ("ci", start.to_owned()),
        ("ci", format!("{start}\n    claims: {{groups: []}}")),
        ("ci", format!("{start}\n    claim: {{sub: a}}")),
        (
            "ci",
            format!("{start}\n    claims:\n      team: {{id: [7, 0042]}}"),
        ),
        (
            "ci",
            format!("{start}\n    anyClaims: true\n    algorithms: [HS256]"),
        ),
        (
            "ci",
            format!("{start}\n    anyClaims: true\n    jwksUri: keys.json"),
        ),
        (
            "ci",
            "issuer: https://127.0.0.1:1\n    anyClaims: true".to_owned(),
        ),
        ("anyone", format!("{start}\n    anyClaims: true")),
    ] {
        let config = format!("registries: {{}}\nidentities:\n  {name}:\n    {fields}\n");
        repo.write("server.yaml", &config);
        let file = repo.path().join("server.yaml");
        let run = charthouse(&["serve", "--listen", "127.0.0.1:0", "--config", arg(&file)]);
        snapshot.value("server.yaml", config);
        snapshot.command(&run.exits(2));
    }
}

#[test]
fn a_busy_server_logs_every_request_before_it_exits() {
    let key = IssuerKey::new("one");
    let issuer = MockIssuer::start(&[&key]);
    let mut company = Company::start(&json!({"ci": identity(&issuer.url)}));
    let authorization = format!("Authorization: Bearer {}", key.token(&claims(&issuer.url)));
    let request =
        |last| format!("HEAD /ci/index.yaml HTTP/1.1\r\nHost: a\r\n{authorization}\r\n{last}\r\n");
    let requests = request("").repeat(999) + &request("Connection: close\r\n");
    let mut connection = TcpStream::connect(&company.server.url["http://".len()..]).unwrap();
    let mut writer = connection.try_clone().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| writer.write_all(requests.as_bytes()).unwrap());
        io::copy(&mut connection, &mut io::sink()).unwrap();
    });
    company.server.terminate();
    assert_eq!(company.server.exit_status(), Some(0));
    assert_eq!(company.server.log().matches("token=\"ci\"").count(), 1000);
}
