//! Converts a package's Markdown to HTML that is safe to include in a page.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::{Files, files};
use comrak::nodes::NodeValue;
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::{package::fixed_regex::fixed_regex, web::images};

/// The limits on text, on inlined images and on `<wbr>` tags leave room for the rest of a 1 MB page.
const MAX_HTML_BYTES: usize = 500_000;
const MAX_IMAGE_BYTES: usize = 300_000;
const MAX_BREAK_BYTES: usize = 40_000;
/// Limits on the parser's memory; see [`readable_prefix`].
const MAX_TEXT_BYTES: usize = 5 << 20;
const MAX_MARKUP_CHARS: usize = 500_000;
/// Limits on the sanitiser's work; see [`affordable_prefix`].
const MAX_PARSER_WORK: usize = 32_000_000;
pub(super) const MAX_SERIALISER_WORK: usize = 2_000_000_000;
/// The prefix for every id in a README. None of the site's own ids starts with it.
pub(super) const ID_PREFIX: &str = "user-content-";
const VOID_ELEMENTS: [&str; 7] = ["area", "br", "col", "hr", "img", "input", "wbr"];
/// In a table, a longer word may be broken after its punctuation.
const MAX_UNBROKEN_BYTES: usize = 20;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r#"<!--(?s:.*?)-->|</?[a-zA-Z][^\s/>]*(?:"[^"]*"|'[^']*'|[^>])*>"#)
});
/// Matches an attribute in the form that the sanitiser writes.
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r#" ([a-z-]+)="([^"]*)""#));

/// A start tag or an end tag in HTML.
pub(super) struct Tag<'a> {
    pub(super) range: Range<usize>,
    pub(super) is_end: bool,
    pub(super) name: &'a str,
    pub(super) attributes: &'a str,
}

/// Returns the tags of `html` that are outside comments.
pub(super) fn tags(html: &str) -> impl Iterator<Item = Tag<'_>> {
    TAG.find_iter(html).filter_map(|found| {
        let inside = found.as_str().strip_prefix('<')?.strip_suffix('>')?;
        let rest = inside.trim_start_matches('/');
        let ends_name = |character: char| character.is_whitespace() || character == '/';
        let (name, attributes) = rest.split_at(rest.find(ends_name).unwrap_or(rest.len()));
        (!name.starts_with('!')).then(|| Tag {
            range: found.range(),
            is_end: rest.len() < inside.len(),
            name,
            attributes,
        })
    })
}

/// Returns the longest prefix of `text` that may be parsed. The parser makes a node for nearly each
/// line and punctuation mark, so their number is limited as well as the size.
pub(super) fn readable_prefix(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    let mut markup = (text.bytes().enumerate())
        .filter(|(_, byte)| byte.is_ascii_punctuation() || matches!(byte, b'\n' | b'\r'));
    (markup.nth(MAX_MARKUP_CHARS)).map_or(text, |(offset, _)| &text[..offset])
}

fn options() -> comrak::Options<'static> {
    let mut options = comrak::Options::default();
    let extension = &mut options.extension;
    extension.table = true;
    extension.strikethrough = true;
    extension.autolink = true;
    extension.tasklist = true;
    extension.footnotes = true;
    extension.alerts = true;
    extension.header_id_prefix = Some(String::new());
    options.render.r#unsafe = true;
    options
}

/// Converts `text` to HTML, which is not safe until it has passed through [`clean`].
pub(super) fn to_html(text: &str) -> String {
    comrak::markdown_to_html(text, &options())
}

/// Returns the line of each heading in `text`, by the heading's id.
pub(super) fn heading_lines(text: &str) -> HashMap<String, usize> {
    let (arena, mut ids) = (comrak::Arena::new(), comrak::Anchorizer::new());
    let document = comrak::parse_document(&arena, readable_prefix(text), &options());
    let headings =
        (document.descendants()).filter(|node| matches!(node.data().value, NodeValue::Heading(_)));
    headings
        .map(|node| {
            (
                ids.anchorize(&node.collect_text()),
                node.data().sourcepos.start.line,
            )
        })
        .collect()
}

pub(super) struct CleanHtml {
    pub(super) html: String,
    /// Whether the end was left out.
    pub(super) is_truncated: bool,
}

/// Sanitises `html`, and embeds the images that are among `files`. `link` is given the target of each
/// relative link, and returns the value for its `href` if it leads anywhere.
pub(super) fn clean(html: &str, files: &Files, link: &dyn Fn(&str) -> Option<String>) -> CleanHtml {
    let kept = affordable_prefix(html);
    let mut rewriter = Rewriter {
        files,
        link,
        html: String::new(),
        open: Vec::new(),
        image_bytes: 0,
        break_bytes: 0,
    };
    let is_complete = rewriter.rewrite(&sanitise(kept));
    CleanHtml {
        html: rewriter.html,
        is_truncated: !is_complete || kept.len() < html.len(),
    }
}

