//! Jobs and CronJobs.

use super::{metadata, pod, schedule, workload};
use crate::node::Node;
use crate::report::Report;

pub(super) fn check_job(report: &mut Report, job: Node) {
    let spec = job.get("spec");
    check_spec(report, spec);
    let selector = spec.get("selector");
    if spec.get("manualSelector").is_true() {
        if !selector.is_set() {
            report.missing(selector, "set it, as `manualSelector` requires");
        }
        workload::check_selection(report, selector, spec.at("template.metadata.labels"));
    } else {
        // The name becomes the value of a label.
        metadata::check_name_length(report, job.at("metadata.name"), 63);
        let is_generated = |key: &str| key.ends_with("job-name") || key.ends_with("controller-uid");
        if selector
            .get("matchLabels")
            .entries()
            .any(|(key, _)| !is_generated(key))
        {
            report.forbidden(selector, "without `manualSelector: true`");
        }
    }
}

pub(super) fn check_cron_job(report: &mut Report, spec: Node) {
    let (schedule, zone) = (spec.get("schedule"), spec.get("timeZone"));
    if schedule.str().contains("TZ") {
        report.invalid(
            schedule,
            "which has a time zone",
            "move the zone to `timeZone`",
        );
    } else if !schedule::is_valid(schedule.str()) {
        report.invalid(
            schedule,
            "which is not a schedule",
            "use five fields such as `30 2 * * *`, or a name such as `@daily`",
        );
    }
    let is_zone_part = |part: &str| {
        !part.is_empty()
            && part
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
    };
    if zone.is_set()
        && (zone.str().eq_ignore_ascii_case("local") || !zone.str().split('/').all(is_zone_part))
    {
        report.invalid(
            zone,
            "which is not a time zone",
            "use a name such as `Europe/Paris`, or leave it out",
        );
    }
    report.not_negative(
        spec,
        &[
            "startingDeadlineSeconds",
            "successfulJobsHistoryLimit",
            "failedJobsHistoryLimit",
        ],
    );
    let job = spec.at("jobTemplate.spec");
    check_spec(report, job);
    if job.get("selector").is_set() {
        report.forbidden(job.get("selector"), "in a CronJob");
    }
    if job.get("manualSelector").is_true() {
        report.forbidden(job.get("manualSelector"), "in a CronJob");
    }
}

fn check_spec(report: &mut Report, spec: Node) {
    report.not_negative(
        spec,
        &[
            "parallelism",
            "completions",
            "activeDeadlineSeconds",
            "backoffLimit",
            "ttlSecondsAfterFinished",
            "backoffLimitPerIndex",
            "maxFailedIndexes",
        ],
    );
    report.not_blank(spec, &["completionMode", "podReplacementPolicy"]);
    if spec.get("completionMode").str() != "Indexed" {
        for node in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"]
            .into_iter()
            .filter_map(|name| spec.get(name).present())
        {
            report.forbidden(node, "without `completionMode: Indexed`");
        }
    } else if spec.get("parallelism").is_set() {
        report.require(spec.get("completions"));
    }
    pod::check_template(report, spec.get("template"), Node::NOTHING);
    let policy = spec.get("podFailurePolicy");
    let restarts: &[&str] = if policy.is_set() {
        &["Never"]
    } else {
        &["OnFailure", "Never"]
    };
    report.required_choice(spec.at("template.spec.restartPolicy"), restarts);
    for rule in policy.get("rules").items() {
        report.require(rule.get("action"));
        match rule.get("onExitCodes").present() {
            Some(codes) => report.require_fields(codes, &["operator", "values"]),
            None => report.require_fields(rule, &["onPodConditions"]),
        }
    }
}
