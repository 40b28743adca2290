//! Generates a registry of charts that are about the size of real ones, and the same on every run.

use std::{fmt::Write, path::PathBuf};

use anyhow::Result;

use crate::registry::{Import, Registry};

const WORDS: [&str; 16] = [
    "cache",
    "queue",
    "proxy",
    "metrics",
    "backup",
    "ingress",
    "storage",
    "search",
    "gateway",
    "stream",
    "secrets",
    "mail",
    "cluster",
    "exporter",
    "dashboard",
    "scheduler",
];

/// Returns a word that is determined by `seed`, and that doesn't compress unrealistically well.
fn word(seed: usize) -> &'static str {
    WORDS[crc32fast::hash(&(seed as u64).to_le_bytes()) as usize % WORDS.len()]
}

pub(crate) fn name(index: usize) -> String {
    format!("{}-{index}", word(index))
}

/// Creates a registry with one commit for each version. Every fifth type depends on the first.
pub(crate) fn registry(folder: PathBuf, types: usize, versions: usize) -> Result<Registry> {
    registry_of(folder, &Vec::from_iter(0..types), versions)
}

/// Creates a registry of the types with these indexes, which must include 0.
pub(crate) fn registry_of(folder: PathBuf, types: &[usize], versions: usize) -> Result<Registry> {
    let registry = Registry::create(folder)?;
    registry.commit("main", |import| {
        for minor in 0..versions {
            for &index in types {
                import.begin()?;
                chart(import, index, minor)?;
            }
        }
        Ok(())
    })?;
    Ok(registry)
}

/// Adds version `1.minor.0` of the type `index`, which has one parameter more than the one before.
pub(crate) fn chart(import: &mut Import, index: usize, minor: usize) -> Result<()> {
    let (name, version) = (name(index), format!("1.{minor}.0"));
    let mut file =
        |path: &str, text: &str| import.file(&format!("types/{name}/{version}/{path}"), text);
    let sentence = |seed: usize| {
        (0..9)
            .map(|n| word(seed * 9 + n))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut manifest = format!(
        "apiVersion: v2\nname: {name}\nversion: {version}\ndescription: {}\n",
        sentence(index)
    );
    if index % 5 == 4 {
        write!(
            manifest,
            "dependencies:\n  - name: {}\n    version: ^1\n",
            self::name(0)
        )?;
    }
    file("Chart.yaml", &manifest)?;

    let (mut values, mut readme) = (String::new(), format!("# {name}\n\n"));
    let mut templates = vec![String::new(); 8];
    for number in 0..60 + minor {
        let seed = index * 1000 + number;
        let (key, about) = (format!("{}{number}", word(seed)), sentence(seed));
        let check = crc32fast::hash(about.as_bytes());
        writeln!(
            values,
            "# -- {about}\n{key}:\n  enabled: true\n  value: v{check:x}"
        )?;
        writeln!(readme, "- `{key}.value`: {about} (v{check:x})")?;
        writeln!(
            templates[number % 8],
            "  {{{{- if .Values.{key}.enabled }}}}\n  {key}: {{{{ .Values.{key}.value | quote }}}}\n  {{{{- end }}}}"
        )?;
    }
    file("values.yaml", &values)?;
    file("README.md", &readme)?;
    for (number, data) in templates.iter().enumerate() {
        let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}";
        file(
            &format!("templates/part-{number}.yaml"),
            &format!("{head}-{name}-{number}\ndata:\n{data}"),
        )?;
    }
    Ok(())
}
