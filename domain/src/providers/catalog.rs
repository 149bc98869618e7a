//! Every connection of a workspace, as one environment sees them.

use std::collections::BTreeMap;

use super::connection::Connection;
use crate::{digest::Digest, id::ConnectionId, refusal::Refusal, releases::configuration::Configuration, salt::Salt};

#[derive(Clone, Debug)]
pub struct Catalog {
    pub connections: BTreeMap<ConnectionId, Connection>,
    /// It salts effective digests, which cover system prompts and are shown without the content grant.
    pub salt: Salt,
}

impl Catalog {
    pub fn get(&self, id: ConnectionId) -> Result<&Connection, Refusal> {
        self.connections.get(&id).ok_or_else(|| Refusal::not_found("connection").at("connection_id"))
    }

    pub fn effective_digest(&self, configuration: &Configuration) -> Digest {
        configuration.effective_digest(self.salt, |id| self.connections.get(&id).map(|connection| &connection.binding))
    }
}
