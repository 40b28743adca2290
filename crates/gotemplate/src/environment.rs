//! Where templates get the time and random data.

use std::{
    cell::{Cell, OnceCell},
    time::Duration,
};

use jiff::{Timestamp, tz::TimeZone};

use crate::fault::Fault;

/// The times for even and odd seeds. They differ in every digit of each field but the century, and
/// in every digit of the Unix time.
const FIXED_TIMES: [Timestamp; 2] = [
    Timestamp::constant(1_860_641_416, 123_456_789),
    Timestamp::constant(2_037_528_924, 876_543_211),
];

/// These bits of a placeholder byte are all clear for an even seed, and all set for an odd one.
/// Each digit of hexadecimal, base32 and base64 includes one of them.
const SEED_BITS: u8 = 0b0101_0101;

#[derive(Debug)]
pub struct Environment {
    seed: Option<u64>,
    /// How many placeholder numbers have been drawn.
    draws: Cell<u64>,
    local_zone: OnceCell<TimeZone>,
    was_used: Cell<bool>,
    was_cluster_asked: Cell<bool>,
}

impl Environment {
    /// Uses the system's clock, time zone and randomness, and generates real keys and certificates.
    pub fn real() -> Self {
        Self::new(None)
    }

    /// Uses a fixed time in UTC, and cheap placeholders for random data, keys and certificates.
    /// They are the same for the same seed and order of calls. For seeds 0 and 1, they differ in
    /// every character that can vary.
    pub fn repeatable(seed: u64) -> Self {
        Self::new(Some(seed))
    }

    fn new(seed: Option<u64>) -> Self {
        Self {
            seed,
            draws: Cell::new(0),
            local_zone: OnceCell::new(),
            was_used: Cell::new(false),
            was_cluster_asked: Cell::new(false),
        }
    }

    /// Returns whether any result has depended on the clock, on randomness or on a placeholder.
    pub fn was_used(&self) -> bool {
        self.was_used.get()
    }

    /// Returns whether a template has called `lookup`, which finds nothing without a cluster.
    pub fn was_cluster_asked(&self) -> bool {
        self.was_cluster_asked.get()
    }

    pub(crate) fn record_lookup(&self) {
        self.was_cluster_asked.set(true);
    }

    pub(crate) fn is_real(&self) -> bool {
        self.seed.is_none()
    }

    /// Returns whether `bytes` came from [`Random::bytes`] in a repeatable environment. DER never
    /// does, because of its first byte. The real environment accepts no placeholder.
    pub(crate) fn is_placeholder(&self, bytes: &[u8]) -> bool {
        let all_have = |bits| bytes.iter().all(|byte| byte & SEED_BITS == bits);
        !self.is_real() && bytes.len() >= 16 && (all_have(0) || all_have(SEED_BITS))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.was_used.set(true);
        self.seed.map_or_else(Timestamp::now, |seed| {
            let later = Duration::from_secs(seed / 2 % 10_000 * 90_061);
            FIXED_TIMES[(seed % 2) as usize] + later
        })
    }

    pub(crate) fn local_zone(&self) -> &TimeZone {
        self.local_zone.get_or_init(|| {
            let system = self.is_real().then(TimeZone::try_system);
            system.and_then(Result::ok).unwrap_or(TimeZone::UTC)
        })
    }

    pub(crate) fn random(&self) -> Random<'_> {
        self.was_used.set(true);
        Random {
            environment: self,
            unused: Vec::new(),
        }
    }

    /// Returns the next number of the SplitMix64 sequence for `seed`.
    fn draw(&self, seed: u64) -> u64 {
        self.draws.set(self.draws.get() + 1);
        let position = self.draws.get().wrapping_add(seed.rotate_left(32));
        let mut bits = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }
}

/// Secure random data, or placeholders for it. Even and odd seeds draw from separate sets, so they
/// differ even after a template has made different calls for them.
pub(crate) struct Random<'e> {
    environment: &'e Environment,
    /// Numbers are fetched from the system in batches.
    unused: Vec<u64>,
}

impl Random<'_> {
    pub(crate) fn has_odd_seed(&self) -> bool {
        self.environment.seed.is_some_and(|seed| seed % 2 == 1)
    }

    pub(crate) fn bytes(&self, count: usize) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; count];
        let Some(seed) = self.environment.seed else {
            getrandom::fill(&mut bytes).map_err(|_| no_randomness())?;
            return Ok(bytes);
        };
        let fixed = if self.has_odd_seed() { SEED_BITS } else { 0 };
        for chunk in bytes.chunks_mut(8) {
            let drawn = self.environment.draw(seed).to_le_bytes();
            for (byte, drawn) in chunk.iter_mut().zip(drawn) {
                *byte = drawn & !SEED_BITS | fixed;
            }
        }
        Ok(bytes)
    }

    /// Returns a number below `count`, or 0 if there is none.
    pub(crate) fn below(&mut self, count: u64) -> Result<u64, Fault> {
        if count < 2 {
            return Ok(0);
        }
        if let Some(seed) = self.environment.seed {
            let parity = seed % 2;
            let choices = (count - parity).div_ceil(2);
            return Ok(self.environment.draw(seed) % choices * 2 + parity);
        }
        // Numbers after the last multiple of `count` would make low results more likely.
        let end = u64::MAX - u64::MAX % count;
        loop {
            match self.unused.pop() {
                Some(number) if number < end => return Ok(number % count),
                Some(_) => {}
                None => {
                    let batch = self.bytes(256)?;
                    let numbers = batch.as_chunks().0.iter().copied();
                    self.unused.extend(numbers.map(u64::from_le_bytes));
                }
            }
        }
    }

    pub(crate) fn choose(&mut self, alphabet: &[u8]) -> Result<u8, Fault> {
        Ok(alphabet[self.below(alphabet.len() as u64)? as usize])
    }
}

pub(crate) fn no_randomness() -> Fault {
    Fault::new(
        "the system gave no random data",
        "allow the program to use the system's random number generator",
    )
}
