//! Clears what deleting leaves behind in a node's memory and in SQLite's files.
//!
//! SQLite overwrites a row as it deletes it, so emptying the log is nearly all that is left to do. But where it once
//! moved a row between pages, about one in a thousand leaves a copy in the old page's free space. Only writing the file
//! afresh clears those, and every writer waits for that. So a large file waits until the server stops.

use std::time::{Duration, Instant};

use switchproof_domain::{
    refusal::{Code, Refusal},
    require,
};

use super::caches;
use crate::{
    app::{App, Result},
    store::privacy::{erasing, sqlite_files},
};

const LONGEST_WAIT_FOR_LOG: Duration = Duration::from_secs(20);
const TRY_AGAIN: Duration = Duration::from_millis(200);

/// Does what holds no writer up for long. Returns false if a reader kept the log from being emptied.
pub(super) async fn try_to_clear(app: &App) -> Result<bool> {
    caches::generation(app, &mut app.db.read().await?).await?;
    compact_if_due(app, app.settings.limits.rewrite_bytes as i64).await?;
    Ok(sqlite_files::empty_log(&app.db).await?)
}

/// Follows the commit of an erasure. After a crash the next sweep does it, since that commit asks for it.
pub(super) async fn clear(app: &App) -> Result<()> {
    let deadline = Instant::now() + LONGEST_WAIT_FOR_LOG;
    let detail = "It is deleted, but a long read such as a backup still holds it in SQLite's log. \
                  The log is emptied within a minute of that read's end.";
    while !try_to_clear(app).await? {
        require!(Instant::now() < deadline, Refusal::new(Code::StorageUnavailable, detail));
        tokio::time::sleep(TRY_AGAIN).await;
    }
    Ok(())
}

/// Follows the commit of rows that were deleted outside an erasure.
pub(crate) async fn clear_after_deleting(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    erasing::move_count(&mut tx).await?;
    erasing::ask_for_compacting(&mut tx).await?;
    tx.commit().await?;
    clear(app).await
}

/// Version 0.1.0 overwrote nothing, so its file is written afresh once, before the first erasure.
pub(crate) async fn clear_at_start(app: &App) {
    let clearing = async {
        let erasures = erasing::count(&mut app.db.read().await?).await?;
        if erasures == 0 { compact_if_due(app, i64::MAX).await } else { Ok(()) }
    };
    warn_unless_cleared(clearing.await);
}

pub(crate) async fn clear_at_stop(app: &App) {
    warn_unless_cleared(compact_if_due(app, i64::MAX).await);
}

fn warn_unless_cleared(cleared: Result<()>) {
    if let Err(error) = cleared {
        tracing::warn!(%error, "cannot write the database file afresh; the next stop tries again");
    }
}

async fn compact_if_due(app: &App, most_bytes: i64) -> Result<()> {
    let Some(bytes) = sqlite_files::bytes_in_use(&app.db).await? else { return Ok(()) };
    let mut tx = app.db.read().await?;
    if bytes > most_bytes || !erasing::needs_compacting(&mut tx).await? {
        return Ok(());
    }
    let count = erasing::count(&mut tx).await?;
    drop(tx);
    tracing::info!(bytes, "writing the database file afresh, to clear deleted content; it is safe to interrupt");
    sqlite_files::write_afresh(&app.db).await?;
    let mut tx = app.db.write().await?;
    erasing::note_compacted(&mut tx, count).await?;
    Ok(tx.commit().await?)
}
