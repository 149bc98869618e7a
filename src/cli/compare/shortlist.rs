//! A comparison file with `[[candidates]]`: from its shortlist to an ended one, spending only with consent and never twice.

use anyhow::Context;
use switchproof_domain::{
    id::ShortlistId, refusal::Refusal, runs::shortlists::request::ShortlistRequest, text::counted, timestamp::Timestamp,
};

use super::{file::File, purchase, staging::Staged};
use crate::{
    app::{
        Access, App, Paging, Result,
        money::purchases::Approval,
        runs::shortlists::{self, ShortlistRef, plans, rounds},
    },
    cli::{
        shortlist::{preflight as readable_preflight, show_progress},
        terminal::note,
    },
    system::new_token,
    workers,
};

/// Returns the comparison's newest shortlist that has ended.
pub async fn last_ended(app: &App, Staged { access, comparison, .. }: &Staged) -> Result<Option<ShortlistId>> {
    let earlier = shortlists::list(app, access, *comparison, Paging::default()).await?.items;
    Ok(earlier.iter().find(|shortlist| !shortlist.is_going()).map(|shortlist| shortlist.shortlist_id))
}

/// The same shortlist, if it had not ended when the command was given, stands in for a new one.
pub async fn start_or_continue(
    app: &App,
    file: &File,
    Staged { access, comparison, .. }: &Staged,
    request: ShortlistRequest,
    asked_at: Timestamp,
    yes: bool,
) -> Result<ShortlistRef> {
    let preflight = plans::preflight(app, access, *comparison, &request).await?;
    Refusal::all(preflight.blockers.iter().map(|blocker| file.blame_for_plan(blocker.clone())).collect())?;
    note(format!("{}\n", readable_preflight(&preflight)));

    if let Some(same) = preflight.repeats {
        let at = ShortlistRef { comparison: *comparison, shortlist: same.shortlist_id };
        let earlier = shortlists::get(app, access, at).await?;
        match earlier.finished_at {
            _ if earlier.canceled_at.is_some() => {}
            None => {
                note(format!(
                    "Continuing shortlist {}, which has made {}.",
                    same.number,
                    counted(earlier.calls, "call")
                ));
                purchase::confirm(yes, earlier.spend.context("the operator reads costs")?.most_to_come_nano_usd)?;
                return Ok(at);
            }
            Some(finished_at) if finished_at > asked_at => {
                note(format!("Shortlist {} ended meanwhile, so nothing is bought again.", same.number));
                return Ok(at);
            }
            Some(_) => {}
        }
    }
    purchase::confirm(yes, preflight.amounts.context("the operator reads costs")?.reservation_nano_usd)?;
    let approval = Approval { approved_epoch: preflight.authority_epoch, idempotency_key: new_token() };
    Ok(rounds::start(app, access, *comparison, request, approval).await?.reference())
}

pub async fn see_through(app: &App, access: &Access, at: ShortlistRef) -> Result<()> {
    let work = workers::runs::shortlists::see_through(app.clone(), access.env(), at.shortlist);
    purchase::watch(app, work, async |bar| {
        let shortlist = shortlists::get(app, access, at).await?;
        show_progress(bar, &shortlist);
        Ok(!shortlist.is_going())
    })
    .await
}
