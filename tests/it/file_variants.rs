//! Tests each kind of file with different encodings, line endings, indentation and letter case.
//! Each variant has to give the same result as the clean file, or an error that names the cause.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use crate::{check::check, support::*};

const PLAIN: &str = "Plain words";
const NON_ASCII: &str = "Café Привет 日本語 👩‍💻";

/// A file, in which `NAME` stands for its type's name and `TEXT` for some prose.
struct Sample {
    path: &'static str,
    text: &'static str,
    /// The key that is written in another letter case.
    key: &'static str,
    /// Text that is in the result only if the file was understood.
    expected: &'static str,
    /// The variants that may be rejected, in addition to Latin-1 and UTF-16, which always may be.
    may_reject: &'static [&'static str],
}

struct Variant {
    name: &'static str,
    path: String,
    bytes: Vec<u8>,
    /// Text that the error has to contain. If there is none, the result has to equal the clean
    /// file's.
    cause: Option<String>,
}

impl Sample {
    /// Returns the variants, with the clean file first. `name` gives the type's name for each
    /// variant.
    fn variants(&self, name: impl Fn(&str) -> String) -> Vec<Variant> {
        let all = "clean bom crlf cr tabs marker foreign latin1 utf16 name key".split(' ');
        let is_yaml = ![".json", ".mod", ".k", "tokens"]
            .iter()
            .any(|ending| self.path.ends_with(ending));
        let all = all.filter(|variant| match *variant {
            "marker" => is_yaml,
            "key" => !self.key.is_empty(),
            "tabs" => self.text.contains("  "),
            _ => true,
        });
        all.map(|variant| self.variant(variant, &name(variant)))
            .collect()
    }

    fn variant(&self, variant: &'static str, name: &str) -> Variant {
        let with_prose = |prose| self.text.replace("NAME", name).replace("TEXT", prose);
        let (text, mut path) = (with_prose(PLAIN), self.path.replace("NAME", name));
        let upper = self.key.to_uppercase();
        let (bytes, cause): (Vec<u8>, &str) = match variant {
            "bom" => (format!("\u{feff}{text}").into(), ""),
            "crlf" => (text.replace('\n', "\r\n").into(), ""),
            "cr" => (
                text.replace('\n', "\r").into(),
                if path.ends_with(".k") {
                    "CR"
                } else {
                    "carriage return"
                },
            ),
            "tabs" => (text.replace("  ", "\t").into(), "a tab is used"),
            "marker" => (format!("---\n{text}").into(), ""),
            "foreign" => (with_prose(NON_ASCII).into(), ""),
            "latin1" => (
                with_prose("Café")
                    .chars()
                    .map(|letter| letter as u8)
                    .collect(),
                "Latin-1",
            ),
            "utf16" => {
                let marked = format!("\u{feff}{text}");
                (
                    marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                    "UTF-16",
                )
            }
            "key" => (text.replacen(self.key, &upper, 1).into(), &upper),
            _ => (text.into(), ""),
        };
        let mut cause = cause.to_owned();
        if variant == "name" {
            let (stem, ending) = path.rsplit_once('.').unwrap_or((&path, ""));
            path = format!("{stem}.{}", ending.to_uppercase());
            cause = path.rsplit('/').next().unwrap().to_owned();
        }
        let may_be_rejected =
            ["latin1", "utf16"].contains(&variant) || self.may_reject.contains(&variant);
        Variant {
            name: variant,
            path,
            bytes,
            cause: may_be_rejected.then_some(cause),
        }
    }

    /// Describes each variant that is handled wrongly. `outcome` returns a variant's result and all
    /// messages about it.
    fn failures(
        &self,
        variants: &[Variant],
        outcome: impl Fn(&Variant) -> (String, String),
    ) -> Vec<String> {
        let (clean, _) = outcome(&variants[0]);
        assert_contains(&clean, &[self.expected]);
        let failure = |variant: &Variant| {
            let (result, messages) = outcome(variant);
            let is_right = match &variant.cause {
                Some(cause) => messages.contains(cause),
                None => result.replace(NON_ASCII, PLAIN) == clean,
            };
            (!is_right).then(|| format!("{} as {}: {messages}\n{result}", self.path, variant.name))
        };
        variants.iter().filter_map(failure).collect()
    }

