//! Who am I?

use super::framework::operation::{Operation, get};
use crate::app::{
    Access, App, Result,
    team::identity::{self, Identity},
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/identity", "identity.get", "identity")
            .unscoped()
            .about(
                "Describe the calling key. Gives the scope that it belongs to and the permissions that it holds now.",
            )
            .to(describe),
    ]
}

async fn describe(_: App, access: Access) -> Result<Identity> {
    Ok(identity::describe(&access))
}