/// Returns whether the serialiser scans the rest of a text when it meets `byte`.
pub(super) fn is_slow_to_serialise(byte: u8) -> bool {
    matches!(byte, b'&' | 0xC2)
}

/// Returns the longest prefix of `html` that is cheap to sanitise.
///
/// At each tag, an HTML parser walks and may copy the open elements, so thousands of unclosed
/// elements would take minutes. Likewise, the serialiser scans the rest of a text at each `&`, and
/// at each character whose first byte is that of a no-break space.
fn affordable_prefix(html: &str) -> &str {
    let escapes = html
        .bytes()
        .enumerate()
        .filter(|(_, byte)| is_slow_to_serialise(*byte));
    let mut escapes = escapes.map(|(offset, _)| offset).enumerate();
    let excess =
        escapes.find(|(count, offset)| count.saturating_mul(*offset) > MAX_SERIALISER_WORK);
    let html = excess.map_or(html, |(_, offset)| &html[..offset]);
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    let (mut open_bytes, mut work) = (0, 0);
    for tag in tags(html) {
        let same_name = open.entry(tag.name).or_default();
        if tag.is_end {
            open_bytes -= same_name.pop().unwrap_or(0);
        } else if !VOID_ELEMENTS.contains(&tag.name) {
            same_name.push(tag.range.len());
            open_bytes += tag.range.len();
        }
        work += open_bytes;
        if work > MAX_PARSER_WORK {
            return &html[..tag.range.start];
        }
    }
    html
}

fn sanitise(html: &str) -> String {
    ammonia::Builder::default()
        .rm_tags(&["area", "map", "nav", "header", "footer", "aside"])
        .add_tags(&["input"])
        .add_generic_attributes(&["id", "align"])
        .add_tag_attributes("a", &["name", "aria-label"])
        .add_tag_attributes("details", &["open"])
        .add_tag_attributes("input", &["checked"])
        .add_allowed_classes("a", &["anchor"])
        .add_allowed_classes("div", &["markdown-alert"])
        .add_allowed_classes("p", &["markdown-alert-title"])
        .url_schemes(["http", "https", "mailto"].into())
        .link_rel(None)
        .clean(html)
        .to_string()
}

/// Rewrites the links and images in sanitised HTML to point into the archive. In sanitised HTML
/// every element is closed and every attribute value is quoted and escaped, so values are copied
/// unchanged.
struct Rewriter<'a> {
    files: &'a Files,
    link: &'a dyn Fn(&str) -> Option<String>,
    html: String,
    open: Vec<OpenElement>,
    image_bytes: usize,
    break_bytes: usize,
}

struct OpenElement {
    closing_tag: String,
    is_link: bool,
    is_in_table: bool,
}

