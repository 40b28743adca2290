//! Conversion to floats, and their rounding and extremes.

use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Float, Int},
    },
    functions::convert::to_float,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("float64", &[Any], |call| apply(call, |number| number)),
    Function::new("ceil", &[Any], |call| apply(call, f64::ceil)),
    Function::new("floor", &[Any], |call| apply(call, f64::floor)),
    Function::new("round", &[Any, Int], round).variadic(Float),
    Function::new("maxf", &[Any], |call| extreme(call, f64::INFINITY)).variadic(Any),
    Function::new("minf", &[Any], |call| extreme(call, f64::NEG_INFINITY)).variadic(Any),
];

fn apply<'a>(call: &Call<'a, '_>, operation: impl Fn(f64) -> f64) -> CallResult<'a> {
    Ok(Value::Float(operation(to_float(call.heap, call.value(0))?)))
}

/// Returns the argument that is nearest to `infinity`. A NaN wins over any other but `infinity`.
fn extreme<'a>(call: &Call<'a, '_>, infinity: f64) -> CallResult<'a> {
    let mut best = -infinity;
    for &value in call.arguments {
        let number = to_float(call.heap, value)?;
        if number == infinity {
            return Ok(Value::Float(number));
        }
        let is_nearer = number.total_cmp(&best) == infinity.total_cmp(&0.0);
        if number.is_nan() || (is_nearer && !best.is_nan()) {
            best = number;
        }
    }
    Ok(Value::Float(best))
}

/// The fraction of a negative number is below the threshold, so such a number rounds down.
fn round<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    call.heap.step(4)?;
    let threshold = match call.value(2) {
        Value::Float(threshold) => threshold,
        _ => 0.5,
    };
    let scale = power_of_ten(call.int(1));
    apply(call, |number| match number * scale {
        scaled if scaled.fract() >= threshold => scaled.ceil() / scale,
        scaled => scaled.floor() / scale,
    })
}

/// Squares repeatedly, which has Go's rounding errors. The factors of 2 are exact, and are applied
/// last so that no intermediate result overflows.
fn power_of_ten(exponent: i64) -> f64 {
    const BEYOND_FLOATS: u64 = 400;
    let count = exponent.unsigned_abs().min(BEYOND_FLOATS);
    let power = |mut square: f64| {
        let mut product = 1.0;
        for bit in 0..=BEYOND_FLOATS.ilog2() {
            if count >> bit & 1 == 1 {
                product *= square;
            }
            square *= square;
        }
        product
    };
    if exponent < 0 {
        1.0 / power(5.0) / power(2.0)
    } else {
        power(5.0) * power(2.0)
    }
}
