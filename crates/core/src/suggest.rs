//! "Did you mean" suggestions for names and keys.

/// Returns the known word that `word` is most likely a typo of.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MAX_LENGTH: usize = 200;
    if word.len() > MAX_LENGTH {
        return None;
    }
    let word = word.to_lowercase();
    let max_distance = (word.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|candidate| candidate.len() <= MAX_LENGTH)
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&word, &lower);
            let shares_prefix = word.len().min(lower.len()) >= 4
                && (lower.starts_with(&word)
                    || (word.starts_with(&lower) && word.len() <= 2 * lower.len()));
            (distance <= max_distance || shares_prefix).then_some((distance, candidate))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_for_likely_typos() {
        let known = ["redis", "redis-ha", "postgresql", "yanked"];
        assert_eq!(nearest("reids", known), Some("redis"));
        assert_eq!(nearest("Redis", known), Some("redis"));
        assert_eq!(nearest("postgres", known), Some("postgresql"));
        assert_eq!(nearest("yank", known), Some("yanked"));
        assert_eq!(nearest("mysql", known), None);
        assert_eq!(nearest("redis7", known), Some("redis"));
        assert_eq!(nearest("globalArguments", ["global"]), None);
    }
}
