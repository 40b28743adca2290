//! The evaluator ends for any template, gives the same result each time, and explains its errors.

use charthouse_gotemplate::{
    Arena, Capabilities, Environment, Evaluator, Heap, MapType, RenderError, Rendered, TemplateSet,
    Value,
};
use charthouse_syntax::yaml::{self, Dialect};

use crate::assert_readable;

const VALUES: &str = include_str!("../../crates/gotemplate/tests/it/values.yaml");

pub fn render(input: &[u8]) {
    match (run(input, false), run(input, true)) {
        (Ok(plain), Ok(mapped)) => {
            assert_eq!(plain.text, mapped.text);
            let lines = mapped.text.split(|byte| *byte == b'\n');
            assert_eq!(lines.count(), mapped.origins.len());
        }
        // A source map uses some of the budget.
        (_, Err(error)) if matches!(error.kind, charthouse_gotemplate::ErrorKind::Limit(_)) => {}
        (Err(plain), Err(mapped)) => {
            assert_eq!(plain, mapped);
            assert_readable(&plain.help);
            let outermost = plain.frames.last().expect("an error has a place");
            let lines = input.split(|byte| *byte == b'\n').count();
            assert!((1..=lines).contains(&(outermost.position.line as usize)));
        }
        _ => panic!("a source map must not decide whether a template renders"),
    }
}

fn run(source: &[u8], has_source_map: bool) -> Result<Rendered, RenderError> {
    let arena = Arena::new();
    let heap = Heap::new(&arena);
    let mut templates = TemplateSet::default();
    templates.add(&heap, "main", source)?;
    let document = yaml::parse(VALUES, Dialect::Helm).expect("the values are YAML");
    let Value::Map(values) = heap.document(&document.value)? else {
        unreachable!("the values are a map");
    };
    let files = heap.map(MapType::Files, &[(b"conf/a.ini", Value::Bytes(b"a\nb"))])?;
    let context = [
        (
            &b"Values"[..],
            Value::Map(values.with_type(MapType::Values)),
        ),
        (b"Files", Value::Map(files)),
        (b"Capabilities", Capabilities::default().to_value(&heap)?),
    ];
    let context = Value::Map(heap.map(MapType::Values, &context)?);
    let environment = Environment::repeatable(0);
    let mut evaluator = Evaluator::new(&heap, &templates, &environment, values);
    if has_source_map {
        evaluator = evaluator.with_source_map();
    }
    evaluator.render("main", context)
}