    /// Asserts that each variant is handled correctly, for a file that is not in a version's
    /// folder.
    fn assert_each(&self, outcome: impl Fn(&Variant) -> (String, String)) {
        let failures = self.failures(&self.variants(|_| "app".to_owned()), outcome);
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    }
}

const DEPENDENCY: &str = "# TEXT\ndependencies:\n  - name: db\n    version: ^1\n";
const LOCK: &str = "# TEXT\ndependencies:\n  - name: db\n    version: 1.0.0\n";

/// The files of one version each. Paths are relative to the type's folder.
#[rustfmt::skip]
const PACKAGES: [&[Sample]; 4] = [
    &[
        Sample { path: "v1/Chart.yaml", text: "apiVersion: v2\nname: NAME\nversion: 1.0.0\ndescription: TEXT\ndependencies:\n  - {name: db, version: ^1}\n", key: "description", expected: PLAIN, may_reject: &["tabs", "name"] },
        Sample { path: "v1/Chart.lock", text: LOCK, key: "version", expected: "db 1.0.0", may_reject: &["tabs", "name"] },
        Sample { path: "v1/values.yaml", text: "server:\n  # TEXT, in a comment.\n  port: 80\n", key: "", expected: "in a comment", may_reject: &["tabs", "name"] },
        Sample { path: "v1/values.schema.json", text: "{\n  \"properties\": {\"size\": {\"description\": \"TEXT, in a schema\"}}\n}\n", key: "description", expected: "in a schema", may_reject: &["name", "key"] },
        Sample { path: "type.yaml", text: "deprecated: TEXT, in a note\nowners:\n  - team\n", key: "deprecated", expected: "in a note", may_reject: &["tabs", "name", "key"] },
    ],
    &[
        Sample { path: "v1/Chart.yaml", text: "name: NAME\nversion: 1.0.0\ndescription: TEXT\n", key: "version", expected: PLAIN, may_reject: &["name"] },
        Sample { path: "v1/requirements.yaml", text: DEPENDENCY, key: "dependencies", expected: "db 1.0.0", may_reject: &["tabs", "name"] },
        Sample { path: "v1/requirements.lock", text: LOCK, key: "dependencies", expected: "db 1.0.0", may_reject: &["tabs", "name"] },
    ],
    &[
        Sample { path: "v1/NAME.jinja", text: "# TEXT\nresources:\n  - name: a\n    type: part:v1\n", key: "", expected: "part 1.0.0", may_reject: &["name", "tabs"] },
        Sample { path: "v1/NAME.jinja.schema", text: "info: {description: A template}\nproperties:\n  size:\n    description: TEXT\n", key: "properties", expected: PLAIN, may_reject: &["tabs", "name", "key"] },
    ],
    &[
        Sample { path: "v1/kcl.mod", text: "[package]\n  name = \"NAME\"\n  version = \"1.0.0\"\n  description = \"TEXT, in a manifest\"\n", key: "description", expected: "in a manifest", may_reject: &["cr", "name", "key"] },
        Sample { path: "v1/main.k", text: "schema App:\n  \"\"\"TEXT,\n  in a docstring.\n  \"\"\"\n  size: int = 1\n  check:\n    size > 0\n", key: "", expected: "in a docstring", may_reject: &["cr", "name"] },
    ],
];

fn messages_below(findings: &Value, folder: &str) -> String {
    let all = findings.as_array().unwrap().iter();
    let all = all.filter(|finding| finding["path"].as_str().unwrap().starts_with(folder));
    all.map(|finding| {
        format!(
            "{} {} {}\n",
            finding["path"], finding["message"], finding["help"]
        )
    })
    .collect()
}

