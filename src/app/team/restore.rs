//! What a restored copy must not believe. It knows nothing of what was revoked after its backup was taken.

use itertools::Itertools;
use switchproof_domain::{
    team::{access::Credential, audit::AuditAction},
    text::counted,
    timestamp::Timestamp,
};

use crate::{
    app::{Result, access},
    store::{
        Tx,
        team::{accounts, invitations, keys, scopes, sessions},
    },
};

/// Says what becomes of the keys that worked when the backup was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RestoredKeys {
    /// Each waits for an owner to reinstate it.
    Suspend,
    /// The operator knows that none has been revoked since.
    Keep,
}

/// Ends every session, link and invitation, and suspends the keys unless they are to be kept.
pub(in crate::app) async fn end_old_credentials(
    tx: &mut Tx,
    restored_keys: RestoredKeys,
    now: Timestamp,
) -> Result<()> {
    sessions::delete_all(tx).await?;
    accounts::delete_all_links(tx).await?;
    invitations::delete_all(tx).await?;
    if restored_keys == RestoredKeys::Keep {
        return Ok(());
    }
    let suspended = keys::suspend_all(tx, now).await?;
    for (environment, count) in suspended.iter().counts_by(|key| key.environment_id) {
        let summary = format!("Restored a backup, and suspended {}", counted(count, "key"));
        let operator = access::enter_in(tx, Credential::Operator, environment).await?;
        operator.audit_in(tx, environment, now, AuditAction::KeyRevoked, environment, &summary).await?;
    }
    scopes::move_serving_version(tx).await?;
    Ok(())
}
