//! How long a key lives, and what a key may hand on: nothing stronger or longer-lived than itself.

use super::{
    access::{KeyKind, Permissions, Role},
    account::SESSION_LIFETIME,
};
use crate::{
    id::{KeyId, UserId},
    refusal::{Code, Refusal},
    require,
    text::grouped,
    timestamp::{Duration, Timestamp},
};

pub const PROPOSED_MANAGEMENT_DAYS: i64 = 90;
const MOST_DAYS: i64 = 3650;
/// People are warned for this long before a key expires.
pub const EXPIRY_WARNING: Duration = Duration::days(14);

words! {
    /// Only a working key is accepted. A suspended one waits for an owner to reinstate it after a restore, or for its
    /// maker to sign in where only single sign-on is allowed.
    pub enum KeyState { Working, Expired, Suspended, Revoked }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// A management key expires. A runtime key does not, since live traffic would stop on a day that nobody chose.
    Proposed,
    Days(i64),
    Unlimited,
}

/// The management key with which a caller came in.
#[derive(Clone, Copy, Debug)]
pub struct CallingKey {
    pub id: KeyId,
    pub made_by: UserId,
    pub expires_at: Option<Timestamp>,
}

impl Lifetime {
    /// Returns when a key that is made now expires. `latest` is the expiry of the key that makes it, if there is one.
    pub fn expiry(
        self,
        kind: KeyKind,
        now: Timestamp,
        latest: Option<Timestamp>,
    ) -> Result<Option<Timestamp>, Refusal> {
        let asked = match (self, kind) {
            (Self::Proposed, KeyKind::Management) => {
                let proposed = now + Duration::days(PROPOSED_MANAGEMENT_DAYS);
                return Ok(Some(latest.map_or(proposed, |latest| latest.min(proposed))));
            }
            (Self::Proposed, KeyKind::Runtime) | (Self::Unlimited, _) => None,
            (Self::Days(days), _) => {
                let range = format!("A key lasts from 1 to {} days, or never expires.", grouped(MOST_DAYS));
                require!((1..=MOST_DAYS).contains(&days), Refusal::invalid(range).at("expires_in_days"));
                Some(now + Duration::days(days))
            }
        };
        if let Some(latest) = latest {
            let detail = format!("This key expires at {latest}, so a key that it makes must expire by then.");
            let refusal = Refusal::new(Code::PermissionDenied, detail).at("expires_in_days");
            require!(asked.is_some_and(|asked| asked <= latest), refusal);
        }
        Ok(asked)
    }
}

pub fn has_expired(expires_at: Option<Timestamp>, now: Timestamp) -> bool {
    expires_at.is_some_and(|expiry| expiry <= now)
}

pub fn require_unexpired(expires_at: Option<Timestamp>, now: impl FnOnce() -> Timestamp) -> Result<(), Refusal> {
    let Some(expiry) = expires_at else { return Ok(()) };
    require!(
        now() < expiry,
        Refusal::new(Code::Unauthenticated, format!("This key expired at {expiry}. Make a new one."))
    );
    Ok(())
}

/// This applies where only single sign-on is allowed. A provider that is down, or cannot be asked while the person is
/// away, does not stop their programs at once: its last word holds for as long as an ordinary session would.
pub fn require_vouched_for(maker_vouched_at: Option<Timestamp>, now: Timestamp) -> Result<(), Refusal> {
    let detail = "The sign-on provider no longer vouches for this key's maker. It works again once they sign in.";
    require!(maker_vouched_at.is_some_and(|at| at > lapsed_vouching(now)), Refusal::new(Code::Unauthenticated, detail));
    Ok(())
}

/// Returns the latest time at which the provider's word for a key's maker is too old to count.
pub fn lapsed_vouching(now: Timestamp) -> Timestamp {
    now - SESSION_LIFETIME
}

impl CallingKey {
    /// Refuses a membership that adds to `before` what this key, which holds `held`, may not give.
    pub fn require_may_give(
        self,
        held: &Permissions,
        before: &Permissions,
        role: Role,
        content_grant: bool,
    ) -> Result<(), Refusal> {
        let denied = |detail: String| Refusal::new(Code::PermissionDenied, detail);
        let after = Permissions::for_member(role, content_grant);
        for added in after.0.difference(&before.0) {
            // An owner can take the content grant, and reach other environments.
            require!(
                added.lowest_role() != Some(Role::Owner),
                denied("Only a signed-in owner can make someone an owner.".into())
            );
            require!(held.has(*added), denied(format!("This key lacks {added}, so it cannot give that to anyone.")));
            require!(
                self.expires_at.is_none(),
                denied("A membership would outlast this key. Sign in, or use a key that never expires.".into())
            );
        }
        Ok(())
    }
}
