//! From logical lines to declarations.

use super::{
    Annotation, Attribute, Declaration, File, Import, Index, Type,
    lexer::{Cursor, Kind, Lexer, Statement, Token, split},
    literal,
};

pub(crate) fn parse(source: &str) -> File<'_> {
    let mut file = File::default();
    let mut statements = Lexer::new(source).peekable();
    let mut preamble = Preamble::default();
    while let Some(statement) = statements.next() {
        if statement.indent > 0 || preamble.read(&statement) {
            continue;
        }
        let Preamble {
            comments,
            deprecated,
        } = std::mem::take(&mut preamble);
        let mut cursor = Cursor(&statement.tokens[1..]);
        let keyword = statement.tokens[0];
        if keyword.text == "import" {
            file.imports.extend(import(cursor));
            continue;
        }
        let declares = matches!(keyword.text, "schema" | "mixin" | "protocol" | "type");
        let Some(name) = cursor.name().filter(|_| declares) else {
            continue;
        };
        let mut declaration = Declaration {
            name: name.to_owned(),
            line: statement.line,
            comment: comments.join("\n"),
            deprecated,
            ..Declaration::default()
        };
        if keyword.text == "type" {
            if !cursor.eat("=") {
                continue;
            }
            declaration.aliased = Some(annotation(source, cursor.0));
        } else {
            // Splitting passes over the arguments, which are in square brackets.
            declaration.base = split(cursor.0, &["("]).1.and_then(|it| Cursor(it).dotted());
            let mut body = Body {
                source,
                indent: None,
                in_check: false,
                preamble: Preamble::default(),
            };
            while let Some(statement) = statements.next_if(|it| it.indent > 0) {
                declaration.size = statement
                    .tokens
                    .last()
                    .map_or(0, |it| it.end() - keyword.start);
                body.read(&statement, &mut declaration);
            }
        }
        file.declarations.push(declaration);
    }
    file
}

fn import(mut cursor: Cursor<'_, '_>) -> Option<Import> {
    let offset = cursor.0.first()?.start;
    let mut path = String::new();
    while cursor.eat(".") {
        path.push('.');
    }
    path.push_str(&cursor.dotted()?);
    let name = if cursor.eat("as") {
        cursor.name()?
    } else {
        path.rsplit('.').next()?
    };
    Some(Import {
        name: name.to_owned(),
        path,
        offset,
    })
}

/// The comments and decorators that lead up to a declaration or an attribute.
#[derive(Default)]
struct Preamble<'a> {
    comments: Vec<&'a str>,
    deprecated: Option<String>,
}

impl<'a> Preamble<'a> {
    /// Takes the statement's comments, and tells whether it is a decorator.
    fn read(&mut self, statement: &Statement<'a>) -> bool {
        self.comments.extend(&statement.comments);
        let mut cursor = Cursor(&statement.tokens);
        let is_decorator = cursor.eat("@");
        if is_decorator && cursor.eat("deprecated") {
            let reason = cursor
                .0
                .windows(3)
                .find_map(|it| match (it[0].text, it[1].text) {
                    ("reason", "=") => literal::string(it[2].text),
                    _ => None,
                });
            // By position, the version comes first and the reason second.
            let second = || literal::string(split(cursor.0.get(1..)?, &[","]).1?.first()?.text);
            self.deprecated = Some(reason.or_else(second).unwrap_or_default());
        }
        is_decorator
    }
}

struct Body<'a> {
    source: &'a str,
    /// That of the first statement.
    indent: Option<usize>,
    in_check: bool,
    preamble: Preamble<'a>,
}

impl<'a> Body<'a> {
    fn read(&mut self, statement: &Statement<'a>, schema: &mut Declaration<'a>) {
        let tokens = statement.tokens.as_slice();
        let is_first = self.indent.is_none();
        if statement.indent > *self.indent.get_or_insert(statement.indent) {
            if self.in_check {
                schema.checks.push(span(self.source, tokens));
            } else {
                schema.conditional.extend(assigned(tokens));
            }
            return;
        }
        self.in_check = false;
        if self.preamble.read(statement) {
            return;
        }
        let preamble = std::mem::take(&mut self.preamble);
        match (tokens[0].text, &tokens[1..]) {
            (text, []) if is_first && tokens[0].kind == Kind::Text => {
                schema.docstring = literal::unquoted(text).map(|text| (text, statement.line));
            }
            ("check", [colon]) if colon.text == ":" => self.in_check = true,
            ("mixin", [open, names @ ..]) if open.text == "[" => {
                let mut cursor = Cursor(names);
                while let Some(name) = cursor.dotted() {
                    schema.mixins.push(name);
                    cursor.eat(",");
                }
            }
            ("if" | "elif" | "else", rest) => {
                schema
                    .conditional
                    .extend(split(rest, &[":"]).1.and_then(assigned));
            }
            ("[", _) => {
                if let Some(rest) = split(tokens, &[":"]).1 {
                    let value = annotation(self.source, split(rest, &["="]).0);
                    schema.index = Some(Index {
                        line: statement.line,
                        value,
                    });
                }
            }
            _ => schema
                .attributes
                .extend(self.attribute(statement, preamble)),
        }
    }

    fn attribute(
        &self,
        statement: &Statement<'a>,
        preamble: Preamble<'_>,
    ) -> Option<Attribute<'a>> {
        let (head, default) = split(&statement.tokens, &["=", "|="]);
        let mut cursor = Cursor(head);
        let mut name = literal::key(&mut cursor)?;
        // Some generators leave out the quotes of a name such as `tls.verify`.
        while let [joint, part, rest @ ..] = cursor.0
            && matches!(joint.text, "." | "-")
            && rest.iter().take(16).any(|token| token.text == ":")
        {
            name.extend([joint.text, part.text]);
            cursor.0 = rest;
        }
        let optional = cursor.eat("?");
        let annotation = cursor.eat(":").then(|| annotation(self.source, cursor.0));
        (annotation.is_some() || (cursor.0.is_empty() && default.is_some())).then_some(())?;
        // A required attribute whose type is one value has that value.
        let implied = annotation
            .as_ref()
            .filter(|it| !optional && matches!(it.parsed, Type::Literal(_)));
        Some(Attribute {
            name,
            line: statement.line,
            optional,
            default: default
                .map(|tokens| span(self.source, tokens))
                .or(implied.map(|it| it.text)),
            annotation,
            comment: preamble.comments.join("\n"),
            deprecated: preamble.deprecated,
        })
    }
}

/// The name that a statement gives a value to.
fn assigned(tokens: &[Token<'_>]) -> Option<String> {
    let mut cursor = Cursor(tokens);
    let name = cursor.name().filter(|_| tokens[0].text != "else")?;
    (cursor.at("=") || cursor.at(":")).then(|| name.to_owned())
}

fn annotation<'a>(source: &'a str, tokens: &[Token<'a>]) -> Annotation<'a> {
    Annotation {
        text: span(source, tokens),
        parsed: Type::of(tokens).unwrap_or(Type::Any),
    }
}

fn span<'a>(source: &'a str, tokens: &[Token<'a>]) -> &'a str {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or("", |(first, last)| &source[first.start..last.end()])
}
