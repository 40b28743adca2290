//! Renders the description of a parameter or a model, which may be Markdown or plain text.
//!
//! A README is written for a Markdown renderer, but a description often isn't: `<host>:<port>`,
//! `__name__` and `'*'` have to stay as they are. So this writes the few elements that it allows
//! itself, and everything else as escaped text.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use charthouse_core::{files, shorten};
use charthouse_syntax::text;
use comrak::{
    Arena, Node, Options, ResolvedReference,
    arena_tree::NodeEdge,
    nodes::{ListType, NodeValue},
    options::BrokenLinkReference,
};
use regex::Regex;
use url::Url;

use super::{
    budget::cost,
    prose::{escaped, prose},
};
use crate::package::{fixed_regex::fixed_regex, link_definitions::link_definitions};

/// The markup that one link may add, including a target from the README.
const LINK_BYTES: usize = 250;

static LINE_BREAK: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"(?i)^<br ?/?>$"));

/// Returns the link to the page of one of the version's files, if there is such a page.
pub(super) type FileLink<'a> = Box<dyn Fn(&str) -> Option<String> + 'a>;

/// Renders the descriptions of one version.
pub(super) struct Descriptions<'a> {
    options: Options<'static>,
    file_link: FileLink<'a>,
}

impl<'a> Descriptions<'a> {
    /// helm-docs copies descriptions into the README, so a link such as `[the guide]` may have its
    /// target there.
    pub(super) fn new(readme: &[u8], file_link: FileLink<'a>) -> Self {
        // The overview says so if the README is not text.
        let targets: HashMap<_, _> = link_definitions(text::decode(readme).unwrap_or_default())
            .map(|(label, target)| (label, target.to_owned()))
            .collect();
        let mut options = Options::default();
        options.extension.autolink = true;
        options.extension.table = true;
        options.parse.escaped_char_spans = true;
        options.parse.broken_link_callback =
            Some(Arc::new(move |link: BrokenLinkReference<'_>| {
                let target = targets.get(link.normalized)?;
                Some(ResolvedReference::new(target, ""))
            }));
        Self { options, file_link }
    }

    /// Converts at most `max_chars` characters of `text` to HTML blocks, which take at most
    /// [`max_size`] bytes.
    pub(super) fn html(&self, text: &str, max_chars: usize) -> String {
        let shown = shorten(text.trim(), max_chars);
        let arena = Arena::new();
        let mut writer = Writer {
            lines: shown.lines().collect(),
            file_link: &self.file_link,
            html: String::new(),
            closing: Vec::new(),
        };
        for edge in comrak::parse_document(&arena, &shown, &self.options).traverse() {
            match edge {
                NodeEdge::Start(node) => writer.open(node),
                NodeEdge::End(_) => writer.html.extend(writer.closing.pop()),
            }
        }
        if writer.html.len() <= max_size(text, max_chars) {
            return writer.html;
        }
        format!("<p>{}</p>", prose(text, max_chars))
    }
}

/// Returns an upper bound on the size of what [`Descriptions::html`] returns.
pub(super) fn max_size(text: &str, max_chars: usize) -> usize {
    let start = &text[..text.floor_char_boundary(4 * max_chars)];
    let links = start.matches('[').count() + start.matches("://").count();
    let blocks = start.matches(['\n', '|']).count();
    100 + cost(text.trim(), max_chars) + LINK_BYTES * links.min(32) + 12 * blocks
}

struct Writer<'a> {
    lines: Vec<&'a str>,
    file_link: &'a dyn Fn(&str) -> Option<String>,
    html: String,
    /// What ends each of the nodes that are open.
    closing: Vec<String>,
}

