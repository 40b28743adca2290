//! Properties of the parsers for Go templates, KCL and YAML.

use charthouse_core::Position;
use charthouse_syntax::{
    SyntaxError,
    kcl::{self, Type, bounds, docstring},
    text,
    yaml::{self, Dialect},
};

use crate::assert_readable;

/// The number of characters in each line.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.split('\n').map(|line| line.chars().count()).collect())
    }

    #[track_caller]
    fn assert_contains(&self, at: Position) {
        let length = self.0[at.line as usize - 1];
        assert!((1..=length + 1).contains(&(at.column as usize)), "{at:?}");
    }

    #[track_caller]
    fn assert_explained(&self, error: &SyntaxError) {
        assert_readable(&error.message);
        assert_readable(&error.help);
        self.assert_contains(error.position.expect("an error has a position"));
    }
}

pub fn gotemplate(input: &[u8]) {
    let lines = Lines::of(&String::from_utf8_lossy(input));
    let arena = charthouse_gotemplate::Arena::new();
    let template = match charthouse_gotemplate::parse(&arena, input) {
        Ok(template) => template,
        Err(error) => return lines.assert_explained(&error),
    };
    for error in template.unknown_functions() {
        lines.assert_explained(&error);
    }
    let defines = template.defines().into_iter().map(|(_, at)| at).collect();
    let uses = template
        .value_uses()
        .into_iter()
        .map(|usage| usage.position)
        .collect();
    for positions in [defines, uses] as [Vec<Position>; 2] {
        assert!(positions.is_sorted());
        positions
            .into_iter()
            .for_each(|at| lines.assert_contains(at));
    }
    // A template that parses has closed every block, so one more `end` must be an error.
    let extended = [input, b"\n{{ end }}"].concat();
    let error =
        charthouse_gotemplate::parse(&arena, &extended).expect_err("nothing is left to end");
    assert_eq!(
        error.position.map(|at| at.line as usize),
        Some(lines.0.len() + 1)
    );
}

pub fn kcl(input: &[u8]) {
    let Ok(source) = text::decode(input) else {
        return;
    };
    let lines: Vec<&str> = source.split('\n').collect();
    let line = |number: u32| lines[number as usize - 1];
    let file = kcl::parse(source);
    for import in &file.imports {
        assert!(source[..import.offset].contains("import"));
    }
    assert!(file.declarations.is_sorted_by(|a, b| a.line < b.line));
    assert!(
        file.declarations
            .iter()
            .map(|declaration| declaration.size)
            .sum::<usize>()
            <= source.len()
    );
    for declaration in &file.declarations {
        let keywords = ["schema", "mixin", "protocol", "type"];
        assert!(
            keywords
                .iter()
                .any(|keyword| line(declaration.line).contains(keyword))
        );
        for attribute in &declaration.attributes {
            assert!(attribute.line > declaration.line && !line(attribute.line).is_empty());
            if let Some(annotation) = &attribute.annotation {
                // The text that a page shows must parse to the type that the schema uses.
                let shown = Type::parse(annotation.text).unwrap_or(Type::Any);
                assert_eq!(shown, annotation.parsed);
            }
            if let Some(code) = attribute.default {
                let (literal, instance) = (kcl::literal(code), kcl::instance(code));
                assert!(literal.is_none() || literal == instance);
            }
        }
        for check in &declaration.checks {
            assert!(
                bounds::extract(check)
                    .iter()
                    .all(|bound| check.contains(&bound.attribute))
            );
        }
        if let Some((text, first)) = declaration.docstring {
            for (name, entry) in docstring::parse(text, first, |_| true).attributes {
                assert!(line(entry.line).contains(name));
            }
        }
    }
}

pub fn yaml(input: &[u8]) {
    let Ok(source) = text::decode(input) else {
        return;
    };
    assert!(yaml::readers_agree(source));
    // YAML has more line break characters than LF.
    let breaks = ['\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let lines = Lines::of(&source.replace("\r\n", "\n").replace(breaks, "\n"));
    for dialect in [Dialect::Helm, Dialect::Python, Dialect::Core] {
        match yaml::parse_all(source, dialect) {
            Err(error) => {
                assert_readable(&error.message);
                assert_readable(&error.help);
                let at = error.position.expect("an error has a position");
                assert!(
                    (1..=lines.0.len()).contains(&(at.line as usize)),
                    "{error:?}"
                );
            }
            Ok(all) if all.len() == 1 => {
                let first = yaml::parse(source, dialect).expect("the only document is the first");
                assert_eq!(first.value, all[0].value);
            }
            Ok(all) => assert!(all.is_sorted_by_key(|document| document.position(""))),
        }
    }
}
