//! Imports follow the flow of data.

use std::{fs, path::Path};

use regex::Regex;

fn sources(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![fs::read_to_string(path.with_extension("rs")).unwrap_or_default()],
    }
}

#[test]
fn no_module_imports_from_a_later_one() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    let order: Vec<&str> = lib
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    assert_eq!((order[0], order[order.len() - 1]), ("domain", "cli"));

    for (index, module) in order.iter().enumerate().take(order.len() - 1) {
        let later = order[index + 1..].join("|");
        // Either `crate::later`, or a top-level item of a `use crate::{…}` as rustfmt lays it out.
        let pattern = format!(
            r"crate::({later})\b|crate::\{{(.*, )?({later})\b|crate::\{{\n(( .*\n)*?)    ({later})\b"
        );
        let import = Regex::new(&pattern).unwrap();
        let files = sources(&src.join(module));
        assert!(
            files.iter().any(|text| !text.is_empty()),
            "{module} has no source"
        );
        for text in files {
            assert_eq!(
                import.find(&text).map(|found| found.as_str()),
                None,
                "in {module}"
            );
        }
    }
}

/// A package's code runs only through these, so the server can't run any.
#[test]
fn only_commands_reach_what_runs_templates() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let runs = Regex::new(
        r"\b(render|cases|check)::|crate::(render|cases|check)\b|check_passed_values|\.jinja\(|jinja::worker",
    )
    .unwrap();
    let allowed = [
        "lib", "syntax", "package", "render", "cases", "check", "cli",
    ];
    for entry in fs::read_dir(&src).unwrap() {
        let module = entry.unwrap().path();
        if !allowed.iter().any(|it| module.file_stem().unwrap() == *it) {
            for text in sources(&module) {
                assert_eq!(runs.find(&text).map(|it| it.as_str()), None, "{module:?}");
            }
        }
    }
    assert!(sources(&src.join("cli")).iter().any(|it| runs.is_match(it)));
}
