//! Hides the parts of rendered output that differ each time, such as generated passwords.

use charthouse_syntax::patch;
use similar::{Algorithm, DiffTag};

const MASK: &str = "(differs each time)";
/// Comparing the words of two lines takes quadratic time.
const MAX_WORDS: usize = 2000;

/// Returns `output` with a mask in place of each word that is not the same in `rerun`.
pub(super) fn random_values(output: &str, rerun: &str) -> String {
    let diff = patch::diff_lines(output, rerun);
    let mut lines: Vec<String> = Vec::new();
    for (tag, own, other) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
        let (own, other) = (&diff.old_slices()[own], &diff.new_slices()[other]);
        for (index, line) in own.iter().enumerate() {
            let counterpart = other.get(index).or(other.last()).unwrap_or(&"");
            let masked = match tag {
                DiffTag::Equal => (*line).to_owned(),
                _ => mask_words(line, counterpart),
            };
            // A random block, such as a key, may have a different number of lines each time.
            if tag == DiffTag::Equal || lines.last() != Some(&masked) {
                lines.push(masked);
            }
        }
    }
    lines.concat()
}

fn mask_words(line: &str, other: &str) -> String {
    let text = line.trim();
    let (own, other) = (words(text), words(other.trim()));
    let mut masked = line[..line.len() - line.trim_start().len()].to_owned();
    if own.len().max(other.len()) > MAX_WORDS {
        return masked + MASK + "\n";
    }
    for op in similar::capture_diff_slices(Algorithm::Myers, &own, &other) {
        match op.tag() {
            DiffTag::Equal => masked.extend(own[op.old_range()].iter().copied()),
            _ if masked.ends_with(MASK) => {}
            _ => masked += MASK,
        }
    }
    masked + "\n"
}

/// Splits text into runs of the characters that base64 has, and single other characters.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
        let word;
        (word, text) = text.split_at(run.unwrap_or(text.len()).max(first.len_utf8()));
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_is_masked() {
        for (output, rerun, expected) in [
            (
                "url: db.old?pw=a1\n",
                "url: db.old?pw=b2\n",
                "url: db.old?pw=*\n",
            ),
            (
                "  pw=a1 note: hi\n",
                "  pw=b2 note: hi\n",
                "  pw=* note: hi\n",
            ),
            ("a1: x\nb: 1\n", "b2: x\nb: 1\n", "*: x\nb: 1\n"),
            (
                "k: |\n  aa\n  bb\n  c\n",
                "k: |\n  dd\n  e\n",
                "k: |\n  *\n",
            ),
        ] {
            assert_eq!(random_values(output, rerun).replace(MASK, "*"), expected);
        }
    }
}