impl Writer<'_> {
    fn open(&mut self, node: Node<'_>) {
        let tags = |start: &str, end| (start.to_owned(), end);
        let (start, end) = match &node.data().value {
            NodeValue::Text(text) if self.html.ends_with('\n') => (escaped(text.trim_start()), ""),
            NodeValue::Text(text) => (escaped(text), ""),
            NodeValue::Code(code) => (format!("<code>{}", escaped(&code.literal)), "</code>"),
            NodeValue::CodeBlock(block) => {
                let code = escaped(block.literal.trim_end());
                (format!("<pre tabindex=\"0\">{code}"), "</pre>")
            }
            NodeValue::HtmlBlock(block) => {
                (format!("<p>{}", escaped(block.literal.trim_end())), "</p>")
            }
            NodeValue::HtmlInline(tag) if LINE_BREAK.is_match(tag) => tags(self.line_break(), ""),
            NodeValue::HtmlInline(tag) => (escaped(tag), ""),
            NodeValue::SoftBreak | NodeValue::LineBreak => (self.next_line(node), ""),
            NodeValue::Escaped => tags(if is_escaped_markup(node) { "" } else { "\\" }, ""),
            NodeValue::Emph(_) => match (self.starts_with(node, b'_'), is_emphasis(node)) {
                (_, true) => tags("<em>", "</em>"),
                (true, false) => tags("_", "_"),
                (false, false) => tags("*", "*"),
            },
            NodeValue::Strong(_) if self.starts_with(node, b'_') => tags("__", "__"),
            NodeValue::Strong(_) if text_of(node).starts_with(['/', '.']) => tags("**", "**"),
            NodeValue::Strong(_) => tags("<strong>", "</strong>"),
            NodeValue::Link(link) | NodeValue::Image(link) => {
                return self.open_link(node, &link.url);
            }
            NodeValue::Paragraph => tags("<p>", "</p>"),
            NodeValue::Heading(_) => tags("<p><strong>", "</strong></p>"),
            NodeValue::BlockQuote => tags("<blockquote>", "</blockquote>"),
            NodeValue::List(list) if list.list_type == ListType::Bullet => tags("<ul>", "</ul>"),
            NodeValue::List(list) => (format!("<ol start=\"{}\">", list.start), "</ol>"),
            NodeValue::Item(_) => tags("<li>", "</li>"),
            NodeValue::Table(_) => tags("<table>", "</table>"),
            NodeValue::TableRow(_) => tags("<tr>", "</tr>"),
            NodeValue::TableCell => tags("<td>", "</td>"),
            _ => tags("", ""),
        };
        self.html.push_str(&start);
        self.closing.push(end.to_owned());
    }

    /// Starts a link or an image. An image is never loaded, and a target that is neither on the web
    /// nor a file of the version follows its label as text.
    fn open_link(&mut self, node: Node<'_>, target: &str) {
        let is_link = |other: Node<'_>| {
            matches!(other.data().value, NodeValue::Link(_) | NodeValue::Image(_))
        };
        // A template such as `https://{{ .Host }}` and an address such as `user@host` lead nowhere.
        let href = match Url::parse(target) {
            _ if node.ancestors().skip(1).any(is_link) || target.contains(['{', '<', '$']) => None,
            Ok(url) => matches!(url.scheme(), "http" | "https").then(|| url.into()),
            Err(_) => files::join("", target).and_then(|path| (self.file_link)(&path)),
        };
        let has_label = self.starts_with(node, b'[') || self.starts_with(node, b'!');
        self.closing.push(match &href {
            Some(_) => "</a>".to_owned(),
            None if has_label && text_of(node) != target => format!(" ({})", escaped(target)),
            None => String::new(),
        });
        if let Some(href) = href {
            self.html += &format!(
                "<a href=\"{}\" rel=\"nofollow noopener noreferrer\">",
                escaped(&href)
            );
        }
    }

    /// Returns a line break, unless a `<br>` has just made one.
    fn line_break(&self) -> &'static str {
        if self.html.ends_with('\n') { "" } else { "\n" }
    }

    /// Returns the line break at `node`, with the indentation of the next line, which an example
    /// without a fence needs.
    fn next_line(&self, node: Node<'_>) -> String {
        let is_top_level = node.ancestors().nth(3).is_none();
        let line = (node.next_sibling().filter(|_| is_top_level))
            .and_then(|next| self.line_of(next))
            .unwrap_or_default();
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        format!("{}{indentation}", self.line_break())
    }

    fn line_of(&self, node: Node<'_>) -> Option<&str> {
        let index = node.data().sourcepos.start.line.checked_sub(1)?;
        self.lines.get(index).copied()
    }

    /// Returns whether the source text of `node` starts with `byte`.
    fn starts_with(&self, node: Node<'_>, byte: u8) -> bool {
        let index = node.data().sourcepos.start.column.saturating_sub(1);
        (self.line_of(node)).is_some_and(|line| line.as_bytes().get(index) == Some(&byte))
    }
}

