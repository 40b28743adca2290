//! Finds a value to give that meets some needs once it is merged, or proves that there is none.
//!
//! Alternatives are put off: a value is built without them, and only one that it fails is split.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    rc::Rc,
};

use serde_json::Value;

use super::{
    logic::{
        ANY_TYPE, ARRAY, Atom, AtomId, BOOLEAN, FRACTION, INTEGER, Logic, NULL, OBJECT, STRING,
        Test, type_of,
    },
    need::{Need, Step},
    place::{OLD, Place, Seen, Side},
};

/// How deep a witness may be.
pub(super) const DEPTH: usize = 40;
/// How many alternatives may be open at once.
const SPLITS: usize = 400;

/// Why there is no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Failure {
    Impossible,
    Undecided,
}

pub(super) type Found<T = Value> = Result<T, Failure>;

/// The first success. It is impossible only if each attempt is.
pub(super) fn first<T>(attempts: impl IntoIterator<Item = Found<T>>) -> Found<T> {
    let mut worst = Failure::Impossible;
    for attempt in attempts {
        match attempt {
            Ok(found) => return Ok(found),
            Err(failure) => worst = worst.max(failure),
        }
    }
    Err(worst)
}

pub(super) struct Solver<'a> {
    pub(super) logic: &'a Logic,
    pub(super) fuel: Cell<usize>,
    /// Whether a value has to do both with null defaults and without.
    pub(super) is_portable: Cell<bool>,
    /// Set when that ruled out a value.
    pub(super) met_nulls: Cell<bool>,
    /// The problems that are being solved, where no defaults bear on them.
    open: RefCell<Vec<Vec<(usize, bool)>>>,
    splits: Cell<usize>,
}

impl<'a> Solver<'a> {
    pub(super) fn new(logic: &'a Logic) -> Self {
        Self {
            logic,
            fuel: Cell::new(0),
            is_portable: Cell::new(true),
            met_nulls: Cell::new(false),
            open: RefCell::default(),
            splits: Cell::new(0),
        }
    }

    pub(super) fn burn(&self, amount: usize) -> Found<()> {
        let left = self.fuel.get().checked_sub(amount);
        self.fuel.set(left.unwrap_or(0));
        left.map(drop).ok_or(Failure::Undecided)
    }

    /// A value to give at `place`.
    pub(super) fn solve(&self, place: &Place, needs: Vec<Need>) -> Found {
        if place.depth() > DEPTH {
            return Err(Failure::Undecided);
        }
        let class = |need: &Need| match need {
            Need::Node(_, node, passes) if place.is_bare => {
                Some((self.logic.node_class[*node], *passes))
            }
            _ => None,
        };
        let plain = needs
            .iter()
            .filter(|need| !matches!(need, Need::Present(_, true)));
        let Some(mut problem) = plain.map(class).collect::<Option<Vec<_>>>() else {
            return self.split(place, needs);
        };
        problem.sort_unstable();
        problem.dedup();
        // The smallest solution doesn't hold another solution of the same problem.
        if self.open.borrow().contains(&problem) {
            return Err(Failure::Impossible);
        }
        self.open.borrow_mut().push(problem);
        let found = self.split(place, needs);
        self.open.borrow_mut().pop();
        found
    }

    pub(super) fn split(&self, place: &Place, needs: Vec<Need>) -> Found {
        let (firm, mut choices) = self.expand(place, needs)?;
        let failed = match self.build(place, &firm) {
            Ok(value) if choices.is_empty() => return Ok(value),
            Ok(value) => match self.first_unmet(place, &choices, &value) {
                Some(failed) => failed,
                None => return Ok(value),
            },
            Err(Failure::Undecided) if !choices.is_empty() => 0,
            Err(failure) => return Err(failure),
        };
        if self.splits.get() > SPLITS {
            return Err(Failure::Undecided);
        }
        let ways = self.ways(&choices.remove(failed));
        self.splits.set(self.splits.get() + 1);
        let found = first(ways.into_iter().map(|way| {
            self.burn(1)?;
            self.split(place, [&firm[..], &choices, &way].concat())
        }));
        self.splits.set(self.splits.get() - 1);
        found
    }

