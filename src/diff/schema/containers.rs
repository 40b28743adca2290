//! Maps and lists that meet needs.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::{Map, Value};

use super::{
    logic::{ANY_TYPE, ANYTHING, ARRAY, NULL, Node, OBJECT, STRING, Test, normal},
    need::{Need, Step},
    place::{NEW, OLD, Place, under},
    solve::{Failure, Found, Solver, first},
};

/// The most items or keys that are made up to reach a size.
const LARGEST: usize = 300;

impl Solver<'_> {
    pub(super) fn object(&self, place: &Place, needs: &[Need]) -> Found {
        for (index, need) in needs.iter().enumerate() {
            if let Need::At(Step::Other(selector, except), inner) = need {
                return self.with_some_key(place, needs, *selector, except, &|key| {
                    let mut needs = needs.to_vec();
                    needs[index] = Need::At(Step::Key(key.to_owned()), inner.clone());
                    self.object(place, &needs)
                });
            }
        }
        let sizes =
            [OLD, NEW].map(|one| self.sizes(needs, OBJECT, |side| place.is_alike || side == one));
        let sizes = [sizes[OLD]?, sizes[NEW]?];

        let (mut given, mut is_undecided) = (Map::new(), false);
        let mut done = BTreeSet::new();
        // What has to fail is the likeliest to be impossible, so it goes first.
        let wanted = needs.iter().filter_map(|need| match need {
            Need::At(Step::Key(key), _) => Some(key),
            _ => None,
        });
        let required = self
            .tests(needs)
            .filter_map(|(_, atom, passes)| match &atom.test {
                Test::Required(key) => Some((key, passes)),
                _ => None,
            });
        let (kept, lost): (Vec<_>, Vec<_>) = required.partition(|it| it.1);
        let required = lost.into_iter().chain(kept).map(|it| it.0);
        for key in wanted.chain(required).chain(place.default_keys()) {
            if done.insert(key) {
                match self.entry(place, key, self.needs_of_key(needs, key)) {
                    Ok(value) => given.extend(value.map(|value| (key.clone(), value))),
                    Err(Failure::Undecided) => is_undecided = true,
                    Err(impossible) => return Err(impossible),
                }
            }
        }
        if is_undecided {
            return Err(Failure::Undecided);
        }
        let is_loose = |test: &Test| {
            matches!(
                test,
                Test::Size { of: OBJECT, .. } | Test::Enum(_) | Test::Opaque(_)
            )
        };
        let given = Value::Object(given);
        if !self.tests(needs).any(|(_, atom, _)| is_loose(&atom.test))
            && !needs.iter().any(|it| matches!(it, Need::Unlike(_)))
        {
            return Ok(given);
        }
        self.pick(place, needs, [given.clone()])
            .or_else(|_| self.resize(place, needs, &given, sizes))
            .or(Err(Failure::Undecided))
    }

    /// Tries again with one key fewer if there are too many, and otherwise with one more.
    fn resize(
        &self,
        place: &Place,
        needs: &[Need],
        given: &Value,
        sizes: [(usize, usize); 2],
    ) -> Found {
        self.burn(200)?;
        let views = place.merge(given);
        let keys = |side: usize| {
            views.kept()[side]
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(Map::keys)
        };
        let with = |key: &str, need: Need| {
            let more = Need::At(Step::Key(key.to_owned()), Rc::from([need]));
            self.object(place, &[needs, &[more]].concat())
        };
        if needs.len() > LARGEST {
            return Err(Failure::Undecided);
        }
        if let Some(side) = [OLD, NEW]
            .into_iter()
            .find(|&side| keys(side).count() > sizes[side].1)
        {
            return first(keys(side).map(|key| with(key, Need::Present(side, false))));
        }
        let is_short = |&side: &usize| keys(side).count() < sizes[side].0;
        let side = [OLD, NEW].into_iter().find(is_short);
        if side.is_none() && given.as_object().is_some_and(|map| map.len() > 2) {
            return Err(Failure::Undecided);
        }
        let side = side.unwrap_or(OLD);
        let taken: Vec<Value> = keys(side).map(|key| key.as_str().into()).collect();
        self.with_some_key(place, needs, ANYTHING, &taken, &|key| {
            with(key, Need::Present(side, true))
        })
    }

    fn needs_of_key(&self, needs: &[Need], key: &str) -> Vec<Need> {
        let mut found = Vec::new();
        for need in needs {
            match *need {
                Need::At(Step::Key(ref name), ref inner) if name == key => {
                    found.extend_from_slice(inner)
                }
                Need::Atom(side, atom, passes) => {
                    let atom = &self.logic.atoms[atom];
                    found.extend(match &atom.test {
                        Test::Required(name) if name == key => Some(Need::Present(side, passes)),
                        Test::Property(name) if name == key => {
                            Some(Need::Node(side, atom.kids[0], true))
                        }
                        Test::Keys if self.logic.selects(atom.kids[0], key) => {
                            Some(Need::Node(side, atom.kids[1], true))
                        }
                        _ => None,
                    });
                }
                _ => {}
            }
        }
        found
    }

    /// What to give for one key: nothing if that will do, else a value, else null.
    fn entry(&self, place: &Place, key: &str, mut needs: Vec<Need>) -> Found<Option<Value>> {
        self.burn(1)?;
        let [kept, dropped] =
            [place.inside().kept(), place.inside().dropped()].map(|seen| under(seen, key));
        if needs
            .iter()
            .all(|need| self.holds_in_both(need, kept, dropped))
        {
            return Ok(None);
        }
        if needs.iter().any(|need| matches!(need, Need::Omitted)) {
            return Err(Failure::Impossible);
        }
        let below = place.below(Some(key));
        if below.is_bare {
            return self.solve(&below, needs).map(Some);
        }
        needs.push(Need::Types(ANY_TYPE & !NULL));
        let failure = match self.solve(&below, needs.clone()) {
            Ok(value) => return Ok(Some(value)),
            Err(failure) => failure,
        };
        needs.pop();
        let nulled = below.nulled().kept();
        if !needs.iter().all(|need| need.holds(self.logic, nulled)) {
            return Err(failure);
        }
        // Helm 4 has no null default to delete, so there the null stays.
        let stays = [OLD, NEW].map(|side| kept[side].filter(|it| it.is_null()).or(nulled[side]));
        let holds = needs
            .iter()
            .all(|need| self.holds_in_both(need, nulled, stays));
        holds.then_some(Some(Value::Null)).ok_or(failure)
    }

    /// Tries each key that the needs or the defaults name, and one of each kind that they don't.
    fn with_some_key(
        &self,
        place: &Place,
        needs: &[Need],
        selector: Node,
        except: &[Value],
        attempt: &dyn Fn(&str) -> Found,
    ) -> Found {
        let mut named: BTreeSet<&String> = place.default_keys().collect();
        let mut kinds = Vec::new();
        let mut key_needs = vec![Need::Types(STRING), Need::Node(OLD, selector, true)];
        for (_, atom, _) in self.tests(needs) {
            match &atom.test {
                Test::Property(key) | Test::Required(key) => _ = named.insert(key),
                Test::Keys if self.logic.is_nothing(atom.kids[1]) => {
                    key_needs.push(Need::Node(OLD, atom.kids[0], false))
                }
                Test::Keys => kinds.push(atom.kids[0]),
                _ => {}
            }
        }
        for need in needs {
            match need {
                Need::At(Step::Key(key), _) => _ = named.insert(key),
                Need::At(Step::Other(other, _), _) if *other != selector => kinds.push(*other),
                _ => {}
            }
        }
        let taken = named.iter().map(|key| key.as_str().into());
        key_needs.push(Need::Unlike(taken.chain(except.iter().cloned()).collect()));
        let fresh = self.with_fresh_key(&place.below(None), key_needs, &kinds, attempt);
        let named = named
            .into_iter()
            .filter(|&key| !except.iter().any(|it| it == key) && self.logic.selects(selector, key));
        first(std::iter::once(fresh).chain(named.map(|key| attempt(key))))
    }

    fn with_fresh_key(
        &self,
        place: &Place,
        needs: Vec<Need>,
        kinds: &[Node],
        attempt: &dyn Fn(&str) -> Found,
    ) -> Found {
        let key = self.split(place, needs.clone())?;
        let Some((&kind, rest)) = kinds.split_first() else {
            return attempt(key.as_str().unwrap_or_default());
        };
        first([false, true].into_iter().map(|is_of_kind| {
            let needs = [&needs[..], &[Need::Node(OLD, kind, is_of_kind)]].concat();
            self.with_fresh_key(place, needs, rest, attempt)
        }))
    }

    pub(super) fn array(&self, place: &Place, needs: &[Need]) -> Found {
        let (mut least, most) = self.sizes(needs, ARRAY, |_| true)?;
        // Each holds for all of the items in a range, or for one of them.
        let (mut all, mut some) = (Vec::new(), Vec::new());
        let (mut is_unique, mut repeats) = (false, false);
        for need in needs {
            if let Need::At(Step::Item { from, to }, inner) = need {
                some.push((*from..*to, inner.to_vec()));
            }
        }
        for (side, atom, passes) in self.tests(needs) {
            let kid = |passes| Need::Node(side, atom.kids[0], passes);
            match (&atom.test, passes) {
                (&Test::Items { from, to }, _) => all.push((from..to, kid(true))),
                (&Test::Contains { least, .. }, true) => {
                    some.extend(vec![(0..usize::MAX, vec![kid(true)]); least.min(LARGEST)]);
                }
                (
                    Test::Contains {
                        least: 1,
                        most: usize::MAX,
                    },
                    false,
                ) => all.push((0..usize::MAX, kid(false))),
                (Test::Unique, true) => is_unique = true,
                (Test::Unique, false) => (repeats, least) = (true, least.max(2)),
                _ => {}
            }
        }
        if least > most || (is_unique && repeats) {
            return Err(Failure::Impossible);
        }
        let below = place.below(None);
        let item = |index: usize, more: &[Need]| {
            let own = all.iter().filter(|(range, _)| range.contains(&index));
            self.solve(
                &below,
                own.map(|(_, need)| need.clone())
                    .chain(more.iter().cloned())
                    .collect(),
            )
        };
        // From this position on, all are held to the same.
        let tail = all
            .iter()
            .map(|(range, _)| {
                if range.end == usize::MAX {
                    range.start
                } else {
                    range.end
                }
            })
            .max()
            .unwrap_or(0);
        let mut slots: Vec<Vec<Need>> = Vec::new();
        for (range, inner) in &some {
            let positions = range.start..range.end.min(most).min(tail.max(range.start) + 1);
            let mut index = first(positions.map(|index| item(index, inner).map(|_| index)))?;
            while slots.get(index).is_some_and(|slot| !slot.is_empty())
                && index + 1 < range.end.min(most)
            {
                index += 1;
            }
            least = least.max(range.start + 1);
            slots.resize(slots.len().max(index + 1), Vec::new());
            slots[index].extend_from_slice(inner);
        }
        for index in 0..least.min(tail + 1) {
            item(index, &[])?;
        }
        let mut items: Vec<Value> = Vec::new();
        let length = least.max(slots.len());
        // A list can still be one that is ruled out by name, and then a longer one may do.
        for index in 0..=(length + 2).min(LARGEST) {
            if index >= length
                && let Ok(found) = self.pick(place, needs, [items.clone().into()])
            {
                return Ok(found);
            }
            let mut more = slots.get(index).cloned().unwrap_or_default();
            more.extend(is_unique.then(|| Need::Unlike(items.iter().map(normal).collect())));
            let copy = items.last().filter(|_| repeats && more.is_empty()).cloned();
            items.push(
                copy.map_or_else(|| item(index, &more), Ok)
                    .or(Err(Failure::Undecided))?,
            );
        }
        Err(Failure::Undecided)
    }
}
