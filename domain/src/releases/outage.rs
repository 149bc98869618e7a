//! Routes that cannot serve live traffic, and the changes that would leave one so.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::configuration::Configuration;
use crate::{
    id::ConnectionId,
    providers::{
        catalog::Catalog,
        connection::{Connection, Purpose},
    },
    refusal::{Code, Refusal},
    require,
};

words! {
    pub enum OutageCause {
        /// The connection has no `application` grant in this environment.
        ConnectionNotGranted,
        /// The connection's key was removed, and no model has answered on it since.
        KeyRemoved,
    }
}

/// A connection that a configuration's routes name, and that cannot serve their requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Outage {
    pub connection_id: ConnectionId,
    pub connection_name: String,
    pub cause: OutageCause,
    pub routes: Vec<String>,
}

impl Outage {
    pub fn sentence(&self) -> String {
        let name = &self.connection_name;
        match self.cause {
            OutageCause::ConnectionNotGranted => {
                format!("“{name}” is not granted for live traffic here, so the gateway refuses requests that go to it.")
            }
            OutageCause::KeyRemoved => format!("The key of “{name}” was removed, and it has not answered since."),
        }
    }
}

/// Lists what keeps a configuration from serving. `keyless` are the connections in [`OutageCause::KeyRemoved`]'s state.
pub fn outages(configuration: &Configuration, catalog: &Catalog, keyless: &[ConnectionId]) -> Vec<Outage> {
    let mut outages = Vec::new();
    for connection in catalog.connections.values() {
        let cause = if !connection.grants.contains(&Purpose::Application) {
            OutageCause::ConnectionNotGranted
        } else if keyless.contains(&connection.id) {
            OutageCause::KeyRemoved
        } else {
            continue;
        };
        let routes = routes_to(configuration, connection.id);
        if !routes.is_empty() {
            let connection_name = connection.name.clone();
            outages.push(Outage { connection_id: connection.id, connection_name, cause, routes });
        }
    }
    outages
}

/// Refuses to take a grant or a key from a connection that carries an environment's live traffic.
pub fn require_not_serving(connection: &Connection, live: &Configuration, environment: &str) -> Result<(), Refusal> {
    let is_serving = connection.grants.contains(&Purpose::Application) && !routes_to(live, connection.id).is_empty();
    let detail = format!(
        "The live release of {environment} sends requests to “{}”, and this change would make them fail. \
         Deploy a release on another connection first, or accept the outage.",
        connection.name
    );
    require!(!is_serving, Refusal::new(Code::ConnectionInUse, detail).at("accept_outage"));
    Ok(())
}

fn routes_to(configuration: &Configuration, connection: ConnectionId) -> Vec<String> {
    let routes = configuration.routes.iter().filter(|(_, route)| route.models().any(|(id, _)| id == connection));
    routes.map(|(name, _)| name.clone()).collect()
}
