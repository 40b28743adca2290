//! A package's README as HTML that is safe to put in a page.

use std::{collections::HashMap, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::domain::{Files, files};

/// These two leave room for the rest of a page of 1 MB.
const TEXT_BYTES: usize = 500_000;
const IMAGE_BYTES: usize = 300_000;
/// See [`affordable`].
const PARSER_WORK: usize = 32_000_000;
const WRITER_WORK: usize = 2_000_000_000;
/// No id of our own starts with it.
const ID_PREFIX: &str = "user-content-";
const VOID: [&str; 7] = ["area", "br", "col", "hr", "img", "input", "wbr"];

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"<!--(?s:.*?)-->|<(/?)([a-zA-Z][^\s/>]*)((?:"[^"]*"|'[^']*'|[^>])*)>"#)
        .expect("the pattern is valid")
});
/// As the sanitiser writes one.
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#" ([a-z-]+)="([^"]*)""#).expect("the pattern is valid"));

pub(super) struct Readme {
    pub(super) html: String,
    /// Whether its end is left out.
    pub(super) is_cut: bool,
}

/// Renders the file `path`, which is at the top of `files`. `link` gives the link to a file, or for
/// `None` to the list of files.
pub(super) fn render(path: &str, files: &Files, link: &dyn Fn(Option<&str>) -> String) -> Readme {
    let bytes = files.get(path).map_or(&[][..], |blob| blob.bytes());
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(TEXT_BYTES)]);
    let html = match path.to_ascii_lowercase().ends_with(".txt") {
        true => format!(
            "<pre>{}</pre>",
            text.replace('&', "&amp;").replace('<', "&lt;")
        ),
        false => to_html(&text),
    };
    let kept = affordable(&html);
    let mut rewriter = Rewriter {
        files,
        link,
        html: String::new(),
        open: Vec::new(),
        image_bytes: 0,
    };
    let is_whole = rewriter.rewrite(&sanitise(kept));
    Readme {
        html: rewriter.html,
        is_cut: !is_whole || kept.len() < html.len() || bytes.len() > TEXT_BYTES,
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

/// The start of `html` that is cheap to parse. An HTML parser walks, and may copy, the open elements
/// at each tag, so thousands that are never closed would take it minutes. Likewise, its writer
/// scans the rest of a text at each `&`, and at each character that starts as a no-break space does.
fn affordable(html: &str) -> &str {
    let escapes = html
        .bytes()
        .enumerate()
        .filter(|it| matches!(it.1, b'&' | 0xC2));
    let mut escapes = escapes.map(|(at, _)| at).enumerate();
    let excess = escapes.find(|(count, at)| count.saturating_mul(*at) > WRITER_WORK);
    let html = excess.map_or(html, |(_, at)| &html[..at]);
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    let (mut open_bytes, mut work) = (0, 0);
    for tag in TAG.captures_iter(html) {
        let (whole, Some(name)) = (tag.get_match(), tag.get(2)) else {
            continue;
        };
        let same = open.entry(name.as_str()).or_default();
        if !tag[1].is_empty() {
            open_bytes -= same.pop().unwrap_or(0);
        } else if !VOID.contains(&name.as_str()) {
            same.push(whole.len());
            open_bytes += whole.len();
        }
        work += open_bytes;
        if work > PARSER_WORK {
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

/// Points the links and images of sanitised HTML at the archive. In such HTML every element is
/// closed and every value is quoted and escaped, so values are copied as they are.
struct Rewriter<'a> {
    files: &'a Files,
    link: &'a dyn Fn(Option<&str>) -> String,
    html: String,
    /// What closes each open element.
    open: Vec<String>,
    image_bytes: usize,
}

impl Rewriter<'_> {
    /// False if not all of `clean` fits.
    fn rewrite(&mut self, clean: &str) -> bool {
        let (mut done, mut is_whole) = (0, true);
        for tag in TAG.captures_iter(clean) {
            let (whole, Some(name)) = (tag.get_match(), tag.get(2)) else {
                continue;
            };
            is_whole = self.text(&clean[done..whole.start()]) && whole.len() < self.room();
            if !is_whole {
                break;
            }
            done = whole.end();
            if tag[1].is_empty() {
                self.start(name.as_str(), &tag[3]);
            } else {
                self.html.extend(self.open.pop());
            }
        }
        is_whole = is_whole && self.text(&clean[done..]);
        self.html.extend(self.open.drain(..).rev());
        is_whole
    }

    fn room(&self) -> usize {
        (TEXT_BYTES + self.image_bytes).saturating_sub(self.html.len())
    }

    fn text(&mut self, text: &str) -> bool {
        let end = text.floor_char_boundary(self.room());
        self.html.push_str(&text[..end]);
        end == text.len()
    }

    fn start(&mut self, name: &str, attributes: &str) {
        let attributes: Vec<_> = (ATTRIBUTE.captures_iter(attributes))
            .map(|it| it.extract::<2>().1)
            .collect();
        let get = |wanted| attributes.iter().find(|it| it[0] == wanted).map(|it| it[1]);
        let mut rest: String = (attributes.iter())
            .filter(|[key, _]| !["id", "name", "href", "src"].contains(key))
            .map(|[key, value]| format!(" {key}=\"{value}\""))
            .collect();
        if let Some(id) = get("id").or(get("name")) {
            rest += &format!(" id=\"{ID_PREFIX}{}\"", id.to_lowercase());
        }
        let (start, end) = match name {
            "a" => match get("href").and_then(|href| self.href(href)) {
                Some(href) => (format!("<a{href}{rest}>"), "</a>".to_owned()),
                None => (format!("<span{rest}>"), "</span>".to_owned()),
            },
            "img" => {
                let image = self.image(get("src").unwrap_or_default(), get("alt"), &rest);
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
                format!("<div class=\"scrolls\" tabindex=\"0\"><table{rest}>"),
                "</table></div>".to_owned(),
            ),
            _ => (format!("<{name}{rest}>"), format!("</{name}>")),
        };
        self.html.push_str(&start);
        if !VOID.contains(&name) {
            self.open.push(end);
        }
    }

    /// The attributes of a link to `target`, unless it leads nowhere.
    fn href(&self, target: &str) -> Option<String> {
        if let Some(fragment) = target.strip_prefix('#') {
            return Some(format!(" href=\"#{ID_PREFIX}{}\"", fragment.to_lowercase()));
        }
        if let Ok(url) = Url::parse(target) {
            // Without slashes, a browser reads `http:path` as a path on this host.
            return (url.scheme() == "mailto" || target.contains("://"))
                .then(|| format!(" href=\"{target}\" rel=\"nofollow noopener noreferrer\""));
        }
        let path = path_of(target)?;
        let link = if self.files.contains_key(&path) {
            let line = (target.rsplit_once("#L"))
                .and_then(|(_, lines)| lines.split('-').next()?.parse::<u32>().ok());
            (self.link)(Some(&path)) + &line.map(|it| format!("#L{it}")).unwrap_or_default()
        } else {
            files::below(self.files, &format!("{path}/")).next()?;
            (self.link)(None)
        };
        Some(format!(" href=\"{link}\""))
    }

    fn image(&mut self, source: &str, alt: Option<&str>, rest: &str) -> String {
        if let Some(data) = self.inlined(source) {
            self.image_bytes += data.len();
            return format!("<img src=\"{data}\"{rest}>");
        }
        // What is harmless in a value is not so in text.
        let alt = alt.filter(|alt| !alt.trim().is_empty()).unwrap_or("image");
        let alt = alt.replace('<', "&lt;");
        let is_in_link = self.open.iter().any(|end| end == "</a>");
        match self.href(source).filter(|_| !is_in_link) {
            Some(href) => format!("<a class=\"unloaded\"{href}>{alt}</a>"),
            None => format!("<span class=\"unloaded\">{alt}</span>"),
        }
    }

    fn inlined(&self, source: &str) -> Option<String> {
        let path = path_of(source)?;
        let bytes = self.files.get(&path)?.bytes();
        let format = match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "png" => "png",
            "jpg" | "jpeg" => "jpeg",
            "gif" => "gif",
            "webp" => "webp",
            "avif" => "avif",
            // An image element runs no script and loads nothing.
            "svg" => "svg+xml",
            _ => return None,
        };
        (self.image_bytes + bytes.len().div_ceil(3) * 4 < IMAGE_BYTES)
            .then(|| format!("data:image/{format};base64,{}", STANDARD.encode(bytes)))
    }
}

/// The path in the archive that a relative link names.
fn path_of(target: &str) -> Option<String> {
    let path = target.split(['?', '#']).next()?.replace("&amp;", "&");
    files::join("", &percent_decode_str(&path).decode_utf8_lossy())
}
