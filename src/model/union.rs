//! `oneOf`, `anyOf`, and `if` on a key: what they add to a value's type, and its forms.

use std::collections::HashSet;

use serde_json::Value;

use super::view::{Root, View, WIDEST};

/// How many keys of a form are tried as the one that tells it from the others.
const TRIED_KEYS: usize = 64;

/// A view with its unions taken apart.
pub(super) struct Union<'a> {
    /// What holds whichever form the value takes.
    pub(super) common: View<'a>,
    pub(super) types: Vec<&'a str>,
    /// What the branches allow between them, if each lists its values.
    pub(super) choices: Option<Vec<Value>>,
    pub(super) forms: Vec<Form<'a>>,
    /// Whether two of the forms can't be told apart.
    pub(super) is_ambiguous: bool,
}

/// A kind of object with keys of its own.
pub(super) struct Form<'a> {
    pub(super) label: String,
    pub(super) view: View<'a>,
    /// Its keys that allow only some values.
    tags: Vec<(&'a str, &'a [Value])>,
}

impl<'a> Union<'a> {
    pub(super) fn of(root: &Root<'a>, mut common: View<'a>) -> Self {
        let branches = branches(root, &common);
        let mut types = common.types();
        let typed = |it: &View<'a>| match it.types() {
            none if none.is_empty() => it.implied_type().map(|it| vec![it]),
            some => Some(some),
        };
        if types.is_empty() {
            let all: Option<Vec<_>> = branches.iter().map(typed).collect();
            types = all.unwrap_or_default().concat();
        }
        if types.is_empty() {
            types.extend(common.implied_type());
        }
        let mut seen = HashSet::new();
        types.retain(|name| seen.insert(*name));
        let listed: Option<Vec<_>> = branches.iter().map(View::choices).collect();
        let choices = listed.filter(|it| !it.is_empty()).map(|it| it.concat());

        let adds_keys = |it: &View<'a>, to: &View<'a>| it.keys().any(|key| !to.declares(key));
        let (mut objects, mut others): (Vec<_>, Vec<_>) =
            (branches.into_iter()).partition(|it| adds_keys(it, &common));
        others.retain(|it| it.types() != ["null"]);
        let is_alone = objects.len() + others.len() == 1;
        // One form of object, or of list, is no choice: what lies below it lies below the value.
        if objects.len() == 1 {
            common.0.extend(objects.remove(0).0);
        }
        for other in others {
            let is_container = other.get("properties").is_none() && other.shape().next().is_some();
            if is_alone || (is_container && common.get("items").is_none()) {
                common.0.extend(other.0);
            }
        }
        let mut forms: Vec<_> = (objects.into_iter())
            .map(|view| Form::new(root, &view.clone(), view))
            .collect();
        let is_ambiguous = (forms.iter().enumerate())
            .any(|(index, one)| forms[..index].iter().any(|other| !one.differs(other)));
        for (pointer, _) in common.holders("if") {
            let then = root.view([format!("{}then", pointer.trim_end_matches("if"))]);
            if adds_keys(&then, &common) {
                forms.push(Form::new(root, &root.view([pointer]), then));
            }
        }
        label(&mut forms);
        Self {
            common,
            types,
            choices,
            forms,
            is_ambiguous,
        }
    }
}

/// The branches of `view`, with a branch that is only a union itself replaced by its own.
fn branches<'a>(root: &Root<'a>, view: &View<'a>) -> Vec<View<'a>> {
    let of = |view: &View<'a>| view.listed(["oneOf", "anyOf"]).collect::<Vec<_>>();
    let mut pending = of(view);
    pending.reverse();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(pointer) = pending.pop().filter(|_| seen.len() < WIDEST) {
        if seen.insert(pointer.clone()) {
            let branch = root.view([pointer]);
            match of(&branch) {
                inner if inner.is_empty() || branch.get("properties").is_some() => {
                    found.push(branch)
                }
                inner => pending.extend(inner.into_iter().rev()),
            }
        }
    }
    found
}

impl<'a> Form<'a> {
    fn new(root: &Root<'a>, condition: &View<'a>, view: View<'a>) -> Self {
        let tag = |key| Some((key, root.property(condition, key).choices()?));
        Self {
            label: String::new(),
            tags: condition.keys().take(TRIED_KEYS).filter_map(tag).collect(),
            view,
        }
    }

    fn is_told_by(&self, key: &str, values: &[Value]) -> bool {
        let is_apart = |own: &[Value]| !own.iter().take(WIDEST).any(|it| values.contains(it));
        (self.tags.iter()).any(|(own_key, own)| *own_key == key && is_apart(own))
    }

    fn own_key(&self, other: &Self) -> Option<&'a str> {
        let mut required = self.view.required().take(TRIED_KEYS);
        required.find(|key| !other.view.required().any(|it| it == *key))
    }

    fn differs(&self, other: &Self) -> bool {
        (self.tags.iter()).any(|(key, values)| other.is_told_by(key, values))
            || self.own_key(other).or(other.own_key(self)).is_some()
    }

    /// Whether `value` can be of this form, as far as its tags say.
    pub(super) fn admits(&self, value: &Value) -> bool {
        (self.tags.iter()).all(|(key, values)| value.get(key).is_none_or(|it| values.contains(it)))
    }
}

fn label(forms: &mut [Form<'_>]) {
    let mut taken = HashSet::new();
    for index in 0..forms.len() {
        let form = &forms[index];
        let tells = |(key, values): &&(&str, &[Value])| {
            forms.iter().any(|other| other.is_told_by(key, values))
        };
        let single = form.tags.iter().find(|(_, values)| values.len() == 1);
        let tagged = form
            .tags
            .iter()
            .find(tells)
            .or(single)
            .map(|(key, values)| {
                let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
                let values: Vec<_> = values.iter().take(8).map(text).collect();
                format!("{key}: {}", values.join(" | "))
            });
        let keyed = || forms.iter().find_map(|other| form.own_key(other));
        let label = tagged
            .or_else(|| form.view.title().map(str::to_owned))
            .or_else(|| keyed().map(|key| format!("with {key}")))
            .filter(|label| taken.insert(label.clone()));
        forms[index].label = label.unwrap_or_else(|| format!("form {}", index + 1));
    }
}
