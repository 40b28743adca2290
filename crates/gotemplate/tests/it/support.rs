//! Renders templates with the values in `values.yaml`.

use charthouse_gotemplate::{
    Arena, Capabilities, Environment, Evaluator, Heap, MapType, RenderError, Rendered, TemplateSet,
    Value,
};
use charthouse_syntax::yaml::{self, Dialect};

pub(crate) const VALUES: &str = include_str!("values.yaml");

/// The contents of `.Files`.
pub(crate) const FILES: &[(&str, &[u8])] = &[
    ("README.md", b"# Title\n\nText\n"),
    ("conf/a.ini", b"key = value\r\nother = 2"),
    ("conf/b.yaml", b"a: 1\nb: [x, y]\n"),
    ("conf/deep/a.ini", b"deep\n"),
    ("conf/empty", b""),
    ("logo.bin", b"\x89\x00\xff"),
];

/// Renders the last of `files`, and passes its output to `inspect`.
pub(crate) fn render_files<T>(
    files: &[(&str, &str)],
    environment: &Environment,
    inspect: impl FnOnce(Rendered) -> T,
) -> Result<T, RenderError> {
    let arena = Arena::new();
    let heap = Heap::new(&arena);
    let mut templates = TemplateSet::default();
    for (name, source) in files {
        templates.add(&heap, name, source.as_bytes())?;
    }
    let document = yaml::parse(VALUES, Dialect::Helm).unwrap().value;
    let Value::Map(values) = heap.document(&document)? else {
        unreachable!("the values are a map");
    };
    let contents = FILES
        .iter()
        .map(|(path, bytes)| (path.as_bytes(), Value::Bytes(bytes)));
    let contents = heap.map(MapType::Files, &contents.collect::<Vec<_>>())?;
    let context = [
        (&b"Files"[..], Value::Map(contents)),
        (b"Values", Value::Map(values.with_type(MapType::Values))),
        (b"Capabilities", Capabilities::default().to_value(&heap)?),
    ];
    let context = Value::Map(heap.map(MapType::Values, &context)?);
    let mut evaluator = Evaluator::new(&heap, &templates, environment, values).with_source_map();
    evaluator
        .render(files.last().unwrap().0, context)
        .map(inspect)
}

/// Renders `source` through `include`, which keeps `<no value>`.
pub(crate) fn render_in(environment: &Environment, source: &str) -> Result<Vec<u8>, RenderError> {
    let files = [
        ("case", source),
        ("main", r#"{{ include "case" . | printf "%x" }}"#),
    ];
    render_files(&files, environment, |rendered| {
        hex::decode(rendered.text).unwrap()
    })
}

pub(crate) fn render(source: &str) -> Result<String, RenderError> {
    render_files(&[("main", source)], &Environment::real(), |rendered| {
        String::from_utf8(rendered.text).unwrap()
    })
}