impl Rewriter<'_> {
    /// Rewrites `clean` into `self.html`, and returns whether all of it fits.
    fn rewrite(&mut self, clean: &str) -> bool {
        let (mut done, mut is_complete) = (0, true);
        for tag in tags(clean) {
            is_complete = self.push_text(&clean[done..tag.range.start])
                && tag.range.len() < self.remaining_bytes();
            if !is_complete {
                break;
            }
            done = tag.range.end;
            if !tag.is_end {
                self.push_start_tag(tag.name, tag.attributes);
            } else {
                self.html
                    .extend(self.open.pop().map(|element| element.closing_tag));
            }
        }
        is_complete = is_complete && self.push_text(&clean[done..]);
        self.html
            .extend(self.open.drain(..).rev().map(|element| element.closing_tag));
        is_complete
    }

    fn remaining_bytes(&self) -> usize {
        (MAX_HTML_BYTES + self.image_bytes + self.break_bytes).saturating_sub(self.html.len())
    }

    fn push_text(&mut self, text: &str) -> bool {
        let end = text.floor_char_boundary(self.remaining_bytes());
        match self.is_in_table() {
            true => {
                (text[..end].split_inclusive([' ', '\n'])).for_each(|word| self.push_word(word))
            }
            false => self.html.push_str(&text[..end]),
        }
        end == text.len()
    }

    fn is_in_table(&self) -> bool {
        self.open.last().is_some_and(|element| element.is_in_table)
    }

    /// Lets a long word, such as a value's path, wrap after its punctuation.
    fn push_word(&mut self, word: &str) {
        const BREAK: &str = "<wbr>";
        for (index, piece) in word.split_inclusive(['.', '/', ',', '_', '=']).enumerate() {
            if index > 0 && word.len() > MAX_UNBROKEN_BYTES && self.break_bytes < MAX_BREAK_BYTES {
                self.html.push_str(BREAK);
                self.break_bytes += BREAK.len();
            }
            self.html.push_str(piece);
        }
    }

    fn push_start_tag(&mut self, name: &str, attributes: &str) {
        let attributes: Vec<_> = (ATTRIBUTE.captures_iter(attributes))
            .map(|captures| captures.extract::<2>().1)
            .collect();
        let get = |wanted| {
            attributes
                .iter()
                .find(|pair| pair[0] == wanted)
                .map(|pair| pair[1])
        };
        let mut other_attributes: String = (attributes.iter())
            .filter(|[key, _]| !["id", "name", "href", "src"].contains(key))
            .map(|[key, value]| format!(" {key}=\"{value}\""))
            .collect();
        if let Some(id) = get("id").or(get("name")) {
            other_attributes += &format!(" id=\"{ID_PREFIX}{}\"", id.to_lowercase());
        }
        let href = get("href")
            .filter(|_| name == "a")
            .and_then(|href| self.href(href));
        let (start, closing_tag) = match name {
            "a" => match &href {
                Some(href) => (format!("<a{href}{other_attributes}>"), "</a>".to_owned()),
                None => {
                    let note = match (get("href"), get("title")) {
                        (Some(_), None) => " title=\"This link's target is not in the registry.\"",
                        _ => "",
                    };
                    (
                        format!("<span{other_attributes}{note}>"),
                        "</span>".to_owned(),
                    )
                }
            },
            "img" => {
                let image = self.image(
                    get("src").unwrap_or_default(),
                    get("alt"),
                    &other_attributes,
                );
                (image, String::new())
            }
            "input" => {
                let mark = if get("checked").is_some() {
                    "☑"
                } else {
                    "☐"
                };
                (mark.to_owned(), String::new())
            }
            "table" => (
                format!("<div class=\"scrolls\" tabindex=\"0\"><table{other_attributes}>"),
                "</table></div>".to_owned(),
            ),
            _ => (format!("<{name}{other_attributes}>"), format!("</{name}>")),
        };
        self.html.push_str(&start);
        if !VOID_ELEMENTS.contains(&name) {
            self.open.push(OpenElement {
                closing_tag,
                is_link: href.is_some(),
                is_in_table: name == "table" || self.is_in_table(),
            });
        }
    }

    /// Returns the attributes for a link to `target`, or `None` if the target is unsafe or missing.
    fn href(&self, target: &str) -> Option<String> {
        if let Ok(url) = Url::parse(target) {
            // Without the slashes, a browser treats `http:path` as a path on this host.
            return (url.scheme() == "mailto" || target.contains("://"))
                .then(|| format!(" href=\"{target}\" rel=\"nofollow noopener noreferrer\""));
        }
        let link = (self.link)(&target.replace("&amp;", "&"))?;
        Some(format!(" href=\"{link}\""))
    }

    fn image(&mut self, source: &str, alt: Option<&str>, other_attributes: &str) -> String {
        if let Some(data) = self.data_url(source) {
            self.image_bytes += data.len();
            return format!("<img src=\"{data}\"{other_attributes}>");
        }
        // `<` is harmless in an attribute value, but must be escaped in text.
        let alt = alt.filter(|alt| !alt.trim().is_empty()).unwrap_or("image");
        let alt = alt.replace('<', "&lt;");
        let is_in_link = self.open.iter().any(|element| element.is_link);
        match self.href(source).filter(|_| !is_in_link) {
            Some(href) => format!("<a class=\"unloaded\"{href}>{alt}</a>"),
            None => format!("<span class=\"unloaded\">{alt}</span>"),
        }
    }

    fn data_url(&self, source: &str) -> Option<String> {
        let path = archive_path(source)?;
        let bytes = self.files.get(&path)?.bytes();
        // An SVG in an `img` element can't run scripts or load anything.
        let media_type = images::media_type(&path)?;
        (self.image_bytes + bytes.len().div_ceil(3) * 4 < MAX_IMAGE_BYTES)
            .then(|| format!("data:{media_type};base64,{}", STANDARD.encode(bytes)))
    }
}

/// Returns the path in the archive that an image refers to.
fn archive_path(target: &str) -> Option<String> {
    let path = target.split(['?', '#']).next()?.replace("&amp;", "&");
    let path = percent_decode_str(&path).decode_utf8().ok()?;
    files::join("", path.strip_prefix('/').unwrap_or(&path))
}
