//! "Did you mean", for names and keys.

/// The known word that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    if word.len() > LONGEST {
        return None;
    }
    let word = word.to_lowercase();
    let allowed = (word.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|candidate| candidate.len() <= LONGEST)
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&word, &lower);
            let shares_stem = word.len().min(lower.len()) >= 4
                && (lower.starts_with(&word) || word.starts_with(&lower));
            (distance <= allowed || shares_stem).then_some((distance, candidate))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn finds_slips_and_nothing_else() {
        let known = ["redis", "redis-ha", "postgresql", "yanked"];
        assert_eq!(nearest("reids", known), Some("redis"));
        assert_eq!(nearest("Redis", known), Some("redis"));
        assert_eq!(nearest("postgres", known), Some("postgresql"));
        assert_eq!(nearest("yank", known), Some("yanked"));
        assert_eq!(nearest("mysql", known), None);
    }
}
