//! The functions that a Helm template may call.

use std::{collections::HashSet, sync::LazyLock};

use charthouse_core::suggest::nearest;

use crate::error::{OffsetError, excerpt};

/// Go's built-in functions, Sprig without `env` and `expandenv`, and those that Helm 3 or Helm 4
/// adds. The duration helpers merged after Helm 4.2 are included, because a missing name would
/// report an error in a valid chart.
const NAMES: &str = "\
    abbrev abbrevboth add add1 add1f addf adler32sum ago all and any append atoi b32dec b32enc \
    b64dec b64enc base bcrypt biggest buildCustomCert call camelcase cat ceil chunk clean \
    coalesce compact concat contains date dateInZone dateModify date_in_zone date_modify \
    decryptAES deepCopy deepEqual default derivePassword dict dig dir div divf duration \
    durationDays durationHours durationMicroseconds durationMilliseconds durationMinutes \
    durationNanoseconds durationRound durationRoundTo durationSeconds durationTruncateTo \
    durationWeeks empty encryptAES eq ext fail first float64 floor fromJson fromJsonArray \
    fromToml fromYaml fromYamlArray ge genCA genCAWithKey genPrivateKey genSelfSignedCert \
    genSelfSignedCertWithKey genSignedCert genSignedCertWithKey get getHostByName gt has hasKey \
    hasPrefix hasSuffix hello html htmlDate htmlDateInZone htpasswd include indent index initial \
    initials int int64 isAbs join js kebabcase keys kindIs kindOf last le len list lookup lower \
    lt max maxf merge mergeOverwrite min minf mod mul mulf mustAppend mustChunk mustCompact \
    mustDateModify mustDeepCopy mustFirst mustFromJson mustHas mustInitial mustLast mustMerge \
    mustMergeOverwrite mustPrepend mustPush mustRegexFind mustRegexFindAll mustRegexMatch \
    mustRegexReplaceAll mustRegexReplaceAllLiteral mustRegexSplit mustRest mustReverse mustSlice \
    mustToDate mustToDuration mustToJson mustToPrettyJson mustToRawJson mustToToml mustToYaml \
    mustUniq mustWithout must_date_modify ne nindent nospace not now omit or osBase osClean \
    osDir osExt osIsAbs pick pluck plural prepend print printf println push quote randAlpha \
    randAlphaNum randAscii randBytes randInt randNumeric regexFind regexFindAll regexMatch \
    regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit repeat replace required \
    rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum shuffle slice \
    snakecase sortAlpha split splitList splitn squote sub subf substr swapcase ternary title \
    toDate toDecimal toJson toPrettyJson toRawJson toString toStrings toToml toYaml toYamlPretty \
    tpl trim trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike typeOf uniq \
    unixEpoch unset until untilStep untitle upper urlJoin urlParse urlquery uuidv4 values \
    without wrap wrapWith";

pub(crate) fn is_known(name: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| NAMES.split(' ').collect());
    KNOWN.contains(name)
}

/// Returns the error for a call to the unknown function `name`.
pub(crate) fn unknown(name: &str, offset: usize) -> OffsetError {
    let help = match name {
        "env" | "expandenv" => {
            "pass the setting as a value, because Helm does not let templates read the environment"
                .to_owned()
        }
        "Values" | "Release" | "Chart" | "Capabilities" | "Files" | "Template" => {
            format!("write `.{name}`, with a leading dot")
        }
        _ => match nearest(name, NAMES.split(' ')) {
            Some(known) => format!("use `{known}` if that is what you meant"),
            None => "call a function that Helm has, or put the text in double quotes".to_owned(),
        },
    };
    OffsetError::new(
        offset,
        format!("unknown function `{}`", excerpt(name.as_bytes())),
        help,
    )
}
