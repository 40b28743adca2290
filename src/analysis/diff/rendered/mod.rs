//! Compares what two versions of a chart render for the same values.

mod field_groups;
mod for_values;
mod image_registries;
mod lost_values;
mod migration;
mod object_differences;
mod parameters;
mod scenarios;
mod upgrade;

pub(crate) use field_groups::group_fields;
pub(super) use for_values::compare_for_values;
pub(crate) use object_differences::{
    FieldDifference, ObjectDifference, ObjectStatus, is_version_label,
};
pub(super) use scenarios::compare_scenarios;
pub(super) use upgrade::has_object_change;
