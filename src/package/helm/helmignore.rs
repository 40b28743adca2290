//! Applies `.helmignore` with Helm's rules, which differ from git's.

use charthouse_core::{Files, Finding, Position, Rule};
use charthouse_syntax::{glob::Glob, text};

const FILE: &str = ".helmignore";

/// The ignore patterns of one chart.
pub(crate) struct HelmIgnore(Vec<Pattern>);

struct Pattern {
    /// The line number, or 0 for the pattern that Helm adds itself.
    line: u32,
    negated: bool,
    folders_only: bool,
    whole_path: bool,
    glob: Glob,
}

impl HelmIgnore {
    pub(crate) fn read(files: &Files) -> Result<Self, Box<Finding>> {
        let bytes = files.get(FILE).map_or(&[][..], |blob| blob.bytes());
        // Helm matches bytes, so a comment in Latin-1 is harmless. A file in UTF-16 would match
        // nothing.
        let text = match text::decode(bytes) {
            Ok(text) => text.into(),
            Err(_) if !bytes.contains(&0) => String::from_utf8_lossy(bytes),
            Err(error) => return Err(error.into_finding(Rule::HelmignoreInvalid, FILE).into()),
        };
        // Helm would read such a file as one pattern, and publish everything that it was meant to
        // exclude.
        if let Some(index) = text.lines().position(|line| line.trim().contains('\r')) {
            let line = u32::try_from(index + 1).unwrap_or(1);
            let message =
                "lines end in a lone carriage return, which Helm does not treat as a line ending";
            return Err(invalid_line(
                line,
                message.to_owned(),
                "save the file with LF line endings",
            )
            .into());
        }
        let lines = (1..).zip(text.lines()).chain([(0, "templates/.?*")]);
        let rules = lines.map(|(line, text)| (line, text.trim()));
        let patterns = rules
            .filter(|(_, rule)| !rule.is_empty() && !rule.starts_with('#'))
            .map(|(line, rule)| Pattern::parse(line, rule));
        patterns.collect::<Result<_, _>>().map(Self)
    }

    /// Returns the first pattern that excludes the file at `path` or one of its parent folders.
    fn dropped_by(&self, path: &str, is_folder: bool) -> Option<&Pattern> {
        let folders = path.match_indices('/').map(|(end, _)| (&path[..end], true));
        (folders.chain([(path, is_folder)]))
            .find_map(|(path, is_folder)| self.first_match(path, is_folder))
    }

    fn first_match(&self, path: &str, is_folder: bool) -> Option<&Pattern> {
        let name = path.rsplit('/').next().unwrap_or(path);
        (self.0.iter())
            .find(|pattern| pattern.drops(if pattern.whole_path { path } else { name }, is_folder))
    }

    pub(crate) fn drops(&self, path: &str) -> bool {
        self.dropped_by(path, false).is_some()
    }

    /// Returns the line of the first pattern that excludes `path`.
    pub(crate) fn line_that_drops(&self, path: &str) -> Option<u32> {
        self.dropped_by(path, false).map(|pattern| pattern.line)
    }

    /// Returns whether a pattern matches the file itself, and not only one of its parent folders.
    pub(crate) fn names(&self, path: &str) -> bool {
        self.first_match(path, false).is_some()
    }

    /// Returns a finding if a pattern excludes `path`, a file that the chart requires.
    pub(super) fn check_not_dropped(&self, path: &str) -> Option<Finding> {
        let pattern = self.dropped_by(path, false)?;
        let help = match self.0.iter().any(|pattern| pattern.negated) {
            true => {
                "list only the files to exclude: unlike in git, `!` never includes a file again, and it excludes everything that it doesn't match"
            }
            false => "make the pattern more specific",
        };
        Some(invalid_line(
            pattern.line,
            format!("this pattern excludes {path}"),
            help,
        ))
    }
}

fn invalid_line(line: u32, message: String, help: &str) -> Finding {
    Finding::new(Rule::HelmignoreInvalid, FILE, message, help).at(Position { line, column: 1 })
}

impl Pattern {
    fn parse(line: u32, rule: &str) -> Result<Self, Box<Finding>> {
        if rule.contains("**") {
            let help = "remove the `**/`: a pattern without a slash matches at any depth";
            return Err(invalid_line(line, "Helm does not support `**`".to_owned(), help).into());
        }
        let glob = rule.strip_prefix('!').unwrap_or(rule);
        let glob = glob.strip_suffix('/').unwrap_or(glob);
        let parsed = Glob::parse(glob.strip_prefix('/').unwrap_or(glob)).ok_or_else(|| {
            let help = "close each `[`, and write `\\[` or `\\\\` for the character itself";
            invalid_line(line, "this pattern is malformed".to_owned(), help)
        })?;
        Ok(Self {
            line,
            negated: rule.starts_with('!'),
            folders_only: rule.ends_with('/'),
            whole_path: glob.contains('/'),
            glob: parsed,
        })
    }

    fn drops(&self, subject: &str, is_folder: bool) -> bool {
        let matches = (is_folder || !self.folders_only) && self.glob.matches(subject);
        matches != self.negated
    }
}

#[cfg(test)]
mod tests {
    use charthouse_core::Blob;

    use super::{FILE, HelmIgnore};

    fn read(rules: &'static str) -> Result<HelmIgnore, Box<charthouse_core::Finding>> {
        HelmIgnore::read(&[(FILE.parse().unwrap(), Blob::new(rules))].into())
    }

    #[test]
    fn matches_as_helm_does() {
        for (rules, path, dropped) in [
            ("*.md", "docs/a.md", true),
            ("/*.md", "docs/a.md", false),
            ("docs/*", "docs/x/a.md", true),
            ("d*s/a.md", "do/cs/a.md", false),
            ("ci/", "ci", false),
            ("ci/", "a/ci/x", true),
            ("[^a].txt", "b.txt", true),
            ("[!a].txt", "b.txt", false),
            ("./x", "x", false),
            ("x # c", "x", false),
            ("\u{feff}x\r\n", "x", true),
            ("!*.yaml", "README.md", true),
            ("!dir/", "dir/x", true),
            ("", "templates/.hidden", true),
            ("", "templates/a/.hidden", false),
        ] {
            assert_eq!(
                read(rules).unwrap().drops(path),
                dropped,
                "{rules} on {path}"
            );
        }
    }

    #[test]
    fn a_bad_pattern_is_reported_on_its_line() {
        for rules in ["a\n**/x", "#\n[a", "\n[]", "a\nb\\", "a\nb\rc"] {
            assert_eq!(read(rules).err().unwrap().line, Some(2), "{rules}");
        }
    }
}
