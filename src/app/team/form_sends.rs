//! Carries out each send of a portal form once, on whichever nodes its copies arrive.

use switchproof_domain::{
    digest::Digest,
    refusal::{Code, Refusal},
    require,
    timestamp::Duration,
};
use tokio::time::sleep;

use crate::{
    app::{App, Result},
    provider::Vault,
    store::team::form_sends::{self, FormSend},
};

/// An answer can hold a new key or a session, so it is kept only for as long as a reload is likely.
const ANSWER_LIFETIME: Duration = Duration::minutes(10);
const SEND_LIFETIME: Duration = Duration::days(30);
/// A send that has not ended by now went down with its node.
const LONGEST_SEND: Duration = Duration::minutes(3);
const LONGEST_TURN: Duration = Duration::seconds(15);
const LOOK_AGAIN: std::time::Duration = std::time::Duration::from_millis(25);

pub enum Claim {
    First(FirstSend),
    /// This holds the first send's answer, unless that has been cleared.
    Repeat(Option<String>),
}

pub struct FirstSend {
    id: Digest,
    vault: Vault,
}

/// Waits while a copy of this send is under way, or another send holds the same `turn`.
///
/// `sent` is all that was sent, with its random token. The answer is sealed under it and it is stored nowhere, so
/// the database and the installation's key together cannot open the answer.
pub async fn claim(app: &App, sent: &[u8], turn: Option<Digest>) -> Result<Claim> {
    let id = Digest::of(sent);
    let vault = app.vault.derive("form sends", sent);
    loop {
        let earlier = form_sends::find(&mut app.db.read().await?, id).await?;
        match earlier {
            Some(FormSend { finished: true, sealed_answer, started_at }) => {
                let sealed = sealed_answer.filter(|_| app.now() < started_at + ANSWER_LIFETIME);
                return Ok(Claim::Repeat(sealed.and_then(|sealed| vault.unseal(&sealed).ok())));
            }
            Some(FormSend { started_at, .. }) => {
                let detail = "This was sent before, and how that ended is not known. \
                              Open the page afresh to see whether it took effect.";
                require!(app.now() < started_at + LONGEST_SEND, Refusal::new(Code::VersionConflict, detail));
            }
            None if begin(app, id, turn).await? => return Ok(Claim::First(FirstSend { id, vault })),
            None => {}
        }
        sleep(LOOK_AGAIN).await;
    }
}

async fn begin(app: &App, id: Digest, turn: Option<Digest>) -> Result<bool> {
    let mut tx = app.db.write().await?;
    if let Some(turn) = turn {
        form_sends::end_turn_taken_before(&mut tx, turn, app.now() - LONGEST_TURN).await?;
    }
    let begun = form_sends::insert(&mut tx, id, turn, app.now()).await?;
    tx.commit().await?;
    Ok(begun)
}

impl FirstSend {
    /// Keeps the answer for the send's copies. Without one, the send did nothing, and may be tried again.
    pub async fn end(self, app: &App, answer: Option<String>) -> Result<()> {
        let mut tx = app.db.write().await?;
        match answer {
            Some(answer) => form_sends::finish(&mut tx, self.id, self.vault.seal(&answer)).await?,
            None => form_sends::delete(&mut tx, self.id).await?,
        }
        Ok(tx.commit().await?)
    }
}

pub async fn sweep(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    form_sends::clear_answers_before(&mut tx, app.now() - ANSWER_LIFETIME).await?;
    form_sends::delete_before(&mut tx, app.now() - SEND_LIFETIME).await?;
    Ok(tx.commit().await?)
}
