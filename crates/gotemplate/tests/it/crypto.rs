//! Tests of random data, keys and certificates, and of their placeholders.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Write as _},
    path::Path,
    process::Command,
};

use charthouse_core::limits::CHART_KEYS;
use charthouse_gotemplate::{Environment, ErrorKind, Limit};
use tempfile::TempDir;

use crate::support::{render, render_in};

fn action(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

fn with_seed(seed: u64, source: &str) -> String {
    String::from_utf8(render_in(&Environment::repeatable(seed), source).unwrap()).unwrap()
}

/// Returns a folder to run OpenSSL in, or `None` if the test is skipped because it is missing.
fn openssl_folder() -> Option<TempDir> {
    if Command::new("openssl").arg("version").output().is_ok() {
        return Some(tempfile::tempdir().unwrap());
    }
    let may_skip = env::var_os("CHARTHOUSE_TEST_NO_SKIP").is_none();
    assert!(
        may_skip,
        "openssl is not on PATH, and CHARTHOUSE_TEST_NO_SKIP is set"
    );
    // The test runner hides what `eprintln!` prints.
    io::stderr()
        .write_all(b"SKIPPED a test: openssl is not on PATH\n")
        .unwrap();
    None
}

fn openssl(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new("openssl");
    let output = command
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Runs `source`, which sets `$ca` and `$leaf`, and checks that they form a chain.
fn verify_chain(folder: &Path, source: &str) {
    let output = render(&format!(
        "{source}{}",
        action("print $ca.Cert `|` $leaf.Cert `|` $leaf.Key")
    ));
    for (name, text) in ["ca", "leaf", "key"].iter().zip(output.unwrap().split('|')) {
        fs::write(folder.join(name), text).unwrap();
    }
    let verdict = openssl(
        folder,
        "verify -check_ss_sig -purpose sslserver -CAfile ca leaf",
    );
    assert_eq!(verdict.trim(), "leaf: OK");
    assert_eq!(
        openssl(folder, "x509 -in leaf -noout -pubkey"),
        openssl(folder, "pkey -in key -pubout")
    );
}

#[test]
fn openssl_accepts_a_generated_chain() {
    let Some(folder) = openssl_folder() else {
        return;
    };
    let source = r#"{{ $ca := genCA "my ca" 36500 }}
        {{- $leaf := genSignedCert "*.é" nil .Values.names 10 $ca }}"#;
    verify_chain(folder.path(), source);
    let leaf = openssl(folder.path(), "x509 -in leaf -noout -text");
    for expected in [
        "(2048 bit)",
        "sha256WithRSA",
        "CA:FALSE",
        "Authority Key Identifier",
        "DNS:b, DNS:a, DNS:c",
    ] {
        assert!(leaf.contains(expected), "{expected} in {leaf}");
    }
}

#[test]
fn generated_keys_on_curves_sign_certificates() {
    let Some(folder) = openssl_folder() else {
        return;
    };
    for (ca, leaf) in [("ecdsa", "ed25519"), ("ed25519", "ecdsa")] {
        let ca = action(&format!(
            "$ca := genPrivateKey `{ca}` | genCAWithKey `ca` 1"
        ));
        let leaf =
            format!("$leaf := genPrivateKey `{leaf}` | genSignedCertWithKey `a` nil nil 1 $ca");
        verify_chain(folder.path(), &(ca + &action(&leaf)));
    }
}

#[test]
fn an_authority_from_openssl_signs_certificates() {
    let Some(folder) = openssl_folder() else {
        return;
    };
    for key in ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384", "ed25519"] {
        let arguments = format!("req -x509 -nodes -subj /O=Own/CN=ca -keyout - -newkey {key}");
        let both = openssl(folder.path(), &arguments);
        let (key, certificate) = both.split_at(both.find("-----BEGIN CERT").unwrap());
        let ca = format!("$ca := buildCustomCert (b64enc `{certificate}`) (b64enc `{key}`)");
        let leaf = "$leaf := genSignedCertWithKey `a` nil nil 1 $ca $ca.Key";
        verify_chain(folder.path(), &(action(&ca) + &action(leaf)));
        assert!(
            with_seed(0, &(action(&ca) + &action(leaf) + "{{ $leaf.Cert }}"))
                .contains("CERTIFICATE")
        );
    }
}

#[test]
fn openssl_accepts_generated_keys() {
    let Some(folder) = openssl_folder() else {
        return;
    };
    for (key_type, label, size) in [
        ("rsa", "RSA", 4096),
        ("dsa", "DSA", 2048),
        ("ecdsa", "EC", 256),
    ] {
        let key = render(&action(&format!("genPrivateKey `{key_type}`"))).unwrap();
        assert!(key.starts_with(&format!("-----BEGIN {label} PRIVATE KEY-----\n")));
        fs::write(folder.path().join("key"), key).unwrap();
        let text = openssl(folder.path(), "pkey -in key -check -noout -text");
        assert!(text.contains(&format!("({size} bit")), "{key_type}");
    }
}

#[test]
fn a_password_matches_its_hash() {
    let line = render("{{ htpasswd `me` `secret` }}").unwrap();
    assert!(bcrypt::verify("secret", line.strip_prefix("me:").unwrap()).unwrap());
}

#[test]
fn random_text_uses_its_whole_alphabet_evenly() {
    for (expression, size) in [
        ("randNumeric 20000", 10),
        ("randAlpha 104000", 52),
        ("randAlphaNum 124000", 62),
        ("randAscii 190000", 95),
    ] {
        let mut counts = BTreeMap::new();
        for byte in render(&action(expression)).unwrap().bytes() {
            *counts.entry(byte).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), size);
        // This is over 7 standard deviations.
        assert!(
            counts.values().all(|count| (1680..2320).contains(count)),
            "{expression}"
        );
    }
}

