//! Reads text out of a page's HTML.

use std::sync::LazyLock;

use regex::Regex;

/// Removes the tags of `html`, and decodes what the templates escape.
pub(crate) fn plain_text(html: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").unwrap());
    let text = TAG.replace_all(html, "").into_owned();
    (['"', '\'', '<', '>', '&'].into_iter()).fold(text, |text, character| {
        text.replace(&format!("&#{};", character as u8), &character.to_string())
    })
}

/// Returns the text from the element with this `id` up to the next `end`, on one line.
#[track_caller]
pub(crate) fn text_from(html: &str, id: &str, end: &str) -> String {
    let Some((_, rest)) = html.split_once(&format!(" id=\"{id}\"")) else {
        panic!("no element has the id {id} in:\n{html}")
    };
    let content = rest.split_once('>').unwrap().1.split(end).next().unwrap();
    Vec::from_iter(plain_text(content).split_whitespace()).join(" ")
}

/// Returns the text of the snippet with this `title` on a version's overview.
pub(crate) fn snippet(html: &str, title: &str) -> Option<String> {
    let rest = html.split_once(&format!("<summary>{title}</summary>"))?.1;
    Some(plain_text(rest.split_once("</pre>")?.0).trim().to_owned())
}

/// Splits a snippet into commands, and those into words as a shell does.
pub(crate) fn shell_commands(snippet: &str) -> Vec<Vec<String>> {
    let joined = snippet.replace("\\\n", "");
    let words = joined.lines().map(|line| shlex::split(line).unwrap());
    words.collect()
}
