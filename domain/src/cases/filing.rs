//! Renaming a dataset or a definition, and archiving it. Neither makes a new version.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, require, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FilingChange {
    /// A new name.
    pub name: Option<String>,
    /// True takes it off its list, and false puts it back. What already uses its versions goes on working.
    pub archived: Option<bool>,
}

impl FilingChange {
    /// Returns the change with its name trimmed.
    pub fn check(self) -> Result<Self, Refusal> {
        require!(self.name.is_some() || self.archived.is_some(), Refusal::invalid("Enter a name.").at("name"));
        let name = self.name.map(|name| text::name("name", &name)).transpose()?;
        Ok(Self { name, ..self })
    }

    pub fn sentence(&self) -> &'static str {
        match self.archived {
            Some(true) => "Archived it.",
            Some(false) => "Put it back on the list.",
            None => "Renamed it.",
        }
    }
}
