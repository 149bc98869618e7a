//! The twins of configurations, and of where their connections lead.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    id::ConnectionId,
    providers::connection::{Binding, Dialect},
    releases::{
        configuration::{Configuration, Fallback, PromptSource, Route},
        prompt::SystemMode,
    },
};

stored_as_json!(Configuration);

twin! {
    StoredConfiguration for Configuration {
        routes: BTreeMap<String, StoredRoute>,
    }
}

twin! {
    StoredRoute for Route {
        connection_id: ConnectionId,
        model: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        system: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        system_from: Option<StoredPromptSource>,
        #[serde(default, skip_serializing_if = "Map::is_empty")]
        parameters: Map<String, Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        max_output_tokens: Option<i64>,
    }
    since V2 {
        system_mode: SystemMode,
        fallback: Option<StoredFallback>,
    }
}

twin! {
    StoredFallback for Fallback {
        connection_id: ConnectionId,
        model: String,
    }
}

twin! {
    StoredPromptSource for PromptSource {
        draft_revision: i64,
        route: String,
    }
}

twin! {
    StoredBinding for Binding {
        dialect: Dialect,
        base_url: String,
    }
}
