//! Tests of the clock, and of the functions on durations that Helm 4.2 doesn't have.

use charthouse_gotemplate::Environment;
use jiff::{Timestamp, tz::TimeZone};

use crate::support::{render, render_in};

#[test]
fn duration_functions_give_what_helm_documents() {
    for (expression, expected) in [
        (r#"mustToDuration "2h30m""#, "2h30m0s"),
        (r#"mustToDuration "1.5""#, "1.5s"),
        ("mustToDuration -90", "-1m30s"),
        (
            r#"mustToDuration .Values.ratio | printf "%T %[1]v""#,
            "time.Duration 1.5s",
        ),
        (r#"mustToDuration "1ms" | durationNanoseconds"#, "1000000"),
        (r#"mustToDuration "1s" | durationMicroseconds"#, "1000000"),
        (r#"mustToDuration "1s" | durationMilliseconds"#, "1000"),
        (r#"mustToDuration "1m30s" | durationSeconds"#, "90"),
        (r#"mustToDuration "90s" | durationMinutes"#, "1.5"),
        (r#"mustToDuration "90m" | durationHours"#, "1.5"),
        (r#"mustToDuration "36h" | durationDays"#, "1.5"),
        (r#"mustToDuration "336h" | durationWeeks"#, "2"),
        (r#"durationRoundTo "1h15m30s" "10m""#, "1h20m0s"),
        (r#"durationRoundTo "2h29m" "1h""#, "2h0m0s"),
        (r#"durationTruncateTo "1h15m30s" "10m""#, "1h10m0s"),
        (r#"durationTruncateTo "2h59m" "1h""#, "2h0m0s"),
    ] {
        let output = render(&format!("{{{{ {expression} }}}}")).unwrap();
        assert_eq!(output, expected, "{expression}");
    }
}

#[test]
fn only_must_to_duration_refuses_what_is_not_a_duration() {
    for value in [
        r#""1d""#,
        r#""NaN""#,
        "nil",
        "true",
        "1e10",
        "9223372036854775807",
    ] {
        assert!(
            render(&format!("{{{{ mustToDuration {value} }}}}")).is_err(),
            "{value}"
        );
        let source =
            format!("{{{{ durationSeconds {value} }}}} {{{{ durationRoundTo 5 {value} }}}}");
        assert_eq!(render(&source).unwrap(), "0 5s", "{value}");
    }
}

#[test]
fn the_real_environment_uses_the_clock_and_the_local_zone() {
    let before = Timestamp::now();
    let output = render(r#"{{ now.Unix }} {{ date "-0700" 1720000000 }}"#).unwrap();
    let (seconds, offset) = output.split_once(' ').unwrap();
    let during = before.as_second()..=Timestamp::now().as_second();
    assert!(during.contains(&seconds.parse().unwrap()));
    let expected = TimeZone::system().to_offset(Timestamp::constant(1_720_000_000, 0));
    let minutes = expected.seconds() / 60;
    assert_eq!(offset.parse(), Ok(minutes / 60 * 100 + minutes % 60));
}

#[test]
fn a_repeatable_environment_is_in_utc() {
    let source = r#"{{ toDate "2006" "2020" }}, {{ date "15:04 MST" 0 }}"#;
    let output = render_in(&Environment::repeatable(1), source).unwrap();
    assert_eq!(output, b"2020-01-01 00:00:00 +0000 UTC, 00:00 UTC");
}

#[test]
fn extreme_times_do_not_overflow() {
    let numbers = ["9223372036854775807", "-9223372036854775808"];
    for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
        let source = format!(
            "{{{{ $t := (now.AddDate {a} {b} {a}).Add {b} }}}}{{{{ $d := $t.Sub now }}}}\
             {{{{ print $t $t.UnixNano ($t.Round {a}) ($t.Truncate {b}) ($d.Round {a}) $d.Abs \
             (ago {a}) (date `2006 06 Mon 002` {b}) (durationRound $t) }}}}"
        );
        assert!(render(&source).is_ok(), "{source}");
    }
}
