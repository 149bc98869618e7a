//! A configuration as the store hands it out.

use std::fmt;

use super::configuration::Configuration;
use crate::team::access::ContentGrant;

/// A stored configuration. Its system prompts are content, so they come out only against a [`ContentGrant`].
#[derive(Clone, PartialEq)]
pub struct GuardedConfiguration(Configuration);

impl GuardedConfiguration {
    pub fn whole(&self, _: ContentGrant) -> &Configuration {
        &self.0
    }

    pub fn into_whole(self, _: ContentGrant) -> Configuration {
        self.0
    }

    /// Returns it with each prompt replaced by a reference to this draft revision.
    pub fn without_prompts(&self, draft_revision: i64) -> Configuration {
        let mut configuration = self.0.clone();
        configuration.withhold_prompts(draft_revision);
        configuration
    }
}

impl From<Configuration> for GuardedConfiguration {
    fn from(configuration: Configuration) -> Self {
        Self(configuration)
    }
}

/// Keeps prompts out of logs and panics.
impl fmt::Debug for GuardedConfiguration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.0.routes.keys()).finish()
    }
}

stored_as!(GuardedConfiguration, Configuration, |guarded| guarded.0.clone(), |stored| Ok(stored.into()));