/// Returns the text that `node` starts with.
fn text_of(node: Node<'_>) -> String {
    let text = |inner: Node<'_>| match &inner.data().value {
        NodeValue::Text(text) => Some(text.to_string()),
        NodeValue::Code(code) => Some(code.literal.clone()),
        _ => None,
    };
    node.descendants()
        .take(8)
        .find_map(text)
        .unwrap_or_default()
}

/// Returns whether the marks around `node` emphasize words, unlike those in `'*' or '*/scale'` and
/// in `.*name.*`.
fn is_emphasis(node: Node<'_>) -> bool {
    let text = |other: Option<Node<'_>>| match &other?.data().value {
        NodeValue::Text(text) => Some(text.to_string()),
        _ => None,
    };
    text(node.previous_sibling()).is_none_or(|before| before.ends_with([' ', '(']))
        && text(node.next_sibling()).is_none_or(|after| !after.starts_with(['"', '\'', '/']))
        && text_of(node).starts_with(char::is_alphanumeric)
}

/// Returns whether a backslash is there for Markdown. In a regular expression, it has to stay.
fn is_escaped_markup(node: Node<'_>) -> bool {
    text_of(node).starts_with(['*', '_', '|', '<', '>', '`'])
}

#[cfg(test)]
mod tests {
    use super::{Descriptions, max_size};
    use crate::web::pages::prose::escaped;

    fn descriptions() -> Descriptions<'static> {
        let file_link = |path: &str| (path == "values.yaml").then(|| "source/".to_owned());
        Descriptions::new(b"[values.yaml]: ./values.yaml", Box::new(file_link))
    }

    fn html(text: &str) -> String {
        let html = descriptions().html(text, 5000);
        html.replace(" rel=\"nofollow noopener noreferrer\"", "")
    }

    #[test]
    fn markdown_is_rendered() {
        for (text, expected) in [
            (
                "**Note**: see _this_ [guide](https://example.com/a?b&c).",
                "<p><strong>Note</strong>: see <em>this</em> <a href=\"https://example.com/a?b&#38;c\">guide</a>.</p>",
            ),
            (
                "Ref: https://example.com/a_b_c.",
                "<p>Ref: <a href=\"https://example.com/a_b_c\">https://example.com/a_b_c</a>.</p>",
            ),
            (
                "Such as:\n```yaml\na:\n  b: <c>\n```",
                "<p>Such as:</p><pre tabindex=\"0\">a:\n  b: &#60;c&#62;</pre>",
            ),
            ("a<br />\nb<br> c", "<p>a\nb\nc</p>"),
            (
                "See [values.yaml]",
                "<p>See <a href=\"source/\">values.yaml</a></p>",
            ),
            ("- `a`", "<ul><li><p><code>a</code></p></li></ul>"),
        ] {
            assert_eq!(html(text), expected);
        }
    }

    #[test]
    fn plain_text_keeps_its_characters() {
        for text in [
            "Format: <scheme>://<host>:<port>",
            "<script>alert(1)</script>",
            "An <img src=x onerror=alert(1)> tag",
            "é The label __name__ or __meta_pod__",
            "'*' means all, and '*/scale' some; 2*3*4; **/a/**",
            "Such as .*name.*, and *s are allowed, so \"*\" means all",
            r"Must match ^a\.b\\c$",
            "Such as\nlimits:\n  cpu: 1",
            "https://{{.Host}}/a, or user@example.com",
        ] {
            assert_eq!(html(text), format!("<p>{}</p>", escaped(text)));
        }
    }

    #[test]
    fn only_links_to_the_web_are_made_and_no_image_is_loaded() {
        let text =
            "[a](javascript:alert(1)) [b](//example.com) [c](../c) ![d](https://example.com/d)";
        assert_eq!(
            html(text),
            "<p>a (javascript:alert(1)) b (//example.com) c (../c) <a href=\"https://example.com/d\">d</a></p>"
        );
    }

    #[test]
    fn markup_stays_within_the_estimate() {
        let repeated = format!(
            "{}\n\n[a]: https://example.com/{}",
            "[a] ".repeat(500),
            "b".repeat(2000)
        );
        for text in [
            ">".repeat(9000),
            "- ".repeat(2000),
            "`".repeat(4001),
            repeated,
        ] {
            let html = descriptions().html(&text, 5000);
            assert!(html.len() <= max_size(&text, 5000), "{text}");
        }
    }
}
