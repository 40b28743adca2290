//! Builds declarations from the lexer's logical lines.

use super::{
    Annotation, Attribute, Declaration, Import, IndexSignature, ParsedFile, Type,
    lexer::{Cursor, Lexer, Statement, Token, TokenKind, split},
    literal,
};

pub fn parse(source: &str) -> ParsedFile<'_> {
    let mut file = ParsedFile::default();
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
            // Splitting skips the schema's arguments, which are in square brackets.
            declaration.base = split(cursor.0, &["("])
                .1
                .and_then(|tokens| Cursor(tokens).dotted());
            let mut body = SchemaBody {
                source,
                indent: None,
                in_check: false,
                preamble: Preamble::default(),
            };
            while let Some(statement) = statements.next_if(|next| next.indent > 0) {
                declaration.size = statement
                    .tokens
                    .last()
                    .map_or(0, |token| token.end() - keyword.start);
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

/// The comments and decorators that precede a declaration or an attribute.
#[derive(Default)]
struct Preamble<'a> {
    comments: Vec<&'a str>,
    deprecated: Option<String>,
}

impl<'a> Preamble<'a> {
    /// Collects the statement's comments, and returns whether the statement is a decorator.
    fn read(&mut self, statement: &Statement<'a>) -> bool {
        self.comments.extend(&statement.comments);
        let mut cursor = Cursor(&statement.tokens);
        let is_decorator = cursor.eat("@");
        if is_decorator && cursor.eat("deprecated") {
            let reason =
                cursor
                    .0
                    .windows(3)
                    .find_map(|window| match (window[0].text, window[1].text) {
                        ("reason", "=") => literal::string(window[2].text),
                        _ => None,
                    });
            // With positional arguments, the version is first and the reason is second.
            let second = || literal::string(split(cursor.0.get(1..)?, &[","]).1?.first()?.text);
            self.deprecated = Some(reason.or_else(second).unwrap_or_default());
        }
        is_decorator
    }
}

struct SchemaBody<'a> {
    source: &'a str,
    /// The indentation of the first statement.
    indent: Option<usize>,
    in_check: bool,
    preamble: Preamble<'a>,
}

impl<'a> SchemaBody<'a> {
    fn read(&mut self, statement: &Statement<'a>, schema: &mut Declaration<'a>) {
        let tokens = statement.tokens.as_slice();
        let is_first = self.indent.is_none();
        if statement.indent > *self.indent.get_or_insert(statement.indent) {
            if self.in_check {
                schema.checks.push(source_text(self.source, tokens));
            } else {
                schema.conditional.extend(assigned_name(tokens));
            }
            return;
        }
        self.in_check = false;
        if self.preamble.read(statement) {
            return;
        }
        let preamble = std::mem::take(&mut self.preamble);
        match (tokens[0].text, &tokens[1..]) {
            (text, []) if is_first && tokens[0].kind == TokenKind::String => {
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
                    .extend(split(rest, &[":"]).1.and_then(assigned_name));
            }
            ("[", _) => {
                if let Some(rest) = split(tokens, &[":"]).1 {
                    let value = annotation(self.source, split(rest, &["="]).0);
                    schema.index_signature = Some(IndexSignature {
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
        // Some generators omit the quotes around a name such as `tls.verify`.
        while let [separator, part, rest @ ..] = cursor.0
            && matches!(separator.text, "." | "-")
            && rest.iter().take(16).any(|token| token.text == ":")
        {
            name.extend([separator.text, part.text]);
            cursor.0 = rest;
        }
        let optional = cursor.eat("?");
        let annotation = cursor.eat(":").then(|| annotation(self.source, cursor.0));
        (annotation.is_some() || (cursor.0.is_empty() && default.is_some())).then_some(())?;
        // A required attribute whose type is a single literal defaults to that literal.
        let implied = annotation
            .as_ref()
            .filter(|annotation| !optional && matches!(annotation.parsed, Type::Literal(_)));
        Some(Attribute {
            name,
            line: statement.line,
            optional,
            default: default
                .map(|tokens| source_text(self.source, tokens))
                .or(implied.map(|annotation| annotation.text)),
            annotation,
            comment: preamble.comments.join("\n"),
            deprecated: preamble.deprecated,
        })
    }
}

/// Returns the name that a statement assigns to.
fn assigned_name(tokens: &[Token<'_>]) -> Option<String> {
    let mut cursor = Cursor(tokens);
    let name = cursor.name().filter(|_| tokens[0].text != "else")?;
    (cursor.at("=") || cursor.at(":")).then(|| name.to_owned())
}

fn annotation<'a>(source: &'a str, tokens: &[Token<'a>]) -> Annotation<'a> {
    Annotation {
        text: source_text(source, tokens),
        parsed: Type::from_tokens(tokens).unwrap_or(Type::Any),
    }
}

fn source_text<'a>(source: &'a str, tokens: &[Token<'a>]) -> &'a str {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or("", |(first, last)| &source[first.start..last.end()])
}