#[test]
fn shuffling_gives_every_order() {
    let output = render("{{ range 300 }}{{ shuffle `abc` }} {{ end }}").unwrap();
    for order in ["abc", "acb", "bac", "bca", "cab", "cba"] {
        assert!(output.contains(order), "{order}");
    }
}

/// Expressions, each with how many characters are the same for every seed, apart from the lines
/// around a PEM body.
const VARYING: &[(&str, usize)] = &[
    ("randNumeric 1", 0),
    ("randAlpha 50", 0),
    ("randAlphaNum 50", 0),
    ("randAscii 50", 0),
    ("randInt 0 2", 0),
    ("randBytes 31", 2),
    ("randBytes 30 | b64dec | printf `%x`", 0),
    ("shuffle `abracadabra`", 0),
    ("uuidv4", 5),
    ("bcrypt `a`", 7),
    ("htpasswd `me` `a`", 10),
    ("derivePassword 1 `long` `a` `b` `c`", 0),
    ("encryptAES `key` `over sixteen bytes`", 0),
    ("genPrivateKey `rsa`", 2),
    ("genPrivateKey `dsa`", 0),
    ("genPrivateKey `ecdsa`", 2),
    ("genPrivateKey `ed25519`", 0),
    ("(genCA `a` 1).Key", 0),
    ("(genCA `ab` 1).Cert", 0),
    ("(genSignedCert `ab` nil nil 1 (genCA `a` 1)).Cert", 0),
    ("now | date `060102150405`", 0),
    ("now | date `03PM002`", 1),
    ("now.UnixNano", 0),
    ("now.Weekday | printf `%.3s`", 0),
    ("htmlDate nil", 4),
];

