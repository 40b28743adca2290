//! Groups the changed fields of objects, so that a change that several share is listed once.

use std::collections::HashMap;

use super::{FieldDifference, ObjectDifference};

/// The field changes that exactly these objects have.
pub(crate) struct FieldGroup<'a> {
    pub(crate) objects: Vec<&'a ObjectDifference>,
    pub(crate) fields: Vec<&'a FieldDifference>,
    /// The number of further fields that the comparison left out.
    pub(crate) omitted: usize,
}

pub(crate) fn group_fields(objects: &[ObjectDifference]) -> Vec<FieldGroup<'_>> {
    let mut owners = HashMap::<&FieldDifference, Vec<usize>>::new();
    for (index, object) in objects.iter().enumerate() {
        for field in &object.fields {
            owners.entry(field).or_default().push(index);
        }
    }
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for field in objects.iter().flat_map(|object| &object.fields) {
        let Some(mut indexes) = owners.remove(field) else {
            continue;
        };
        indexes.dedup();
        let position = *positions.entry(indexes).or_insert_with_key(|indexes| {
            groups.push(FieldGroup {
                objects: indexes.iter().map(|index| &objects[*index]).collect(),
                fields: Vec::new(),
                omitted: match indexes[..] {
                    [only] => objects[only].omitted,
                    _ => 0,
                },
            });
            groups.len() - 1
        });
        groups[position].fields.push(field);
    }
    groups
}
