//! Renaming a dataset or a definition, and removing it from its list. Neither makes a new version.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, require, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FilingChange {
    /// A new name.
    pub name: Option<String>,
    /// True takes it off its list, and false puts it back. What already uses its versions goes on working.
    pub removed: Option<bool>,
}

impl FilingChange {
    /// Returns the change with its name trimmed.
    pub fn check(self) -> Result<Self, Refusal> {
        require!(self.name.is_some() || self.removed.is_some(), Refusal::invalid("Enter a name.").at("name"));
        let name = self.name.map(|name| text::name("name", &name)).transpose()?;
        Ok(Self { name, ..self })
    }

    pub fn sentence(&self) -> &'static str {
        match self.removed {
            Some(true) => "Removed it from the list.",
            Some(false) => "Put it back on the list.",
            None => "Renamed it.",
        }
    }
}
