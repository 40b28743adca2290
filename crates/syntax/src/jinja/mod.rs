//! Checks and expands Jinja templates in the way that Deployment Manager does.

mod compat;
pub mod worker;

pub use compat::to_minijinja;
use minijinja::{AutoEscape, Environment};

use super::{
    Position, SyntaxError,
    text::{self, LineBreaks},
};

/// Creates an environment that behaves like Jinja2, with Python's methods on strings and maps.
fn environment<'source>() -> Environment<'source> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment
}

pub fn check(source: &str) -> Result<(), SyntaxError> {
    let source = &to_minijinja(source)?;
    let environment = environment();
    let Err(error) = environment.template_from_str(source) else {
        return Ok(());
    };
    if error.detail() == Some("unexpected character")
        && let Some(range) = error.range()
        && let Some(paste_error) = text::paste_error(source, range.start, LineBreaks::Lf)
    {
        return Err(paste_error);
    }
    let line = error.line().and_then(|line| u32::try_from(line).ok());
    Err(SyntaxError {
        position: (error
            .range()
            .map(|range| text::position(source, range.start)))
        .or(line.map(|line| Position { line, column: 1 })),
        message: error
            .detail()
            .unwrap_or("this is not valid Jinja")
            .to_owned(),
        help: "correct the Jinja here, and check that every block and `{{` above is closed"
            .to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::{check, environment, to_minijinja};

    #[test]
    fn renders_syntax_that_only_jinja2_has() {
        for (source, output) in [
            ("{% if 0: %}a{% elif 1 : -%} b{% else: %}c{% endif %}", "b"),
            ("{% for a in 1, 2, 3 if a > 1: %}{{ a }}{% endfor %}", "23"),
            ("{% for a, b in [(1, 2)] %}{{ +a + +b +}}{% endfor %}", "3"),
            ("{{ {'in': 1}.in + 1 }}", "2"),
            ("a {%- print 1 + 1 -%} b", "a2b"),
            ("{{ {'a': {'b': '}}, +'}}.a.b }}", "}}, +"),
            ("{# {{ #}{% raw %}{{ +1, 2 }}{% endraw %}", "{{ +1, 2 }}"),
        ] {
            let source = to_minijinja(source).unwrap();
            let rendered = environment().render_str(&source, minijinja::context! {});
            assert_eq!(rendered.unwrap(), output, "{source}");
        }
    }

    #[test]
    fn rejects_expressions_that_would_overflow_the_stack() {
        let links = [
            "(",
            "-",
            "not ",
            "a+",
            "a.",
            "a|",
            "a if a else ",
            "a %}{% elif ",
        ];
        for link in links {
            let error = check(&format!("\n{{% if {}a %}}", link.repeat(50_000))).unwrap_err();
            assert!(error.message.contains("chained or nested"), "{link}");
            assert_eq!(error.position.unwrap().line, 2);
        }
    }

    #[test]
    fn reports_a_no_break_space() {
        let error = check("a\u{a0}b\n{% set\u{a0}a = 1 %}").unwrap_err();
        assert!(error.message.contains("no-break"), "{error:?}");
        assert_eq!(error.position.unwrap().line, 2);
    }

    #[test]
    fn accepts_long_but_flat_templates() {
        assert_eq!(
            check(&format!("{{{{ [{}] }}}}", "a.b(),".repeat(5000))),
            Ok(())
        );
        assert_eq!(
            check(&"{% if a %}{% elif b %}{% endif %}".repeat(5000)),
            Ok(())
        );
    }
}
