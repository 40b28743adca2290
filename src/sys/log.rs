//! Writes the log to standard error.
//!
//! To format an event with `tracing` and write it takes a large share of the time of a cached
//! response. So [`write_line`] formats the line for a request itself, in the same format, and a busy
//! server writes many such lines at once.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::OnceLock,
    thread,
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tracing::Level;

/// The longest time for which a line is held back.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
/// How many lines in each interval are not held back, so that a quiet server loses none in a crash.
const UNBUFFERED_LINES: usize = 50;
const MAX_PENDING_BYTES: usize = 64 << 10;

static FORMAT: OnceLock<LineFormat> = OnceLock::new();
static PENDING: Mutex<Pending> = Mutex::new(Pending {
    bytes: Vec::new(),
    clock: TimePrinter::new(),
    unbuffered_left: usize::MAX,
});

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineFormat {
    Text,
    Json,
}

/// The value of a field in a line.
#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    /// The field is left out if this is `None`.
    Text(Option<&'a str>),
    Number(u16),
    /// Text that needs no escapes, and no quotes except in JSON.
    Word(&'a dyn Display),
}

struct Pending {
    bytes: Vec<u8>,
    clock: TimePrinter,
    /// Until a thread is there to flush the lines, this is too large to run out.
    unbuffered_left: usize,
}

impl Pending {
    fn flush(&mut self) {
        // A failure to write the log, as on a full disk, must not make requests fail.
        drop(io::stderr().write_all(&self.bytes));
        self.bytes.clear();
    }
}

/// Standard error for `tracing`. The lines that are held back are written first, to keep the order.
pub(crate) struct Writer;

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut pending = PENDING.lock();
        pending.bytes.extend_from_slice(bytes);
        pending.flush();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sets the format of [`write_line`], and lets it hold lines back. Call [`flush`] before exiting.
pub(crate) fn start_buffering(format: LineFormat) {
    let flush_regularly = || {
        loop {
            let mut pending = PENDING.lock();
            pending.flush();
            pending.unbuffered_left = UNBUFFERED_LINES;
            drop(pending);
            thread::sleep(FLUSH_INTERVAL);
        }
    };
    if FORMAT.set(format).is_ok() {
        // Without the thread, each line is written at once.
        drop((thread::Builder::new().name("log".into())).spawn(flush_regularly));
    }
}

pub(crate) fn flush() {
    PENDING.lock().flush();
}

/// Logs a line, whatever the log's filter says. `message` and the fields' names need no escapes.
pub(crate) fn write_line(level: Level, message: &str, fields: &[(&str, Field<'_>)]) {
    let format = FORMAT.get().copied().unwrap_or(LineFormat::Text);
    let mut pending = PENDING.lock();
    let line = Line {
        time: Timestamp::now(),
        level,
        message,
        fields,
    };
    // Writing to a vector can't fail.
    let Pending { bytes, clock, .. } = &mut *pending;
    drop(line.write(format, clock, bytes));
    if pending.unbuffered_left > 0 || pending.bytes.len() >= MAX_PENDING_BYTES {
        pending.unbuffered_left = pending.unbuffered_left.saturating_sub(1);
        pending.flush();
    }
}

/// Writes times with microseconds, and formats each second only once.
struct TimePrinter {
    second: i64,
    text: String,
}

impl TimePrinter {
    const fn new() -> Self {
        Self {
            second: i64::MIN,
            text: String::new(),
        }
    }

    fn write(&mut self, time: Timestamp, out: &mut Vec<u8>) {
        if time.as_second() != self.second {
            (self.second, self.text) = (time.as_second(), time.strftime("%FT%T.").to_string());
        }
        let microseconds = time.subsec_microsecond().unsigned_abs();
        let digit = |place: u32| b'0' + (microseconds / place % 10) as u8;
        out.extend_from_slice(self.text.as_bytes());
        out.extend([100_000, 10_000, 1000, 100, 10, 1].map(digit));
        out.push(b'Z');
    }
}

struct Line<'a> {
    time: Timestamp,
    level: Level,
    message: &'a str,
    fields: &'a [(&'a str, Field<'a>)],
}

impl Line<'_> {
    fn write(
        &self,
        format: LineFormat,
        clock: &mut TimePrinter,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let is_json = format == LineFormat::Json;
        let level = self.level.as_str();
        if is_json {
            push(out, [r#"{"timestamp":""#]);
        }
        clock.write(self.time, out);
        match (is_json, level.len()) {
            (true, _) => push(
                out,
                [
                    r#"","level":""#,
                    level,
                    r#"","message":""#,
                    self.message,
                    "\"",
                ],
            ),
            (false, 4) => push(out, ["  ", level, " ", self.message]),
            (false, _) => push(out, [" ", level, " ", self.message]),
        }
        for &(name, value) in self.fields {
            match value {
                Field::Text(None) => continue,
                _ if is_json => push(out, [",\"", name, "\":"]),
                _ => push(out, [" ", name, "="]),
            }
            match value {
                Field::Text(None) => {}
                Field::Text(Some(text)) if is_plain(text) => push(out, ["\"", text, "\""]),
                Field::Text(Some(text)) if is_json => serde_json::to_writer(&mut *out, text)?,
                Field::Text(Some(text)) => write!(out, "{text:?}")?,
                Field::Number(number) => serde_json::to_writer(&mut *out, &number)?,
                Field::Word(word) if is_json => write!(out, "\"{word}\"")?,
                Field::Word(word) => write!(out, "{word}")?,
            }
        }
        push(out, [if is_json { "}\n" } else { "\n" }]);
        Ok(())
    }
}

#[inline(always)]
fn push<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
}

/// Returns whether `text` needs no escapes. Without an early exit, many bytes are checked at a time.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| {
        is_plain & matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\')
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// Returns what `tracing` writes for a request with this path.
    fn traced(format: LineFormat, path: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let logs = tracing_subscriber::fmt()
            .with_writer(Arc::new(file.reopen().unwrap()))
            .with_target(false)
            .with_ansi(false);
        let (token, took) = (None::<&str>, "0.1ms");
        let event = || tracing::info!(token, path, status = 200, %took, "request");
        match format {
            LineFormat::Text => tracing::subscriber::with_default(logs.finish(), event),
            LineFormat::Json => {
                let logs = logs.json().flatten_event(true);
                tracing::subscriber::with_default(logs.finish(), event);
            }
        }
        std::fs::read_to_string(file).unwrap()
    }

    #[test]
    fn each_time_has_its_own_second() {
        let mut clock = TimePrinter::new();
        for text in [
            "2025-12-31T23:59:59.000042Z",
            "2025-12-31T23:59:59.999999Z",
            "2026-01-01T00:00:00.000000Z",
        ] {
            let mut written = Vec::new();
            clock.write(text.parse().unwrap(), &mut written);
            assert_eq!(written, text.as_bytes());
        }
    }

    #[test]
    fn a_line_is_the_same_as_one_from_tracing() {
        let mut clock = TimePrinter::new();
        for (format, time_at) in [(LineFormat::Text, 0), (LineFormat::Json, 14)] {
            for path in [
                "/it's/plain",
                "a \"quote\"",
                "a\\b",
                "\n\u{1b}[0m\u{7f}",
                "größe",
            ] {
                let expected = traced(format, path);
                let line = Line {
                    time: expected[time_at..][..27].parse().unwrap(),
                    level: Level::INFO,
                    message: "request",
                    fields: &[
                        ("token", Field::Text(None)),
                        ("path", Field::Text(Some(path))),
                        ("status", Field::Number(200)),
                        ("took", Field::Word(&"0.1ms")),
                    ],
                };
                let mut written = Vec::new();
                line.write(format, &mut clock, &mut written).unwrap();
                assert_eq!(String::from_utf8(written).unwrap(), expected);
            }
        }
    }
}
