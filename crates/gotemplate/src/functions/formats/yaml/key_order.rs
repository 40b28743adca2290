//! The order of the keys of a map, in which runs of digits compare as numbers.

use bstr::ByteSlice as _;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory as _};

use super::flavor::Flavor;
use crate::{fault::Limit, heap::Heap, value::Value};

/// The order has cycles, such as `2`, `10`, `1a`, on which the standard library's sorts may panic.
/// This is a merge sort, which is quick for the usual keys that are nearly in order already.
pub(super) fn sort(
    heap: &Heap<'_>,
    entries: &mut [(&[u8], Value<'_>)],
    flavor: Flavor,
) -> Result<(), Limit> {
    if entries.len() < 2 {
        return Ok(());
    }
    let precedes = |a: &[u8], b: &[u8]| {
        heap.step(1 + (a.len() + b.len()) / 16)?;
        precedes(heap, a, b, flavor)
    };
    let middle = entries.len() / 2;
    sort(heap, &mut entries[..middle], flavor)?;
    sort(heap, &mut entries[middle..], flavor)?;
    if !precedes(entries[middle].0, entries[middle - 1].0)? {
        return Ok(());
    }
    let first_half = entries[..middle].to_vec();
    let (mut filled, mut next) = (0, middle);
    for entry in first_half {
        while next < entries.len() && precedes(entries[next].0, entry.0)? {
            entries[filled] = entries[next];
            (filled, next) = (filled + 1, next + 1);
        }
        entries[filled] = entry;
        filled += 1;
    }
    Ok(())
}

fn precedes(heap: &Heap<'_>, a: &[u8], b: &[u8], flavor: Flavor) -> Result<bool, Limit> {
    let mut start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let continues = |key: &[u8], at| key.get(at).is_some_and(|byte: &u8| byte & 0xc0 == 0x80);
    while start > 0 && (continues(a, start) || continues(b, start)) {
        start -= 1;
    }
    let (shared, a, b) = (&a[..start], &a[start..], &b[start..]);
    let (Some(first_a), Some(first_b)) = (a.chars().next(), b.chars().next()) else {
        return Ok(a.is_empty() && !b.is_empty());
    };
    let digits_before = || shared.chars().rev().take_while(|c| is_digit(*c));
    Ok(match (is_letter(first_a), is_letter(first_b)) {
        (true, true) => first_a < first_b,
        (false, false) => {
            heap.step((start + a.len() + b.len()) / 2)?;
            // A zero counts if it continues a number, as in `10`.
            let has_zero = first_a == '0' || first_b == '0';
            let carried = i64::from(has_zero && digits_before().any(|digit| digit != '0'));
            (number(carried, a), first_a) < (number(carried, b), first_b)
        }
        (is_a, _) if flavor == Flavor::Pretty && digits_before().next().is_some() => is_a,
        (_, is_b) => is_b,
    })
}

/// Returns the value of the digits that start `text`, and how many there are.
fn number(carried: i64, text: &[u8]) -> (i64, usize) {
    let digits = text.chars().take_while(|c| is_digit(*c));
    digits.fold((carried, 0), |(value, count), digit| {
        let digit = i64::from(u32::from(digit) - u32::from('0'));
        (value.wrapping_mul(10).wrapping_add(digit), count + 1)
    })
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || (!c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Letter)
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit() || (!c.is_ascii() && c.general_category() == GeneralCategory::DecimalNumber)
}