#[test]
fn placeholders_repeat_for_a_seed_and_differ_everywhere_for_the_other() {
    for (expression, fixed) in VARYING {
        let source = action(expression);
        let [first, second] = [0, 1].map(|seed| with_seed(seed, &source));
        assert_eq!(first, with_seed(0, &source));
        assert_eq!(first.len(), second.len(), "{expression}");
        let lines = first
            .lines()
            .zip(second.lines())
            .filter(|(line, _)| !line.starts_with("-----"));
        let pairs = lines.flat_map(|(first, second)| first.bytes().zip(second.bytes()));
        assert_eq!(
            pairs.filter(|(a, b)| a == b).count(),
            *fixed,
            "{expression}"
        );
    }
}

#[test]
fn the_environment_notes_whether_a_result_depends_on_it() {
    let is_used = |expression| {
        let environment = Environment::repeatable(0);
        render_in(&environment, &action(expression)).unwrap();
        environment.was_used()
    };
    for (expression, _) in VARYING
        .iter()
        .chain(&[("ago 0", 0), ("toDate `` `` | durationRound", 0)])
    {
        assert!(is_used(expression), "{expression}");
    }
    for expression in [
        "sha256sum `a`",
        "date `2006` 0",
        "toDate `2006` `2020`",
        "durationRound `1h`",
    ] {
        assert!(!is_used(expression), "{expression}");
    }
}

#[test]
fn placeholders_are_input_to_other_functions_but_are_not_real() {
    for seed in [0, 1] {
        let source = "{{ encryptAES `key` `text` | decryptAES `key` }}";
        assert_eq!(with_seed(seed, source), "text");
        let output = with_seed(seed, "{{ $ca := genCA `a` 1 }}{{ $ca.Cert }}|{{ $ca.Key }}");
        let (certificate, key) = output.split_once('|').unwrap();
        let source = action(&format!(
            "(genPrivateKey `ed25519` | genSignedCertWithKey `b` nil nil 1 \
             (buildCustomCert (b64enc `{certificate}`) (b64enc `{key}`))).Cert"
        ));
        assert!(with_seed(seed, &source).starts_with("-----BEGIN CERTIFICATE-----\n"));
        let error = render(&source).unwrap_err().to_string();
        assert!(error.contains("can't read the certificate"), "{error}");
        let error = render(&action(&format!("genCAWithKey `a` 1 `{key}`"))).unwrap_err();
        assert!(
            error.to_string().contains("can't read the private key"),
            "{error}"
        );
    }
}

fn limit(source: &str) -> Option<Limit> {
    match render_in(&Environment::repeatable(0), source).err()?.kind {
        ErrorKind::Limit(limit) => Some(limit),
        other => panic!("{source}: {other:?}"),
    }
}

#[test]
fn the_number_of_slow_operations_is_limited() {
    for expression in [
        "genCA `a` 1",
        "genPrivateKey `rsa`",
        "bcrypt `a`",
        "derivePassword 1 `pin` `` `` ``",
    ] {
        let repeated =
            |count| format!("{{{{ range {count} }}}}{}{{{{ end }}}}", action(expression));
        assert_eq!(limit(&repeated(CHART_KEYS)), None, "{expression}");
        assert_eq!(
            limit(&repeated(CHART_KEYS + 1)),
            Some(Limit::Keys),
            "{expression}"
        );
    }
}

#[test]
fn large_results_are_refused() {
    for source in [
        "{{ randAlphaNum 9223372036854775807 }}",
        "{{ randAscii 100000000 }}",
        "{{ randBytes 9223372036854775807 }}",
        "{{ $s := `a` }}{{ range 99 }}{{ $s = b64enc $s }}{{ end }}",
        "{{ $s := `a` }}{{ range 99 }}{{ $s = b32enc $s }}{{ end }}",
        "{{ $s := printf `%1000000s` `` }}{{ range 99 }}{{ $_ := toDate $s `x` }}{{ end }}",
        "{{ $s := printf `%1000000s` `` }}{{ range 99 }}{{ $_ := dateModify $s now }}{{ end }}",
        "{{ $s := printf `%1000000s` `` }}{{ date (print $s $s $s $s $s) 0 }}",
    ] {
        assert!(limit(source).is_some(), "{source}");
    }
}
