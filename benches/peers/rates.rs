//! Compares the rates of servers that took turns.

use crate::process::percentile;

/// A server's requests per second in each round.
pub(crate) struct Rates(pub(crate) Vec<f64>);

impl Rates {
    pub(crate) fn median(&self) -> f64 {
        percentile(self.0.clone(), 0.5)
    }

    /// Returns the median of the rounds' ratios, since a machine's speed changes between rounds.
    pub(crate) fn ratio_to(&self, other: &Self) -> f64 {
        let ratios = self.0.iter().zip(&other.0).map(|(own, other)| own / other);
        percentile(ratios.collect(), 0.5)
    }
}
