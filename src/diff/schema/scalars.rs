//! Strings and numbers that meet needs.

use serde_json::Value;

use super::{
    logic::{INTEGER, STRING, Test, divides, normal, type_of},
    need::Need,
    place::Place,
    solve::{Failure, Found, Solver},
    text,
};

/// Plain words first, then one for each format.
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
    /// The values that the needs rule out by name.
    fn excluded<'n>(&'n self, needs: &'n [Need]) -> impl Iterator<Item = &'n Value> {
        needs.iter().flat_map(|need| match need {
            Need::Unlike(values) => &values[..],
            Need::Atom(_, atom, false) => match &self.logic.atoms[*atom].test {
                Test::Enum(values) => &values[..],
                _ => &[],
            },
            _ => &[],
        })
    }

    pub(super) fn string(&self, place: &Place, needs: &[Need]) -> Found {
        let lengths = self.sizes(needs, STRING, |_| true)?;
        let (mut patterns, mut formats) = (Vec::new(), Vec::new());
        for (_, atom, passes) in self.tests(needs) {
            match &atom.test {
                Test::Pattern(regex) => patterns.push((regex.as_str(), passes)),
                Test::Format(name) => formats.push((name.as_str(), passes)),
                _ => {}
            }
        }
        let clash = |list: &[(&str, bool)]| {
            list.iter()
                .any(|&(it, passes)| list.contains(&(it, !passes)))
        };
        if clash(&patterns) || clash(&formats) {
            return Err(Failure::Impossible);
        }
        let samples = if formats.is_empty() {
            &SAMPLES[..2]
        } else {
            &SAMPLES
        };
        if let Ok(found) = self.pick(place, needs, samples.iter().map(|&it| it.into())) {
            return Ok(found);
        }
        let names: Vec<_> = self
            .excluded(needs)
            .filter_map(Value::as_str)
            .map(regex::escape)
            .collect();
        let listed = format!("^(?:{})$", names.join("|"));
        patterns.extend((!names.is_empty()).then_some((listed.as_str(), false)));
        let found = text::shortest(&patterns, lengths, &|amount| self.burn(amount))?;
        self.pick(place, needs, [found.into()])
            .or(Err(Failure::Undecided))
    }

    /// Bounds and lists cut the line into stretches. One number from each decides the matter.
    pub(super) fn number(&self, place: &Place, needs: &[Need], kind: u8) -> Found {
        let mut cuts: Vec<f64> = self.excluded(needs).filter_map(Value::as_f64).collect();
        let (mut steps, mut avoided) = (Vec::new(), Vec::new());
        for (_, atom, passes) in self.tests(needs) {
            match atom.test {
                Test::Bound { limit, .. } => cuts.push(limit),
                Test::MultipleOf(step) if passes => steps.push(step),
                Test::MultipleOf(step) => avoided.push(step),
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
            .any(|&it| steps.iter().any(|&step| divides(it, step)))
        {
            return Err(Failure::Impossible);
        }
        cuts.push(1.0);
        cuts.sort_by(f64::total_cmp);
        let mut numbers = vec![1.0];
        for (index, &cut) in cuts.iter().enumerate() {
            let gap = cuts
                .get(index + 1)
                .map_or(1.0, |next| (next - cut).min(1.0));
            numbers.extend([
                cut,
                cut.floor() + 1.0,
                cut.ceil() - 1.0,
                cut + gap / 2.0,
                cut + gap / 4.0,
                cut - 0.5,
                cut - 0.25,
            ]);
        }
        let values = |numbers: &[f64]| -> Vec<Value> {
            let values = numbers.iter().map(|&number| normal(&number.into()));
            values.filter(|value| type_of(value) == kind).collect()
        };
        let is_step = |need: &&Need| matches!(need, Need::Atom(_, atom, _) if matches!(self.logic.atoms[*atom].test, Test::MultipleOf(_)));
        let without_steps: Vec<_> = needs
            .iter()
            .filter(|need| !is_step(need))
            .cloned()
            .collect();
        // Beyond this, a float has no neighbour at a distance of one.

        if cuts.iter().any(|cut| cut.abs() >= 9e15) {
            numbers.extend(cuts.iter().flat_map(|cut| [cut * 2.0, cut / 2.0]));
        }
        let found = self.pick(place, &without_steps, values(&numbers))?;
        if without_steps.len() == needs.len() {
            return Ok(found);
        }
        steps.push(steps.iter().product());
        for (cut, step) in cuts
            .iter()
            .flat_map(|cut| steps.iter().map(move |step| (cut, step)))
        {
            numbers.extend((-8..=8).map(|times| ((cut / step).floor() + f64::from(times)) * step));
        }
        self.pick(place, needs, values(&numbers))
            .or(Err(Failure::Undecided))
    }
}
