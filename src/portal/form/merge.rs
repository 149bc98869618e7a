//! Keeps an old form from undoing a newer change.
//!
//! A form that overwrites carries a fingerprint of each saved value that it was opened on. When it comes back, those
//! tell what its sender changed from what someone else did meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    refusal::{Code, Refusal},
    text::preview,
};

use super::Form;

/// `ui::shown` carries the fingerprints under this name.
const SHOWN: &str = "_shown";

/// Holds what is saved now, as the fields of the form that edits it. It must hold nothing that its page withholds.
pub struct Saved {
    form: Form,
    checkboxes: Vec<&'static str>,
    unseen: Vec<String>,
    labels: BTreeMap<String, String>,
}

/// Someone else made this change while a form was open.
#[derive(Clone)]
pub struct Change {
    pub field: String,
    pub now: String,
    /// The sender changed it too, and the form still holds what they typed.
    pub is_disputed: bool,
}

/// Each part is merged on its own: a field under its name, or one box of a group under `name:value`.
type Parts<'a> = BTreeMap<String, Vec<&'a str>>;

impl Saved {
    pub fn new(form: Form) -> Self {
        Self { form, checkboxes: Vec::new(), unseen: Vec::new(), labels: BTreeMap::new() }
    }

    /// Adds a checkbox, which a browser sends only when it is ticked.
    #[must_use]
    pub fn checkbox(self, name: &'static str, is_ticked: bool) -> Self {
        self.checkboxes(name, is_ticked.then_some(true))
    }

    /// Adds a group of checkboxes, with the values of those that are ticked.
    #[must_use]
    pub fn checkboxes(mut self, name: &'static str, ticked: impl IntoIterator<Item = impl ToString>) -> Self {
        self.checkboxes.push(name);
        self.form.fields.extend(ticked.into_iter().map(|value| (name.to_owned(), value.to_string())));
        self
    }

    /// Marks a field that nobody sees, such as a version. It follows what is saved, and that alone is no conflict.
    #[must_use]
    pub fn unseen(mut self, name: impl Into<String>) -> Self {
        self.unseen.push(name.into());
        self
    }

    /// Says what to call a field in the list of changes, where its name would not do.
    #[must_use]
    pub fn labelled(mut self, name: String, label: String) -> Self {
        self.labels.insert(name, label);
        self
    }

    /// Returns the form as it opens.
    pub fn form(&self) -> Form {
        self.form.clone().based_on(self)
    }

    /// On a page of several forms, returns the one that was refused if it is this one, and otherwise this as it opens.
    pub fn form_or(&self, refused: &Form) -> Form {
        let was_sent = self.form.fields.iter().any(|(name, _)| refused.all(name).next().is_some());
        if was_sent { refused.clone() } else { self.form() }
    }

    fn part_name(&self, name: &str, value: &str) -> String {
        if self.checkboxes.contains(&name) { format!("{name}:{value}") } else { name.to_owned() }
    }

    fn parts<'a>(&self, form: &'a Form) -> Parts<'a> {
        let mut parts = Parts::new();
        for (name, value) in &form.fields {
            parts.entry(self.part_name(name, value)).or_default().push(value);
        }
        parts
    }

    fn describe(&self, part: &str, values: &[&str], is_disputed: bool) -> Option<Change> {
        let ticked = if values.is_empty() { "not ticked" } else { "ticked" };
        let (field, now) = match part.split_once(':') {
            _ if self.unseen.iter().any(|name| name == part) => return None,
            Some((name, "true")) => (name.to_owned(), ticked.to_owned()),
            Some((name, value)) => (format!("{name}: {value}"), ticked.to_owned()),
            None if is_blank(values) => (part.to_owned(), "empty".to_owned()),
            None if is_disputed => (part.to_owned(), values.join("\n")),
            None => (part.to_owned(), preview(&values.join(", "))),
        };
        Some(Change { field: self.labels.get(part).cloned().unwrap_or(field), now, is_disputed })
    }
}

impl Form {
    /// Notes what is saved as this form opens, for a form that starts from other values than those.
    #[must_use]
    pub fn based_on(self, saved: &Saved) -> Self {
        let parts = saved.parts(&saved.form);
        let fingerprints: Form = parts.iter().map(|(part, values)| (part, fingerprint(values))).collect();
        self.replaced(SHOWN, fingerprints.encoded())
    }

    /// Gives each field that the sender left alone the value that is saved now, byte for byte.
    ///
    /// If someone else has changed one, this refuses. The form then holds both people's changes and lists the other's,
    /// and sending it again saves it.
    pub fn catch_up(&mut self, saved: &Saved) -> Result<(), Refusal> {
        let Some(shown) = self.fingerprints() else { return Ok(()) };
        let shown: BTreeMap<_, _> = Form::from_body(shown.as_bytes()).fields.into_iter().collect();
        let (theirs, mine) = (saved.parts(&saved.form), saved.parts(self));
        let mut left_alone = BTreeSet::new();
        let mut changes = Vec::new();
        for part in shown.keys().chain(theirs.keys()).unique() {
            let before = shown.get(part).map_or("", String::as_str);
            let saved_values = theirs.get(part).map_or(&[][..], Vec::as_slice);
            let now = fingerprint(saved_values);
            let typed = fingerprint(mine.get(part).map_or(&[][..], Vec::as_slice));
            if typed == before {
                left_alone.insert(part.clone());
            }
            if now != before && now != typed {
                changes.extend(saved.describe(part, saved_values, typed != before));
            }
        }

        let is_left_alone = |(name, value): &&(String, String)| left_alone.contains(&saved.part_name(name, value));
        let typed = self.fields.iter().filter(|field| !is_left_alone(field));
        let fields = saved.form.fields.iter().filter(is_left_alone).chain(typed).cloned().collect();
        *self = Form { fields, refusal: None, changes }.based_on(saved);
        if self.changes.is_empty() {
            return Ok(());
        }
        let detail = "This was changed while you had it open, so nothing is saved yet. \
                      The form now holds those changes and yours. Check it, and save again.";
        Err(Refusal::new(Code::VersionConflict, detail))
    }

    pub fn fingerprints(&self) -> Option<&str> {
        self.all(SHOWN).next()
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

fn is_blank(values: &[&str]) -> bool {
    values.iter().all(|value| value.is_empty())
}

/// A blank field is like an absent one. A browser sends every kind of line break as the same, and cannot send NUL.
fn fingerprint(values: &[&str]) -> String {
    if is_blank(values) {
        return String::new();
    }
    let as_sent = |value: &&str| value.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}");
    Digest::of_json(&values.iter().map(as_sent).collect_vec()).short()
}
