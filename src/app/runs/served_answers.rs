//! Which of a sample's served answers stand for what is live, so that a plan can be proposed to take them.

use itertools::Itertools;
use switchproof_domain::{
    cases::sampling::{Draw, Spread},
    id::ComparisonId,
    providers::chat::ChatRequest,
    runs::recorded::{self, Tally},
};

use super::lookup;
use crate::{
    app::{Access, App, Result},
    store::{self, cases::batches, releases::heads},
};

/// This many cases show whether a sample's served answers stand for the baseline's.
pub const CASES_TRIED: u32 = 256;

/// Looks at no more than `most_cases`, drawn at random. It returns `None` for a sample without any served answer.
pub async fn tally(
    app: &App,
    access: &Access,
    id: ComparisonId,
    version: i64,
    most_cases: u32,
) -> Result<Option<Tally>> {
    let grant = access.require_content()?;
    let mut tx = app.db.read().await?;
    lookup::comparison(&mut tx, access, id).await?;
    let sample = lookup::sample(&mut tx, id, version).await?;
    if sample.0.iter().all(|case| case.served.is_none()) {
        return Ok(None);
    }
    let live = heads::live_configuration(&mut tx, grant, access.env()).await?;
    let drawn = Draw { size: most_cases, seed: 0, spread: Spread::Random }.take(sample.0, |_| None);
    let (mut tally, mut unread) = (Tally::default(), drawn.as_slice());
    while !unread.is_empty() {
        let count = batches::next_batch_len(&mut tx, unread.iter().map(|case| [case.source_digest])).await?;
        let cases;
        (cases, unread) = unread.split_at(count);
        let digests = cases.iter().map(|case| case.source_digest).collect_vec();
        let contents = store::cases::contents::read(&mut tx, grant, &digests).await?;
        for case in cases {
            tally.add(recorded::standing(&live, case, &ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?));
        }
    }
    Ok(Some(tally))
}
