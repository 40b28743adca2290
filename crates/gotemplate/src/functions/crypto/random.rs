//! Random text, bytes and numbers.

use super::{cost, encodings::base64_text};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Int, Str},
    },
    fault::Fault,
    value::Value,
};

const ALPHANUMERIC: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("randAlphaNum", &[Int], |call| text(call, ALPHANUMERIC)),
    Function::new("randAlpha", &[Int], |call| text(call, &ALPHANUMERIC[10..])),
    Function::new("randNumeric", &[Int], |call| {
        text(call, &ALPHANUMERIC[..10])
    }),
    Function::new("randAscii", &[Int], |call| {
        text(call, &Vec::from_iter(b' '..=b'~'))
    }),
    Function::new("randBytes", &[Int], bytes),
    Function::new("randInt", &[Int, Int], int),
    Function::new("shuffle", &[Str], shuffle),
    Function::new("uuidv4", &[], uuid),
];

/// Charges for `count` random choices.
fn charge(call: &Call<'_, '_>, count: usize) -> Result<(), Fault> {
    call.heap.check_room(count)?;
    Ok(call.heap.step(cost::SYSTEM_CALL + 3 * count)?)
}

fn text<'a>(call: &Call<'a, '_>, alphabet: &[u8]) -> CallResult<'a> {
    let length = usize::try_from(call.int(0)).unwrap_or(0);
    charge(call, length)?;
    let mut random = call.environment.random();
    let characters = (0..length).map(|_| random.choose(alphabet));
    call.text(characters.collect::<Result<Vec<_>, _>>()?)
}

fn bytes<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let count = usize::try_from(call.int(0)).map_err(|_| {
        let message = format!("`randBytes` can't make {} bytes", call.int(0));
        Fault::new(message, "pass a count that is not negative").for_argument(0)
    })?;
    call.heap.check_room(count)?;
    charge(call, count / 8)?;
    base64_text(call, &call.environment.random().bytes(count)?)
}

fn int<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (start, end) = (call.int(0), call.int(1));
    let count = end.wrapping_sub(start);
    if count <= 0 {
        return Err(Fault::new(
            format!("`randInt` can't choose a number from {start} to below {end}"),
            "pass an end that is above the start, by less than 2^63",
        ));
    }
    charge(call, 1)?;
    let chosen = call.environment.random().below(count.cast_unsigned())?;
    Ok(Value::int(start.wrapping_add_unsigned(chosen)))
}

fn shuffle<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    // Go makes a replacement character of each invalid byte.
    let chunks = call.string(0).utf8_chunks();
    let characters = chunks.flat_map(|chunk| {
        let replaced = chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER);
        chunk.valid().chars().chain(replaced)
    });
    call.heap
        .check_room(call.string(0).len() * size_of::<char>())?;
    charge(call, call.string(0).len())?;
    let mut characters: Vec<char> = characters.collect();
    let mut random = call.environment.random();
    if call.environment.is_real() {
        for last in 1..characters.len() {
            characters.swap(last, random.below(last as u64 + 1)? as usize);
        }
    } else {
        // Rotating sorted text by its longest run changes as many positions as any order can.
        characters.sort_unstable();
        let longest_run = characters.chunk_by(char::eq).map(<[char]>::len).max();
        if random.has_odd_seed() {
            characters.rotate_left(longest_run.unwrap_or(0));
        }
    }
    call.text(String::from_iter(characters))
}

fn uuid<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    charge(call, 2)?;
    let mut bytes = call.environment.random().bytes(16)?;
    // These bits are the version and the variant.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group]));
    call.text(groups.join("-"))
}
