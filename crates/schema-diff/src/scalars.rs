//! The part of the solver that builds strings and numbers.

use serde_json::Value;

use crate::{
    constraint::Constraint,
    graph::{INTEGER, Predicate, STRING, divides, normalize, type_of},
    patterns,
    position::ValuePosition,
    solve::{SolveError, SolveResult, Solver},
};

/// Candidate strings: plain words first, then an example of each `format`.
const SAMPLES: [&str; 15] = [
    "example",
    "other",
    "192.0.2.1",
    "2001:db8::1",
    "user@example.com",
    "https://example.com/",
    "2020-01-01T00:00:00Z",
    "2020-01-01",
    "00:00:00Z",
    "P1D",
    "00000000-0000-4000-8000-000000000000",
    "/a",
    "0/a",
    "\\ ({[~@",
    "",
];

impl Solver<'_> {
    /// Returns the specific values that `constraints` exclude.
    fn excluded_values<'n>(
        &'n self,
        constraints: &'n [Constraint],
    ) -> impl Iterator<Item = &'n Value> {
        constraints.iter().flat_map(|constraint| match constraint {
            Constraint::NoneOf(values) => &values[..],
            Constraint::Atom(_, atom, false) => match &self.graph.atoms[*atom].predicate {
                Predicate::Enum(values) => &values[..],
                _ => &[],
            },
            _ => &[],
        })
    }

    pub(crate) fn solve_string(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
    ) -> SolveResult {
        let lengths = self.size_range(constraints, STRING, |_| true)?;
        let (mut regexes, mut formats) = (Vec::new(), Vec::new());
        for (_, atom, passes) in self.constrained_atoms(constraints) {
            match &atom.predicate {
                Predicate::Pattern(regex) => regexes.push((regex.as_str(), passes)),
                Predicate::Format(name) => formats.push((name.as_str(), passes)),
                _ => {}
            }
        }
        let is_contradictory = |list: &[(&str, bool)]| {
            list.iter()
                .any(|&(name, passes)| list.contains(&(name, !passes)))
        };
        if is_contradictory(&regexes) || is_contradictory(&formats) {
            return Err(SolveError::Impossible);
        }
        let samples = if formats.is_empty() {
            &SAMPLES[..2]
        } else {
            &SAMPLES
        };
        if let Ok(found) = self.first_satisfying(
            position,
            constraints,
            samples.iter().map(|&sample| sample.into()),
        ) {
            return Ok(found);
        }
        let names: Vec<_> = self
            .excluded_values(constraints)
            .filter_map(Value::as_str)
            .map(regex::escape)
            .collect();
        let listed = format!("^(?:{})$", names.join("|"));
        regexes.extend((!names.is_empty()).then_some((listed.as_str(), false)));
        let found =
            patterns::shortest_match(&regexes, lengths, &|amount| self.consume_fuel(amount))?;
        self.first_satisfying(position, constraints, [found.into()])
            .or(Err(SolveError::Undecided))
    }

    /// Builds an integer or a fraction, as `kind` says. Bounds and excluded values divide the
    /// number line into intervals, so it is enough to try one number from each interval.
    pub(crate) fn solve_number(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
        kind: u8,
    ) -> SolveResult {
        let mut boundaries: Vec<f64> = self
            .excluded_values(constraints)
            .filter_map(Value::as_f64)
            .collect();
        let (mut steps, mut avoided) = (Vec::new(), Vec::new());
        for (_, atom, passes) in self.constrained_atoms(constraints) {
            match atom.predicate {
                Predicate::Bound { limit, .. } => boundaries.push(limit),
                Predicate::MultipleOf(step) if passes => steps.push(step),
                Predicate::MultipleOf(step) => avoided.push(step),
                _ => {}
            }
        }
        if kind == INTEGER {
            steps.push(1.0);
        } else {
            avoided.push(1.0);
        }
        if avoided
            .iter()
            .any(|&divisor| steps.iter().any(|&step| divides(divisor, step)))
        {
            return Err(SolveError::Impossible);
        }
        boundaries.push(1.0);
        boundaries.sort_by(f64::total_cmp);
        let mut numbers = vec![1.0];
        for (index, &boundary) in boundaries.iter().enumerate() {
            let gap = boundaries
                .get(index + 1)
                .map_or(1.0, |next| (next - boundary).min(1.0));
            numbers.extend([
                boundary,
                boundary.floor() + 1.0,
                boundary.ceil() - 1.0,
                boundary + gap / 2.0,
                boundary + gap / 4.0,
                boundary - 0.5,
                boundary - 0.25,
            ]);
        }
        let values = |numbers: &[f64]| -> Vec<Value> {
            let values = numbers.iter().map(|&number| normalize(&number.into()));
            values.filter(|value| type_of(value) == kind).collect()
        };
        let is_multiple_of = |constraint: &&Constraint| match constraint {
            Constraint::Atom(_, atom, _) => {
                matches!(self.graph.atoms[*atom].predicate, Predicate::MultipleOf(_))
            }
            _ => false,
        };
        let without_steps: Vec<_> = constraints
            .iter()
            .filter(|constraint| !is_multiple_of(constraint))
            .cloned()
            .collect();
        // Above this magnitude, adding one to a float may not change it.
        if boundaries.iter().any(|boundary| boundary.abs() >= 9e15) {
            numbers.extend(
                boundaries
                    .iter()
                    .flat_map(|boundary| [boundary * 2.0, boundary / 2.0]),
            );
        }
        let found = self.first_satisfying(position, &without_steps, values(&numbers))?;
        if without_steps.len() == constraints.len() {
            return Ok(found);
        }
        steps.push(steps.iter().product());
        for (boundary, step) in boundaries
            .iter()
            .flat_map(|boundary| steps.iter().map(move |step| (boundary, step)))
        {
            numbers.extend(
                (-8..=8).map(|times| ((boundary / step).floor() + f64::from(times)) * step),
            );
        }
        self.first_satisfying(position, constraints, values(&numbers))
            .or(Err(SolveError::Undecided))
    }
}
