//! Amounts such as `500m` and `2Gi`.

use serde_json::Value;

/// An amount in billionths, which is the precision of the API server. Huge amounts saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quantity(i128);

impl Quantity {
    pub(crate) const ZERO: Self = Self(0);

    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::ZERO),
            Value::Number(number) => Self::parse(&number.to_string()),
            Value::String(text) => Self::parse(text.trim_matches(' ')),
            _ => None,
        }
    }

    /// The server reads absent digits as zero, so `Mi` and `.` are quantities.
    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (binary, decimal): (u32, i64) = match suffix {
            "n" => (0, -9),
            "u" => (0, -6),
            "m" => (0, -3),
            "" => (0, 0),
            "k" => (0, 3),
            "M" => (0, 6),
            "G" => (0, 9),
            "T" => (0, 12),
            "P" => (0, 15),
            "E" => (0, 18),
            "Ki" => (10, 0),
            "Mi" => (20, 0),
            "Gi" => (30, 0),
            "Ti" => (40, 0),
            "Pi" => (50, 0),
            "Ei" => (60, 0),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        let fraction = fraction.get(..18).unwrap_or(fraction);
        let digits = whole.bytes().chain(fraction.bytes());
        let number = digits.fold(0u128, |sum, digit| {
            sum.saturating_mul(10).saturating_add((digit - b'0').into())
        });
        let number = number.saturating_mul(1 << binary);
        let exponent = decimal.clamp(-99, 99) + 9 - fraction.len() as i64;
        let scale = 10u128.saturating_pow(exponent.unsigned_abs() as u32);
        let size = if exponent < 0 {
            number.div_ceil(scale)
        } else {
            number.saturating_mul(scale)
        };
        let size = i128::try_from(size).unwrap_or(i128::MAX);
        Some(Self(if text.starts_with('-') { -size } else { size }))
    }

    /// The amount in thousandths, rounded up as the server rounds resources.
    pub(crate) fn thousandths(self) -> i128 {
        self.0.saturating_add(999_999 * self.0.signum()) / 1_000_000
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
