//! Takes each shortlist from one run to the next. Any node may, since a step is taken once however many try.

use switchproof_domain::id::{EnvironmentId, ShortlistId};

use super::POLL;
use crate::{
    app::{
        App, Result,
        runs::shortlists::steps::{self, Advanced},
        team::command_line,
    },
    store,
    workers::chore::Chore,
};

pub(super) async fn keep_advancing(app: App) {
    let mut looking = Chore::new("look for shortlists");
    while !app.stopping.is_cancelled() {
        looking.note(advance_all(&app).await);
        tokio::select! {
            () = app.shortlist_due.notified() => {}
            () = app.stopping.cancelled() => {}
            () = tokio::time::sleep(POLL) => {}
        }
    }
}

async fn advance_all(app: &App) -> Result<()> {
    let due = store::runs::shortlists::between_runs(&mut app.db.read().await?, command_line::environment()).await?;
    for (environment, shortlist) in due {
        if let Err(error) = steps::advance(app, environment, shortlist).await {
            tracing::warn!(%shortlist, %error, "cannot take a shortlist's next step, and will try again");
        }
    }
    Ok(())
}

/// Carries out one shortlist and nothing else, until it ends or the app is stopping.
pub async fn see_through(app: App, environment: EnvironmentId, shortlist: ShortlistId) -> Result<()> {
    while !app.stopping.is_cancelled() {
        match steps::advance(&app, environment, shortlist).await? {
            Advanced::Going(run) => super::see_through(app.clone(), run).await?,
            Advanced::Overtaken => {}
            Advanced::Ended => break,
        }
    }
    Ok(())
}
