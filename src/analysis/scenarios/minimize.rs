//! Shortens the values that show something.

use serde_json::Value;

use crate::analysis::install::ValuePath;

const MAX_TRIES: usize = 30;

/// Removes from `values` what `still_shows` doesn't need, large parts first.
pub(crate) fn minimize(values: &Value, mut still_shows: impl FnMut(&Value) -> bool) -> Value {
    let mut smallest = values.clone();
    let mut pending = std::collections::VecDeque::from([ValuePath::default()]);
    let mut tries = 0;
    while let Some(parent) = pending.pop_front() {
        let map = parent.get(&smallest).and_then(Value::as_object);
        let keys: Vec<String> = map
            .into_iter()
            .flat_map(|map| map.keys().cloned())
            .collect();
        // Without its only key, a map is the same as without the map, which has been tried.
        let is_known_needed = keys.len() == 1 && !parent.is_empty();
        for key in keys {
            let path = parent.join(&[key]);
            if !is_known_needed {
                tries += 1;
                if tries > MAX_TRIES {
                    return smallest;
                }
                let smaller = path.without(&smallest);
                if still_shows(&smaller) {
                    smallest = smaller;
                    continue;
                }
            }
            pending.push_back(path);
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