    /// Sorts needs into those that leave no choice and those that do.
    fn expand(&self, place: &Place, mut needs: Vec<Need>) -> Found<(Vec<Need>, Vec<Need>)> {
        let logic = self.logic;
        let (mut firm, mut choices, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let key = |side, atom: AtomId, passes| {
            (
                if place.is_alike { OLD } else { side },
                logic.atom_class[atom],
                passes,
            )
        };
        needs.reverse();
        while let Some(need) = needs.pop() {
            self.burn(1)?;
            match need {
                Need::Node(side, node, true) => {
                    needs.extend(
                        logic.nodes[node]
                            .iter()
                            .rev()
                            .map(|&atom| Need::Atom(side, atom, true)),
                    );
                }
                Need::Node(..) => choices.push(need),
                Need::Atom(side, atom, passes) => {
                    if seen.contains(&key(side, atom, !passes)) {
                        return Err(Failure::Impossible);
                    }
                    if !seen.insert(key(side, atom, passes)) {
                        continue;
                    }
                    let Atom { test, kids, .. } = &logic.atoms[atom];
                    let fails = |kid: usize| Rc::from([Need::Node(side, kids[kid], false)]);
                    match (test, passes) {
                        (Test::Not, _) => needs.push(Need::Node(side, kids[0], !passes)),
                        (Test::AnyOf, false) => {
                            needs.extend(kids.iter().map(|&kid| Need::Node(side, kid, false)))
                        }
                        (Test::AnyOf | Test::OneOf | Test::If, _) => choices.push(need),
                        (Test::Property(name), false) => {
                            firm.push(Need::At(Step::Key(name.clone()), fails(0)))
                        }
                        (Test::Keys, false) => {
                            firm.push(Need::At(Step::Other(kids[0], Rc::from([])), fails(1)))
                        }
                        (&Test::Items { from, to }, false) => {
                            firm.push(Need::At(Step::Item { from, to }, fails(0)))
                        }
                        _ => firm.push(need),
                    }
                }
                Need::Present(_, true) => {}
                Need::Present(_, false) | Need::Omitted => return Err(Failure::Impossible),
                Need::At(..) | Need::Types(_) | Need::Unlike(_) => firm.push(need),
            }
        }
        let is_ruled_out = |choice: &Need| match *choice {
            Need::Node(side, node, _) => logic.nodes[node]
                .iter()
                .all(|&atom| seen.contains(&key(side, atom, true))),
            _ => false,
        };
        match choices.iter().any(is_ruled_out) {
            true => Err(Failure::Impossible),
            false => Ok((firm, choices)),
        }
    }

    /// The ways to meet a need that leaves a choice.
    fn ways(&self, choice: &Need) -> Vec<Vec<Need>> {
        let (side, Atom { test, kids, .. }, passes) = match *choice {
            Need::Atom(side, atom, passes) => (side, &self.logic.atoms[atom], passes),
            Need::Node(side, node, _) => {
                return self.logic.nodes[node]
                    .iter()
                    .map(|&atom| vec![Need::Atom(side, atom, false)])
                    .collect();
            }
            _ => return Vec::new(),
        };
        let kid = |index: usize, passes| Need::Node(side, kids[index], passes);
        let all = 0..kids.len();
        if self.burn(kids.len().pow(2) / 8).is_err() {
            return vec![Vec::new()];
        }
        match (test, passes) {
            (Test::If, _) => vec![
                vec![kid(0, false), kid(2, passes)],
                vec![kid(0, true), kid(1, passes)],
            ],
            (Test::OneOf, true) => all
                .clone()
                .map(|one| all.clone().map(|it| kid(it, it == one)).collect())
                .collect(),
            (Test::OneOf, false) => {
                let none = all.clone().map(|it| kid(it, false)).collect();
                let two = all.flat_map(|a| (0..a).map(move |b| vec![kid(a, true), kid(b, true)]));
                std::iter::once(none).chain(two).collect()
            }
            _ => all.map(|one| vec![kid(one, true)]).collect(),
        }
    }

    /// Meets needs that leave no choice.
    fn build(&self, place: &Place, needs: &[Need]) -> Found {
        let mut types = needs.iter().fold(ANY_TYPE, |types, need| {
            types
                & match *need {
                    Need::Types(allowed) => allowed,
                    Need::At(Step::Item { .. }, _) => ARRAY,
                    Need::At(..) => OBJECT,
                    Need::Atom(_, atom, passes) => match (&self.logic.atoms[atom].test, passes) {
                        (Test::Type(allowed), true) => *allowed,
                        (_, true) => ANY_TYPE,
                        (test, false) => test.concerns(),
                    },
                    _ => ANY_TYPE,
                }
        });
        let listed = self
            .tests(needs)
            .find_map(|(_, atom, passes)| match &atom.test {
                Test::Enum(values) if passes => Some(values),
                _ => None,
            });
        if let Some(values) = listed {
            let fitting = values.iter().filter(|value| type_of(value) & types != 0);
            let found = self.pick(place, needs, fitting.cloned());
            // Defaults can make a listed map out of one that is not listed.
            if found.is_ok() || place.is_bare || !values.iter().any(Value::is_object) {
                return found;
            }
            types &= OBJECT;
        }
        let kinds = [STRING, INTEGER, BOOLEAN, OBJECT, ARRAY, FRACTION, NULL];
        first(
            kinds
                .into_iter()
                .filter(|kind| kind & types != 0)
                .map(|kind| match kind {
                    STRING => self.string(place, needs),
                    INTEGER | FRACTION => self.number(place, needs, kind),
                    BOOLEAN => self.pick(place, needs, [true.into(), false.into()]),
                    OBJECT => self.object(place, needs),
                    ARRAY => self.array(place, needs),
                    _ => self.pick(place, needs, [Value::Null]),
                }),
        )
    }

    pub(super) fn tests<'n>(
        &'n self,
        needs: &'n [Need],
    ) -> impl Iterator<Item = (Side, &'a Atom, bool)> + 'n {
        needs.iter().filter_map(|need| match *need {
            Need::Atom(side, atom, passes) => Some((side, &self.logic.atoms[atom], passes)),
            _ => None,
        })
    }

    /// The least and the greatest size that the sides which `counts` allow a value of the type `kind`.
    pub(super) fn sizes(
        &self,
        needs: &[Need],
        kind: u8,
        counts: impl Fn(Side) -> bool,
    ) -> Found<(usize, usize)> {
        let (mut least, mut most) = (0, usize::MAX);
        for (side, atom, passes) in self.tests(needs) {
            if let Test::Size {
                of,
                limit,
                is_lower,
            } = atom.test
                && of == kind
                && counts(side)
            {
                match (is_lower, passes) {
                    (true, true) => least = least.max(limit),
                    (false, true) => most = most.min(limit),
                    (true, false) => {
                        most = most.min(limit.checked_sub(1).ok_or(Failure::Impossible)?)
                    }
                    (false, false) => least = least.max(limit.saturating_add(1)),
                }
            }
        }
        (least <= most)
            .then_some((least, most))
            .ok_or(Failure::Impossible)
    }

    /// The first of `values` that meets the needs.
    pub(super) fn pick(
        &self,
        place: &Place,
        needs: &[Need],
        values: impl IntoIterator<Item = Value>,
    ) -> Found {
        first(values.into_iter().map(|value| {
            self.burn(1)?;
            self.first_unmet(place, needs, &value)
                .map_or(Ok(value), |_| Err(Failure::Impossible))
        }))
    }

    fn first_unmet(&self, place: &Place, needs: &[Need], given: &Value) -> Option<usize> {
        if !given.is_object() && !given.is_array() {
            return needs
                .iter()
                .position(|need| !need.holds(self.logic, [Some(given); 2]));
        }
        // Merging is the dearest step. Running dry shows at the next one.
        _ = self.burn(100);
        let views = place.merge(given);
        needs
            .iter()
            .position(|need| !self.holds_in_both(need, views.kept(), views.dropped()))
    }

    pub(super) fn holds_in_both(&self, need: &Need, kept: Seen, dropped: Seen) -> bool {
        if !need.holds(self.logic, kept) {
            return false;
        }
        let holds = !self.is_portable.get() || kept == dropped || need.holds(self.logic, dropped);
        self.met_nulls.set(self.met_nulls.get() || !holds);
        holds
    }
}
