//! Splits work on many cases so that memory is bounded by their bytes, and not only by their number.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use itertools::Itertools;
use switchproof_domain::{digest::Digest, limits::MB};

use super::contents::CASES_PER_READ;
use crate::store::{Result, Tx};

/// Working on content takes several times its size: it is parsed, shaped and written out again.
pub(super) const BYTES_PER_READ: usize = MB;

/// Returns how many items, from the first on, to read in one go. Each item lists the content that it needs.
pub fn next_batch_len(
    tx: &mut Tx,
    items: impl IntoIterator<Item: IntoIterator<Item = Digest>>,
) -> BoxFuture<'_, Result<usize>> {
    how_many_fit(tx, BYTES_PER_READ, items)
}

/// Returns how many items, from the first on, have their content fit in `most_bytes`. The first always counts.
pub fn how_many_fit(
    tx: &mut Tx,
    most_bytes: usize,
    items: impl IntoIterator<Item: IntoIterator<Item = Digest>>,
) -> BoxFuture<'_, Result<usize>> {
    let items: Vec<Vec<Digest>> = items.into_iter().take(CASES_PER_READ).map(Vec::from_iter).collect();
    let digests = items.iter().flatten().copied().unique().collect_vec();
    Box::pin(async move {
        let sql = "SELECT digest, CAST(length(bytes) AS BIGINT) FROM contents WHERE digest IN ({list})";
        let sizes: HashMap<Digest, i64> = tx.all_in(sql, &[], &digests).await?.into_iter().collect();
        let size_of = |item: &Vec<Digest>| item.iter().filter_map(|digest| sizes.get(digest)).sum();
        Ok(count_fitting(items.iter().map(size_of), most_bytes))
    })
}

pub(in crate::store) fn count_fitting(sizes: impl IntoIterator<Item = i64>, most_bytes: usize) -> usize {
    let mut count = 0;
    let mut bytes = 0;
    for size in sizes {
        bytes += size;
        if count > 0 && bytes > most_bytes as i64 {
            break;
        }
        count += 1;
    }
    count
}
