//! Argon2, kept off the async threads.

use std::sync::Arc;

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use switchproof_domain::{
    refusal::{Code, Refusal},
    require,
    team::account::check_password,
};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::app::{App, Result};

/// Each hash takes 19 MiB and a core, so a flood of sign-ins queues here instead of starving everything else.
static HASHING_PERMITS: Semaphore = Semaphore::const_new(2);

pub fn require_allowed(app: &App) -> Result<()> {
    let detail = "This installation allows only single sign-on, so passwords are not used.";
    require!(!app.settings.single_sign_on_only, Refusal::new(Code::PermissionDenied, detail));
    Ok(())
}

/// Checks a new password and gives what is stored for it.
pub async fn hash(password: &str) -> Result<String> {
    check_password(password)?;
    let password = password.to_owned();
    let permit = HashingPermit::wait().await?;
    permit.run(move || Ok(Argon2::default().hash_password(password.as_bytes())?.to_string())).await
}

/// The right to compute a hash, until it is dropped.
pub(super) struct HashingPermit(Arc<SemaphorePermit<'static>>);

impl HashingPermit {
    pub async fn wait() -> Result<Self> {
        Ok(Self(Arc::new(HASHING_PERMITS.acquire().await.map_err(anyhow::Error::from)?)))
    }

    /// Does the same work without a stored hash, so that timing does not tell which accounts exist.
    pub async fn verify(&self, password: &str, stored: Option<String>) -> Result<bool> {
        let password = password.as_bytes().to_vec();
        self.run(move || match stored {
            Some(stored) => Ok(Argon2::default().verify_password(&password, &PasswordHash::new(&stored)?).is_ok()),
            None => Ok(Argon2::default().hash_password(&password).map(|_| false)?),
        })
        .await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> anyhow::Result<T> + Send + 'static) -> Result<T> {
        // The work shares the permit, since it outlives a request that hangs up.
        let permit = self.0.clone();
        let outcome = tokio::task::spawn_blocking(move || {
            let outcome = work();
            drop(permit);
            outcome
        })
        .await;
        Ok(outcome.map_err(anyhow::Error::from)??)
    }
}
