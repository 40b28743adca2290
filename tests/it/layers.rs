//! Tests the structure of the source code: imports follow the flow of data, and files form no
//! cycle.

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;

use crate::support::imports::{Module, ModuleGraph};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the imports that go from a child of `parent` to a child that is declared after it.
fn backward_imports(graph: &ModuleGraph, parent: &[&str]) -> Vec<String> {
    let parent: Module = parent.iter().map(|name| name.to_string()).collect();
    let order = graph.children(&parent);
    let rank = |module: &Module| {
        let child = module.strip_prefix(&parent[..])?.first()?;
        order.iter().position(|name| name == child)
    };
    (graph.imports().into_iter())
        .filter(|(from, to)| rank(from).zip(rank(to)).is_some_and(|(from, to)| from < to))
        .map(|(from, to)| format!("{} imports {}", from.join("::"), to.join("::")))
        .collect()
}

/// Returns the imports that are part of a cycle, or that lead from one cycle to another.
fn cyclic_imports(graph: &ModuleGraph) -> Vec<String> {
    let mut imports = graph.imports();
    loop {
        let (importing, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importing.contains(to));
        if imports.len() == before {
            let describe = |(from, to): (Module, Module)| {
                format!("{} imports {}", from.join("::"), to.join("::"))
            };
            return imports.into_iter().map(describe).collect();
        }
    }
}

#[test]
fn no_module_imports_from_a_later_one() {
    let graph = ModuleGraph::read(&root().join("src"));
    assert_eq!(
        graph.children(&Module::new()),
        [
            "sys",
            "package",
            "analysis",
            "registry",
            "api",
            "authoring",
            "web",
            "client",
            "cli"
        ]
    );
    for parent in [
        &[][..],
        &["analysis"],
        &["registry"],
        &["authoring"],
        &["web"],
    ] {
        assert_eq!(backward_imports(&graph, parent), [""; 0]);
    }
}

#[test]
fn files_do_not_import_each_other_in_a_cycle() {
    let crates = fs::read_dir(root().join("crates")).unwrap();
    for folder in crates
        .map(|entry| entry.unwrap().path())
        .chain([root().to_owned()])
    {
        let graph = ModuleGraph::read(&folder.join("src"));
        assert!(!graph.imports().is_empty(), "{folder:?}");
        assert_eq!(cyclic_imports(&graph), [""; 0], "{folder:?}");
    }
}

#[test]
fn a_cycle_through_a_re_export_is_detected() {
    let folder = tempfile::tempdir().unwrap();
    for (file, code) in [
        ("lib.rs", "mod a; mod b; mod c; pub use b::B as Alias;"),
        ("a.rs", "use crate::{Alias}; pub struct A(Alias);"),
        (
            "b.rs",
            "use super::a; pub struct B; fn f() { vec![a::A::new()]; }",
        ),
        ("c.rs", "struct C(crate::a::A);"),
    ] {
        fs::write(folder.path().join(file), code).unwrap();
    }
    let graph = ModuleGraph::read(folder.path());
    assert_eq!(cyclic_imports(&graph), ["a imports b", "b imports a"]);
    assert_eq!(backward_imports(&graph, &[]), ["a imports b"]);
}

/// Returns the files under `src/` that match `pattern` and are outside the `allowed` folders.
fn matches_outside(pattern: &str, allowed: &[&str]) -> Vec<String> {
    let src = root().join("src");
    let pattern = Regex::new(pattern).unwrap();
    let mut matches: Vec<String> = (ModuleGraph::read(&src).files())
        .filter(|file| pattern.is_match(&fs::read_to_string(file).unwrap()))
        .map(|file| file.strip_prefix(&src).unwrap().display().to_string())
        .collect();
    assert!(!matches.is_empty(), "nothing matches {pattern}");
    matches.retain(|file| !allowed.iter().any(|folder| file.starts_with(folder)));
    matches
}

/// Checks that the server can't start a program for a package, which happens only through these.
#[test]
fn only_commands_reach_the_code_that_starts_programs() {
    let runs_templates = r"\bRenderer\b|\b(cases|check)::|::(cases|check)\b[,;}]|check_dependency_values|expand_jinja|jinja::worker";
    let allowed = [
        "lib.rs",
        "package/",
        "analysis/render/",
        "authoring/author/add.rs",
        "authoring/author/publish/",
        "authoring/cases/",
        "authoring/check/",
        "cli/",
    ];
    assert_eq!(matches_outside(runs_templates, &allowed), [""; 0]);
}

/// What is published must not change when rendering improves.
#[test]
fn admission_does_not_render() {
    let renders = r"\b(LoadedChart|Simulator|Renderer|PreparedChart|Evaluator)\b|\b(images|diff)::(of_version|compare)";
    let allowed = ["analysis/", "api/", "authoring/", "cli/"];
    assert_eq!(matches_outside(renders, &allowed), [""; 0]);
}

#[test]
fn only_the_command_line_uses_clap() {
    assert_eq!(matches_outside(r"\bclap(_complete)?::", &["cli/"]), [""; 0]);
}
