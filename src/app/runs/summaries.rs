//! Completing the summaries that an earlier version stored.

use switchproof_domain::results::summary::RunSummary;

use crate::{
    app::{App, Result, results::evidence},
    store,
};

/// Works out what lists now say of a run and 0.1.0 did not store, newest run first.
pub async fn complete(app: &App) -> Result<()> {
    let incomplete = store::runs::with_incomplete_summary(&mut app.db.read().await?).await?;
    for (environment, id) in incomplete {
        if app.stopping.is_cancelled() {
            break;
        }
        let mut tx = app.db.write().await?;
        // A review also writes the summary, so the two take turns.
        store::runs::lock(&mut tx, environment, id).await?;
        let Some(run) = store::runs::find(&mut tx, environment, id).await? else { continue };
        let evidence = evidence::load(app, &mut tx, &run).await?;
        let RunSummary { open_drop_points, rests_on_lost_answers, .. } = RunSummary::from_evidence(&evidence);
        if let Some(stored) = run.summary {
            store::runs::set_summary(&mut tx, id, &RunSummary { open_drop_points, rests_on_lost_answers, ..stored })
                .await?;
        }
        tx.commit().await?;
    }
    Ok(())
}
