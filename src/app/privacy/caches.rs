//! Keeps erased text out of a node's memory.

use std::sync::atomic::Ordering;

use crate::{
    app::{App, Result},
    store::{self, Tx},
};

/// Returns the count of erasures in this snapshot. Whatever is cached from the snapshot goes under it, so that nothing
/// which was read before an erasure is served after it.
pub(crate) async fn generation(app: &App, tx: &mut Tx) -> Result<i64> {
    let erasures = store::privacy::erasing::count(tx).await?;
    if app.erasures_seen.fetch_max(erasures, Ordering::Relaxed) < erasures {
        app.ended_runs.clear();
        app.examples.clear();
        app.facets.clear();
        app.sample_shapes.clear();
    }
    Ok(erasures)
}
