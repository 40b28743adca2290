//! Joins a release's documents into the text that `helm template` prints.

use charthouse_core::shorten;
use charthouse_syntax::{glob::Glob, text};

use super::{
    documents::{self, Document, Role},
    templates::RenderedFile,
};
use crate::{
    analysis::render::{
        chart_error::{ChartError, ChartErrorKind},
        options::ChartSettings,
        output::Output,
        place::Place,
    },
    package::ChartInstance,
};

const SOURCE_PREFIX: &str = "# Source: ";

pub(super) fn assemble(
    top: &ChartInstance<'_>,
    files: &[RenderedFile],
    settings: &ChartSettings,
) -> Result<Output, ChartError> {
    let documents = documents::sorted(files)?;
    let mut writer = Writer {
        output: Output::default(),
        has_origins: settings.source_map,
    };
    if settings.include_crds {
        writer.crds(top, &top.chart.name)?;
    }
    let with_role = |role| {
        documents
            .iter()
            .filter(move |document| document.role == role)
    };
    with_role(Role::Resource).for_each(|document| writer.document(document));
    writer.trim_end();
    if settings.hooks {
        with_role(Role::Hook).for_each(|document| writer.document(document));
    }
    for document in &documents {
        if let Role::UnknownHook(events) = &document.role {
            let (path, events) = (&document.file.path, shorten(events, 80));
            let warning =
                format!("{path}: a document is left out, because Helm has no hook `{events}`");
            writer.output.warnings.push(warning);
        }
    }
    match settings.show_only.is_empty() {
        true => Ok(writer.output),
        false => writer.only(&settings.show_only),
    }
}

struct Writer {
    output: Output,
    has_origins: bool,
}

impl Writer {
    /// Writes `text` and a line break. `origins` starts with that of its first line.
    fn write(&mut self, text: &str, origins: &[Vec<Place>]) {
        self.output.text.extend([text, "\n"]);
        if self.has_origins {
            let padded = origins.iter().cloned().chain(std::iter::repeat(Vec::new()));
            self.output
                .origins
                .extend(padded.take(text.split('\n').count()));
        }
    }

    fn document(&mut self, document: &Document<'_>) {
        self.write(&format!("---\n{SOURCE_PREFIX}{}", document.file.name), &[]);
        let origins = document.file.origins.get(document.first_line..);
        self.write(document.text, origins.unwrap_or_default());
    }

    /// Leaves exactly one line break at the end.
    fn trim_end(&mut self) {
        let Output { text, origins, .. } = &mut self.output;
        text.truncate(text.trim_end().len());
        if self.has_origins {
            origins.resize(text.split('\n').count(), Vec::new());
        }
        text.push('\n');
    }

    /// Writes the files in `crds/` as they are.
    fn crds(&mut self, instance: &ChartInstance<'_>, full_name: &str) -> Result<(), ChartError> {
        let chart = instance.chart;
        for (path, blob) in chart.crd_files() {
            let text = text::decode(blob.bytes()).map_err(|error| {
                let message = format!("{}{path}: {}", chart.folder, error.message);
                ChartError::new(ChartErrorKind::Output, message, error.help)
            })?;
            self.write(
                &format!("---\n{SOURCE_PREFIX}{full_name}/{path}\n{text}"),
                &[],
            );
        }
        instance
            .subcharts
            .iter()
            .try_for_each(|(declared, subchart)| {
                self.crds(subchart, &format!("{full_name}/charts/{}", declared.key()))
            })
    }

    /// Keeps the documents from the files that `patterns` match, in the order of the patterns.
    fn only(mut self, patterns: &[String]) -> Result<Output, ChartError> {
        let (text, origins) = (
            std::mem::take(&mut self.output.text),
            std::mem::take(&mut self.output.origins),
        );
        let documents: Vec<_> = documents::split(text.as_bytes()).collect();
        for pattern in patterns {
            let (glob, length) = (Glob::parse(pattern), self.output.text.len());
            let (mut counted, mut first_line) = (0, 0);
            for range in &documents {
                first_line += text[counted..range.start].matches('\n').count();
                counted = range.start;
                let document = &text[range.clone()];
                if (glob.as_ref().zip(source(document)))
                    .is_some_and(|(glob, path)| glob.matches(path))
                {
                    self.write("---", &[]);
                    self.write(document, origins.get(first_line..).unwrap_or_default());
                }
            }
            if self.output.text.len() == length {
                return Err(ChartError::new(
                    ChartErrorKind::Release,
                    format!("no document comes from `{pattern}`"),
                    "give a path such as templates/service.yaml, and values that enable it",
                ));
            }
        }
        Ok(self.output)
    }
}

/// Returns the file that a document's comment names, without the name of the top-level chart.
fn source(document: &str) -> Option<&str> {
    let name = document.split_once(SOURCE_PREFIX)?.1.lines().next()?;
    Some(name.split_once('/')?.1)
}
