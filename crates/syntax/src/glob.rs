//! File name patterns, with the syntax of Go's `filepath.Match`.

/// A parsed pattern. `*` and `?` don't match a slash.
#[derive(Clone, Debug)]
pub struct Glob(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Literal(char),
    AnyCharacter,
    AnySequence,
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Glob {
    /// Returns `None` if the pattern is malformed.
    pub fn parse(glob: &str) -> Option<Self> {
        parse_glob(glob).map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        glob_matches(&self.0, text)
    }

    pub fn is_literal(&self) -> bool {
        self.0.iter().all(|part| matches!(part, Part::Literal(_)))
    }
}

fn parse_glob(glob: &str) -> Option<Vec<Part>> {
    let mut chars = glob.chars().peekable();
    let mut parts = Vec::new();
    while let Some(c) = chars.next() {
        parts.push(match c {
            '*' => Part::AnySequence,
            '?' => Part::AnyCharacter,
            '\\' => Part::Literal(chars.next()?),
            '[' => {
                let negated = chars.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let low = class_member(&mut chars)?;
                    let is_range = chars.next_if_eq(&'-').is_some();
                    ranges.push((
                        low,
                        if is_range {
                            class_member(&mut chars)?
                        } else {
                            low
                        },
                    ));
                }
                Part::Class { negated, ranges }
            }
            _ => Part::Literal(c),
        });
    }
    Some(parts)
}

fn class_member(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    }
}

fn glob_matches(mut parts: &[Part], mut text: &str) -> bool {
    // This is where matching resumes if the last `*` has to consume one more character.
    let mut retry: Option<(&[Part], &str)> = None;
    loop {
        let mut chars = text.chars();
        let is_match = match (parts.first(), chars.next()) {
            (None, None) => return true,
            (Some(Part::AnySequence), _) => {
                parts = &parts[1..];
                retry = Some((parts, text));
                continue;
            }
            (Some(Part::Literal(expected)), Some(c)) => *expected == c,
            (Some(Part::AnyCharacter), Some(c)) => c != '/',
            (Some(Part::Class { negated, ranges }), Some(c)) => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *negated
            }
            _ => false,
        };
        if is_match {
            (parts, text) = (&parts[1..], chars.as_str());
            continue;
        }
        let Some((after_star, rest)) = retry else {
            return false;
        };
        let Some(rest) = rest.strip_prefix(|c| c != '/') else {
            return false;
        };
        (parts, text) = (after_star, rest);
        retry = Some((parts, text));
    }
}

/// A pattern for the files of a folder, as in the `exempt` setting. It also matches every file in a
/// folder that it matches.
pub struct PathPattern {
    glob: Glob,
    /// Whether it matches from the top of the folder, rather than at any depth.
    is_anchored: bool,
}

impl PathPattern {
    /// Parses a pattern, or returns `None` if it is malformed.
    pub fn parse(text: &str) -> Option<Self> {
        let inner = text
            .trim_start_matches("**/")
            .trim_end_matches("/**")
            .trim_end_matches('/');
        Some(Self {
            glob: Glob::parse(inner.trim_start_matches('/')).filter(|_| !inner.contains("**"))?,
            is_anchored: inner.contains('/'),
        })
    }

    pub fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        match self.is_anchored {
            true => folders.chain([path]).any(|path| self.glob.matches(path)),
            false => path.split('/').any(|name| self.glob.matches(name)),
        }
    }
}
