//! A form that could not be carried out, kept in the page that says so until it is sent again.

use serde::Deserialize;

use super::Form;

/// Stands for a password or key, which is never written back and so has to be typed again.
const WITHHELD: &str = "withheld";

#[derive(Clone)]
pub struct Unsent {
    pub address: String,
    form: Form,
}

#[derive(Deserialize)]
struct Carried {
    unsent_to: String,
    unsent: String,
}

impl Unsent {
    pub fn new(address: String, mut form: Form) -> Self {
        for (_, value) in form.fields.iter_mut().filter(|(name, value)| is_secret(name, value)) {
            *value = WITHHELD.to_owned();
        }
        Self { address, form }
    }

    /// Reads it back from the sign-in form, which carries it in hidden fields.
    pub fn carried_by(form: &Form) -> Option<Self> {
        let Carried { unsent_to, unsent } = form.parse().ok()?;
        Some(Self::new(unsent_to, Form::from_body(unsent.as_bytes())))
    }

    pub fn encoded(&self) -> String {
        self.form.encoded()
    }

    pub fn kept(&self) -> impl Iterator<Item = &(String, String)> {
        self.form.fields.iter().filter(|(name, value)| !is_secret(name, value))
    }

    /// Lists the fields that a person may want to copy.
    pub fn typed(&self) -> impl Iterator<Item = &(String, String)> {
        self.kept().filter(|(name, value)| !name.starts_with('_') && !value.is_empty())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.form.fields.iter().filter(|(name, value)| is_secret(name, value)).map(|(name, _)| name)
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    !value.is_empty() && (name.ends_with("password") || name.starts_with("secret"))
}
