//! A form's fields as typed, and the refusal that they met.

mod merge;
mod read;
mod unsent;

use std::fmt::Display;

use axum::http::Uri;
pub use merge::{Change, Saved};
pub use read::{Dollars, even_if_blank};
use serde::{Deserialize, de::DeserializeOwned};
use switchproof_domain::refusal::Refusal;
pub use unsent::Unsent;
use url::form_urlencoded;

/// `ui::once` gives each rendering of a form a random token under this name.
const TOKEN: &str = "_once";

/// Holds a form as text, so that a page can show it again whatever is wrong with it. A handler reads it with
/// [`Form::parse`], and the macros in `ui.html` fill their fields from it.
#[derive(Clone, Default)]
pub struct Form {
    fields: Vec<(String, String)>,
    refusal: Option<Refusal>,
    /// Someone else made these while the form was open.
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Pressed {
    action: Option<Action>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Save,
}

impl<N: Display, V: Display> FromIterator<(N, V)> for Form {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        fields.into_iter().fold(Self::default(), |form, (name, value)| form.with(name, value))
    }
}

impl Form {
    /// Leaves out blank parameters, since that is how a filter form sends "any".
    pub(super) fn from_query(uri: &Uri) -> Self {
        let fields = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        fields.filter(|(_, value)| !value.is_empty()).collect()
    }

    pub(super) fn from_body(body: &[u8]) -> Self {
        // A browser sends each line break of a textarea as CRLF, whatever was typed.
        form_urlencoded::parse(body).map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect()
    }

    /// Reads the fields that a struct names, and ignores the others.
    ///
    /// A repeated field is a `Vec`, a checkbox is a `#[serde(default)] bool`, an amount is [`Dollars`], and a blank
    /// `Option` is `None`. A refusal marks the field at fault, and says what its type takes.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        self.parse_part(str::to_owned)
    }

    /// Reads one of several like groups of fields. `name_in_form` turns a struct's field into the name that it has
    /// here.
    pub fn parse_part<T: DeserializeOwned>(&self, name_in_form: impl Fn(&str) -> String) -> Result<T, Refusal> {
        read::read(self, &name_in_form)
    }

    /// Says whether the save button was pressed, on a form that is also sent to refresh its own page.
    pub fn asks_to_save(&self) -> Result<bool, Refusal> {
        Ok(self.parse::<Pressed>()?.action.is_some())
    }

    /// Adds a value to show. A name given twice ticks two boxes.
    #[must_use]
    pub fn with(mut self, name: impl Display, value: impl Display) -> Self {
        self.fields.push((name.to_string(), value.to_string()));
        self
    }

    /// Adds a value to show, unless the field has one.
    #[must_use]
    pub fn or(self, name: &str, value: impl Display) -> Self {
        if self.all(name).next().is_some() { self } else { self.with(name, value) }
    }

    /// Shows this value in place of whatever the field held.
    #[must_use]
    pub fn replaced(self, name: &str, value: impl Display) -> Self {
        self.without(|field| field == name).with(name, value)
    }

    #[must_use]
    pub fn without(mut self, is_dropped: impl Fn(&str) -> bool) -> Self {
        self.fields.retain(|(name, _)| !is_dropped(name));
        self
    }

    #[must_use]
    pub(super) fn with_refusal(self, refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..self }
    }

    /// Returns the text to show in a field, which is empty if it was not sent.
    pub fn get(&self, name: impl AsRef<str>) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = &(String, String)> {
        self.fields.iter()
    }

    pub fn all(&self, name: impl AsRef<str>) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(field, _)| field == name.as_ref()).map(|(_, value)| value.as_str())
    }

    /// Says whether an option is chosen, or a box ticked.
    pub fn has(&self, name: impl AsRef<str>, value: impl Display) -> bool {
        let value = value.to_string();
        self.all(name).any(|sent| sent == value)
    }

    pub(super) fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.fields).finish()
    }

    pub(super) fn encoded_without(&self, name: &str) -> String {
        self.clone().without(|field| field == name).encoded()
    }

    pub(super) fn has_token(&self) -> bool {
        !self.get(TOKEN).is_empty()
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// Returns the refusal's sentence, if it is about this field.
    pub fn error(&self, name: impl AsRef<str>) -> Option<&str> {
        let refusal = self.refusal().filter(|refusal| refusal.field.as_deref() == Some(name.as_ref()))?;
        Some(&refusal.detail)
    }
}
