//! Formats floats as Go's `strconv` package does.

/// Formats `number` in the style `e`, `f` or `g`. Without a precision it uses the fewest digits
/// that read back as the same number.
pub(crate) fn format_float(number: f64, style: char, precision: Option<usize>) -> String {
    if number.is_nan() {
        return "NaN".to_owned();
    } else if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    // Rust limits the precision, and no float has digits beyond this one.
    const MAX_PRECISION: usize = 1100;
    let zeros = "0".repeat(precision.map_or(0, |wanted| wanted.saturating_sub(MAX_PRECISION)));
    let precision = precision.map(|wanted| wanted.min(MAX_PRECISION));
    match (style, precision) {
        ('f', None) => shortest(number),
        ('f', Some(precision)) => format!("{number:.precision$}{zeros}"),
        ('e', _) => {
            let (mantissa, exponent) = scientific(number, precision);
            format!("{mantissa}{zeros}e{exponent:+03}")
        }
        _ => general(number, precision.map(|digits| digits.max(1))),
    }
}

fn shortest(number: f64) -> String {
    with_even_tie(number, number.to_string(), |decimals| {
        format!("{number:.decimals$}")
    })
}

/// If two texts of the same length are equally near `number`, Rust's `shortest` is the larger and
/// Go's ends in an even digit. `exact` rounds as Go does, given the number of decimals.
fn with_even_tie(number: f64, shortest: String, exact: impl Fn(usize) -> String) -> String {
    // A tie takes at least 16 digits.
    let Some((_, fraction)) = shortest.split_once('.').filter(|_| shortest.len() > 16) else {
        return shortest;
    };
    let even = exact(fraction.bytes().take_while(u8::is_ascii_digit).count());
    if even.parse() == Ok(number) {
        even
    } else {
        shortest
    }
}

pub(super) fn scientific(number: f64, precision: Option<usize>) -> (String, i32) {
    let mut text = match precision {
        Some(precision) => format!("{number:.precision$e}"),
        None => {
            let text = format!("{number:e}");
            let exact = |decimals: usize| format!("{number:.decimals$e}");
            with_even_tie(number, text, exact)
        }
    };
    let marker = text.find('e').unwrap_or(text.len());
    let exponent = text.split_off(marker).trim_start_matches('e').parse();
    (text, exponent.unwrap_or(0))
}

/// Uses an exponent only for large and small numbers, and prints no trailing zeros.
fn general(number: f64, digits: Option<usize>) -> String {
    if digits.is_none() && (number == 0.0 || (1e-4..1e6).contains(&number.abs())) {
        return shortest(number);
    }
    let (mantissa, exponent) = scientific(number, digits.map(|digits| digits - 1));
    let digits = digits.map_or(6, |digits| digits as i32);
    if exponent < -4 || exponent >= digits {
        return format!("{}e{exponent:+03}", without_trailing_zeros(&mantissa));
    }
    let decimals = (digits - 1 - exponent) as usize;
    without_trailing_zeros(&format!("{number:.decimals$}")).to_owned()
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

/// Returns the mantissa and exponent for which a finite `number` is `mantissa * 2^exponent`,
/// ignoring its sign.
pub(super) fn binary_parts(number: f64) -> (u64, i32) {
    let bits = number.abs().to_bits();
    let fraction = bits & ((1 << 52) - 1);
    match (bits >> 52) as i32 {
        0 => (fraction, -1074),
        biased => (fraction | 1 << 52, biased - 1075),
    }
}

/// Formats the size of a finite `number` as `0x1.8p+00`.
pub(super) fn hexadecimal(number: f64, precision: Option<usize>) -> String {
    let (mut mantissa, mut exponent) = binary_parts(number);
    if mantissa == 0 {
        exponent = 0;
    } else {
        let shift = mantissa.leading_zeros() - 11;
        mantissa <<= shift;
        exponent += 52 - shift as i32;
    }
    if let Some(kept @ ..13) = precision {
        let unit = 1_u64 << (52 - 4 * kept);
        let rounded = (mantissa as f64 / unit as f64).round_ties_even() as u64;
        mantissa = rounded * unit;
        if mantissa >> 53 != 0 {
            mantissa >>= 1;
            exponent += 1;
        }
    }
    let digits = format!("{:013x}", mantissa & ((1 << 52) - 1));
    let mut digits = digits.trim_end_matches('0').to_owned();
    digits += &"0".repeat(precision.unwrap_or(0).saturating_sub(digits.len()));
    let point = if digits.is_empty() { "" } else { "." };
    format!("0x{}{point}{digits}p{exponent:+03}", mantissa >> 52)
}