#[test]
fn each_variant_of_a_package_file_is_read_or_clearly_rejected() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0")
        .chart("db", "1.1.0")
        .template("part", "v1", &["Service"]);
    let mut cases = Vec::new();
    for package in PACKAGES {
        for sample in package {
            let number = cases.len();
            let name = move |variant: &str| format!("type{number}-{variant}");
            let variants = sample.variants(name);
            for variant in &variants {
                let name = name(variant.name);
                let others = package.iter().filter(|other| other.path != sample.path);
                let others: Vec<_> = others.map(|other| other.variant("clean", &name)).collect();
                for file in others.iter().chain([variant]) {
                    repo.write(&format!("types/{name}/{}", file.path), &file.bytes);
                }
            }
            cases.push((sample, variants, name));
        }
    }
    repo.commit("Publish");
    let (report, server) = (check(&repo, &["--all"]), Server::start(&repo));
    let failures = cases.iter().flat_map(|(sample, variants, name)| {
        sample.failures(variants, |variant| {
            let name = name(variant.name);
            let url = format!("/api/v1/types/{name}/1.0.0");
            let version = server.get(&url).json();
            let messages = messages_below(&report["findings"], &format!("types/{name}/"));
            let mut result = ["state", "metadata", "deprecated"]
                .map(|key| version[key].to_string())
                .concat();
            for dependency in version["dependencies"].as_array().into_iter().flatten() {
                result +=
                    &format!("{} {}", dependency["name"], dependency["version"]).replace('"', "");
            }
            result +=
                &(server.get(&format!("{url}/models")).json()["models"].to_string() + &messages);
            // A YAML document marker moves every line down by one.
            let lines = regex::Regex::new(r#""line":\d+"#).unwrap();
            (
                lines.replace_all(&result, "").replace(&name, "NAME"),
                messages,
            )
        })
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn each_variant_of_the_settings_file_is_read_or_clearly_rejected() {
    let sample = Sample {
        path: "charthouse.yaml",
        text: "# TEXT\nrules:\n  schema-missing: error\n",
        key: "rules",
        expected: "\"schema-missing\": \"error\"",
        may_reject: &["tabs", "name", "key"],
    };
    sample.assert_each(|variant| {
        let repo = Repo::new();
        repo.chart("db", "1.0.0")
            .write(&variant.path, &variant.bytes)
            .commit("Publish");
        let findings = &check(&repo, &["--all"])["findings"];
        let levels = column(findings, "rule")
            .into_iter()
            .zip(column(findings, "level"));
        (
            format!("{:?}", BTreeMap::from_iter(levels)),
            messages_below(findings, ""),
        )
    });
}

/// Runs the program in a folder that contains `variant` and `app`, a template that outputs its
/// properties.
fn run_with_template(variant: &Variant, args: &[&str]) -> (String, String) {
    let repo = Repo::new();
    let template = "resources:\n- {name: a, type: Note, properties: {{ properties | tojson }} }\n";
    repo.write("app/app.jinja", template)
        .write(&variant.path, &variant.bytes);
    let run = charthouse_with(args, |command| command.current_dir(repo.path()));
    (run.stdout.clone(), run.stdout + &run.stderr)
}

#[test]
fn each_variant_of_a_values_file_is_read_or_clearly_rejected() {
    let sample = Sample {
        path: "mine.yaml",
        text: "note:\n  text: TEXT\n",
        key: "",
        expected: PLAIN,
        may_reject: &["tabs"],
    };
    sample.assert_each(|variant| {
        run_with_template(
            variant,
            &["render", "./app", "--format", "json", "-f", &variant.path],
        )
    });
}

#[test]
fn each_variant_of_a_test_case_file_is_read_or_clearly_rejected() {
    let sample = Sample {
        path: "app/tests/a.yaml",
        text: "cases:\n  - name: TEXT\n    values: {note: 1}\n    assert: [{path: properties.note, equals: 1}]\n",
        key: "cases",
        expected: "2 passed",
        may_reject: &["tabs", "key"],
    };
    sample.assert_each(|variant| {
        let (result, messages) = run_with_template(variant, &["test", "./app"]);
        (
            result.split_whitespace().collect::<Vec<_>>().join(" "),
            messages,
        )
    });
}

#[test]
fn each_variant_of_the_token_file_is_read_or_clearly_rejected() {
    let sample = Sample {
        path: "tokens",
        text: "# TEXT\nci:  first\nTEXT:second\n",
        key: "",
        expected: "[200, 200, 401]",
        may_reject: &[],
    };
    sample.assert_each(|variant| {
        let folder = temp_dir();
        let file = folder.path().join(&variant.path);
        fs::write(&file, &variant.bytes).unwrap();
        let args = [arg(folder.path()), "--preview", "--tokens", arg(&file)];
        if variant.cause.is_some() {
            let args = [&["serve", "--listen", "127.0.0.1:0"], &args[..]].concat();
            return (String::new(), charthouse(&args).exits(2).stderr);
        }
        let server = Server::serve(&args, &[]);
        let statuses = ["Bearer first", "Bearer second", "Bearer third"].map(|token| {
            server
                .request("GET", "/metrics", &[("Authorization", token)], &[])
                .status
        });
        (format!("{statuses:?}"), String::new())
    });
}
