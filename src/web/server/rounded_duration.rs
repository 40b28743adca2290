//! Formats durations for the log.

use std::{fmt, time::Duration};

/// Displays a duration in milliseconds with one decimal, so that log lines are easy to compare.
pub(super) struct RoundedDuration(pub(super) Duration);

impl fmt::Display for RoundedDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // This runs for each logged request, and integers are quicker to format than a float.
        let tenths = (self.0.as_micros() as u64).saturating_add(50) / 100;
        match tenths {
            0 => f.write_str("0.0ms"),
            _ => write!(f, "{}.{}ms", tenths / 10, tenths % 10),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_rounded_to_a_tenth_of_a_millisecond() {
        for (nanoseconds, text) in [
            (0, "0.0ms"),
            (47_483_721, "47.5ms"),
            (2_000_000_000, "2000.0ms"),
        ] {
            assert_eq!(
                RoundedDuration(Duration::from_nanos(nanoseconds)).to_string(),
                text
            );
        }
    }
}
