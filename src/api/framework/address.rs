//! Where the API's operations are served.

use crate::app::Scope;

pub const ROOT: &str = "/portal/api/v1/customer/v1";
/// This follows [`ROOT`] in the path of every operation but `identity.get`.
pub const SCOPE: &str = "/organizations/{org}/workspaces/{ws}/applications/{app}/gateways/{gw}/environments/{env}";

/// Puts a scope's ids into a path that holds [`SCOPE`] or a part of it.
pub fn fill_scope(path: &str, scope: &Scope) -> String {
    path.replace("{org}", &scope.org.to_string())
        .replace("{ws}", &scope.workspace.to_string())
        .replace("{app}", &scope.app.to_string())
        .replace("{gw}", &scope.gateway.to_string())
        .replace("{env}", &scope.environment.to_string())
}
