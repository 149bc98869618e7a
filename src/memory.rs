//! Caps on the bytes that are held in memory at once. Nothing waits for room: it is refused.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use switchproof_domain::{
    limits::MB,
    refusal::{Code, Refusal},
};

/// Claims above this size leave a quarter of a budget free, so that a few large ones cannot shut out the rest.
const LARGE_CLAIM_BYTES: usize = MB;

#[derive(Clone)]
pub struct MemoryBudget(Arc<Account>);

struct Account {
    total: usize,
    claimed: AtomicUsize,
}

/// A share of a budget, which is given back when this is dropped.
pub struct MemoryClaim {
    budget: MemoryBudget,
    bytes: AtomicUsize,
}

impl MemoryBudget {
    pub fn new(total: usize) -> Self {
        Self(Arc::new(Account { total, claimed: AtomicUsize::new(0) }))
    }

    pub fn claimed_bytes(&self) -> usize {
        self.0.claimed.load(Ordering::Relaxed)
    }

    pub fn empty_claim(&self) -> MemoryClaim {
        MemoryClaim { budget: self.clone(), bytes: AtomicUsize::new(0) }
    }

    pub fn claim(&self, bytes: usize) -> Result<MemoryClaim, Refusal> {
        let claim = self.empty_claim();
        claim.grow_to(bytes)?;
        Ok(claim)
    }
}

impl MemoryClaim {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn grow_to(&self, bytes: usize) -> Result<(), Refusal> {
        let Account { total, claimed } = &*self.budget.0;
        let added = bytes.saturating_sub(self.bytes());
        if added == 0 {
            return Ok(());
        }
        let ceiling = if bytes > LARGE_CLAIM_BYTES { total / 4 * 3 } else { *total };
        let add_if_it_fits = |claimed: usize| claimed.checked_add(added).filter(|sum| *sum <= ceiling);
        claimed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add_if_it_fits).map_err(|_| Code::ServerBusy)?;
        self.bytes.fetch_add(added, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        let bytes = self.bytes();
        if bytes > 0 {
            self.budget.0.claimed.fetch_sub(bytes, Ordering::Relaxed);
        }
    }
}
