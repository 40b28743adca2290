//! Shortens the values that show something.

use std::collections::HashSet;

use serde_json::Value;

use crate::analysis::install::ValuePath;

const MAX_TRIES: usize = 40;

/// Removes from `values` what `still_shows` doesn't need: all of them, or else each half in turn,
/// and so on down to single values.
pub(crate) fn minimize(values: &Value, mut still_shows: impl FnMut(&Value) -> bool) -> Value {
    let leaves = ValuePath::leaves(values);
    let (mut smallest, mut pending) = (values.clone(), vec![&leaves[..]]);
    for _ in 0..MAX_TRIES {
        let Some(part) = pending.pop().filter(|part| !part.is_empty()) else {
            break;
        };
        let removed: HashSet<_> = part.iter().map(|(path, _)| path).collect();
        let kept = ValuePath::leaves(&smallest)
            .into_iter()
            .filter(|(path, _)| !removed.contains(path));
        let smaller = ValuePath::assemble(kept);
        if still_shows(&smaller) {
            smallest = smaller;
        } else if part.len() > 1 {
            let (first, second) = part.split_at(part.len() / 2);
            pending.extend([second, first]);
        }
    }
    smallest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_what_is_needed_stays() {
        let values = json!({"a": {"b": {"c": 1, "d": 2}, "e": 3}, "f": [4], "g": true});
        let smallest = super::minimize(&values, |tried| {
            tried["a"]["b"]["d"] == 2 && tried["g"] == true
        });
        assert_eq!(smallest, json!({"a": {"b": {"d": 2}}, "g": true}));
    }
}
