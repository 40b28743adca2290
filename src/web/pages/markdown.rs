//! Renders a package's README as HTML that is safe to include in a page.

use std::{collections::HashMap, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::{Files, files};
use charthouse_syntax::text;
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use super::prose::escaped;
use crate::web::images;

/// The limits on text and on inlined images leave room for the rest of a 1 MB page.
const MAX_TEXT_BYTES: usize = 500_000;
const MAX_IMAGE_BYTES: usize = 300_000;
/// Limits on the sanitiser's work; see [`affordable_prefix`].
const MAX_PARSER_WORK: usize = 32_000_000;
const MAX_SERIALISER_WORK: usize = 2_000_000_000;
/// The prefix for every id in a README. None of the site's own ids starts with it.
const ID_PREFIX: &str = "user-content-";
const VOID_ELEMENTS: [&str; 7] = ["area", "br", "col", "hr", "img", "input", "wbr"];

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"<!--(?s:.*?)-->|<(/?)([a-zA-Z][^\s/>]*)((?:"[^"]*"|'[^']*'|[^>])*)>"#)
        .expect("the pattern is valid")
});
/// Matches an attribute in the form that the sanitiser writes.
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#" ([a-z-]+)="([^"]*)""#).expect("the pattern is valid"));

pub(super) struct Readme {
    pub(super) html: String,
    /// Whether the end of the README was left out.
    pub(super) is_truncated: bool,
}

/// Renders the top-level file `path` of `files`. `link` returns the link to a file, or to the list
/// of files when it is given `None`.
pub(super) fn render(path: &str, files: &Files, link: &dyn Fn(Option<&str>) -> String) -> Readme {
    let bytes = files.get(path).map_or(&[][..], |blob| blob.bytes());
    let text = match text::decode(bytes) {
        Ok(text) => &text[..text.floor_char_boundary(MAX_TEXT_BYTES)],
        Err(error) => {
            return Readme {
                html: format!(
                    "<p class=\"banner\">The README is not shown: {}.</p>",
                    escaped(&error.message)
                ),
                is_truncated: false,
            };
        }
    };
    let html = match path.to_ascii_lowercase().ends_with(".txt") {
        true => format!(
            "<pre>{}</pre>",
            text.replace('&', "&amp;").replace('<', "&lt;")
        ),
        false => to_html(text),
    };
    let kept = affordable_prefix(&html);
    let mut rewriter = Rewriter {
        files,
        link,
        html: String::new(),
        open: Vec::new(),
        image_bytes: 0,
    };
    let is_complete = rewriter.rewrite(&sanitise(kept));
    Readme {
        html: rewriter.html,
        is_truncated: !is_complete || kept.len() < html.len() || bytes.len() > MAX_TEXT_BYTES,
    }
}

fn to_html(text: &str) -> String {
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
    comrak::markdown_to_html(text, &options)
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
        .filter(|(_, byte)| matches!(byte, b'&' | 0xC2));
    let mut escapes = escapes.map(|(offset, _)| offset).enumerate();
    let excess =
        escapes.find(|(count, offset)| count.saturating_mul(*offset) > MAX_SERIALISER_WORK);
    let html = excess.map_or(html, |(_, offset)| &html[..offset]);
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    let (mut open_bytes, mut work) = (0, 0);
    for tag in TAG.captures_iter(html) {
        let (whole, Some(name)) = (tag.get_match(), tag.get(2)) else {
            continue;
        };
        let same_name = open.entry(name.as_str()).or_default();
        if !tag[1].is_empty() {
            open_bytes -= same_name.pop().unwrap_or(0);
        } else if !VOID_ELEMENTS.contains(&name.as_str()) {
            same_name.push(whole.len());
            open_bytes += whole.len();
        }
        work += open_bytes;
        if work > MAX_PARSER_WORK {
            return &html[..whole.start()];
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
    link: &'a dyn Fn(Option<&str>) -> String,
    html: String,
    open: Vec<OpenElement>,
    image_bytes: usize,
}

struct OpenElement {
    closing_tag: String,
    is_link: bool,
}

impl Rewriter<'_> {
    /// Rewrites `clean` into `self.html`, and returns whether all of it fits.
    fn rewrite(&mut self, clean: &str) -> bool {
        let (mut done, mut is_complete) = (0, true);
        for tag in TAG.captures_iter(clean) {
            let (whole, Some(name)) = (tag.get_match(), tag.get(2)) else {
                continue;
            };
            is_complete =
                self.push_text(&clean[done..whole.start()]) && whole.len() < self.remaining_bytes();
            if !is_complete {
                break;
            }
            done = whole.end();
            if tag[1].is_empty() {
                self.push_start_tag(name.as_str(), &tag[3]);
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
        (MAX_TEXT_BYTES + self.image_bytes).saturating_sub(self.html.len())
    }

    fn push_text(&mut self, text: &str) -> bool {
        let end = text.floor_char_boundary(self.remaining_bytes());
        self.html.push_str(&text[..end]);
        end == text.len()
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
                None => (format!("<span{other_attributes}>"), "</span>".to_owned()),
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
            });
        }
    }

    /// Returns the attributes for a link to `target`, or `None` if the target is unsafe or missing.
    fn href(&self, target: &str) -> Option<String> {
        if let Some(fragment) = target.strip_prefix('#') {
            return Some(format!(" href=\"#{ID_PREFIX}{}\"", fragment.to_lowercase()));
        }
        if let Ok(url) = Url::parse(target) {
            // Without the slashes, a browser treats `http:path` as a path on this host.
            return (url.scheme() == "mailto" || target.contains("://"))
                .then(|| format!(" href=\"{target}\" rel=\"nofollow noopener noreferrer\""));
        }
        let path = archive_path(target)?;
        let link = if self.files.contains_key(&path) {
            let line = (target.rsplit_once("#L"))
                .and_then(|(_, lines)| lines.split('-').next()?.parse::<u32>().ok());
            (self.link)(Some(&path)) + &line.map(|line| format!("#L{line}")).unwrap_or_default()
        } else {
            files::files_under(self.files, &format!("{path}/")).next()?;
            (self.link)(None)
        };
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

/// Returns the path in the archive that a relative link refers to.
fn archive_path(target: &str) -> Option<String> {
    let path = target.split(['?', '#']).next()?.replace("&amp;", "&");
    files::join("", &percent_decode_str(&path).decode_utf8().ok()?)
}
