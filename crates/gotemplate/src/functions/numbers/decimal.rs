//! Arithmetic on the shortest decimal form of each float, so that 0.1 and 0.2 add up to 0.3.

use num_bigint::BigInt;

use super::integers::division_by_zero;
use crate::{
    call::{Call, CallResult, Function, Parameter::Any},
    fault::{Fault, Limit},
    functions::convert::to_float,
    heap::Heap,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("addf", &[], |call| reduce(call, Operation::Add)).variadic(Any),
    Function::new("add1f", &[Any], |call| {
        let arguments = &[call.value(0), Value::int(1)];
        reduce(&Call { arguments, ..*call }, Operation::Add)
    }),
    Function::new("subf", &[Any], |call| reduce(call, Operation::Subtract)).variadic(Any),
    Function::new("mulf", &[Any], |call| reduce(call, Operation::Multiply)).variadic(Any),
    Function::new("divf", &[Any], |call| reduce(call, Operation::Divide)).variadic(Any),
];

/// Each quotient is rounded to this many decimal places.
const QUOTIENT_PLACES: i64 = 16;

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The number `digits * 10^exponent`.
struct Decimal {
    digits: BigInt,
    exponent: i64,
}

fn reduce<'a>(call: &Call<'a, '_>, operation: Operation) -> CallResult<'a> {
    let heap = call.heap;
    let mut result = argument(call, 0)?;
    for index in 1..call.arguments.len() {
        let other = argument(call, index)?;
        charge(heap, result.digits.bits())?;
        result = match operation {
            Operation::Add => result.add(heap, &other)?,
            Operation::Subtract => result.add(
                heap,
                &Decimal {
                    digits: -other.digits,
                    ..other
                },
            )?,
            Operation::Multiply => Decimal {
                digits: result.digits * other.digits,
                exponent: result.exponent + other.exponent,
            },
            Operation::Divide if other.digits == BigInt::ZERO => {
                return Err(division_by_zero(call, index));
            }
            Operation::Divide => result.divide(heap, &other)?,
        };
    }
    charge(heap, result.digits.bits())?;
    let text = format!("{}e{}", result.digits, result.exponent);
    Ok(Value::Float(text.parse().unwrap_or_default()))
}

fn argument(call: &Call<'_, '_>, index: usize) -> Result<Decimal, Fault> {
    Decimal::of(to_float(call.heap, call.value(index))?).ok_or_else(|| {
        let message = format!("`{}` needs a finite number", call.name);
        Fault::new(message, "pass a number other than infinity and NaN").for_argument(index)
    })
}

/// Charges for an operation on a number of this size, which takes quadratic time at most.
fn charge(heap: &Heap<'_>, bits: u64) -> Result<(), Limit> {
    let words = usize::try_from(bits / 64).unwrap_or(usize::MAX);
    heap.step(
        words
            .saturating_mul(words.saturating_add(8))
            .saturating_add(40),
    )
}

impl Decimal {
    fn of(number: f64) -> Option<Self> {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Some(Self {
            digits: [whole, fraction].concat().parse::<i64>().ok()?.into(),
            exponent: exponent.parse::<i64>().ok()? - fraction.len() as i64,
        })
    }

    /// Returns the digits of the same number with a lower `exponent`.
    fn digits_at(&self, heap: &Heap<'_>, exponent: i64) -> Result<BigInt, Limit> {
        let zeros = u32::try_from(self.exponent - exponent).map_err(|_| Limit::Steps)?;
        charge(heap, u64::from(zeros) * 4)?;
        Ok(&self.digits * BigInt::from(10).pow(zeros))
    }

    fn add(&self, heap: &Heap<'_>, other: &Self) -> Result<Self, Limit> {
        let exponent = self.exponent.min(other.exponent);
        let digits = self.digits_at(heap, exponent)? + other.digits_at(heap, exponent)?;
        Ok(Self { digits, exponent })
    }

    /// Rounds a half away from zero.
    fn divide(&self, heap: &Heap<'_>, other: &Self) -> Result<Self, Limit> {
        let exponent = (self.exponent + QUOTIENT_PLACES).min(other.exponent);
        let dividend = self.digits_at(heap, exponent - QUOTIENT_PLACES)?;
        let divisor = other.digits_at(heap, exponent)?;
        let sign = dividend.sign() * divisor.sign();
        let (dividend, divisor) = (dividend.magnitude(), divisor.magnitude());
        Ok(Self {
            digits: BigInt::from_biguint(sign, (dividend * 2_u8 + divisor) / (divisor * 2_u8)),
            exponent: -QUOTIENT_PLACES,
        })
    }
}
