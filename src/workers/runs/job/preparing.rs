//! Makes a run's calls ready to send, from the content that each needs.

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::SampleCase,
    digest::Digest,
    money::{
        ledger::{CallKey, CallRole},
        paid_call::PaidCall,
    },
    providers::{call::Reason, catalog::Catalog, chat::ChatRequest},
    runs::{prepared_call::PreparedCall, slot::Slot},
    team::access::ContentGrant,
};

use super::Job;
use crate::{
    app::Result,
    store::{self, Tx, cases::contents::Contents},
};

impl Job {
    /// Prepares as many of the first calls as fit in one read. A call that cannot be made gives its reason instead.
    pub async fn prepare_calls(
        &mut self,
        tx: &mut Tx,
        catalog: &Catalog,
        keys: &[CallKey],
    ) -> Result<Vec<Result<PaidCall, Reason>>> {
        let needs: Vec<_> = keys.iter().map(|key| self.content_needed(*key)).try_collect()?;
        let count = store::cases::batches::next_batch_len(tx, needs.clone()).await?;
        let digests = needs[..count].concat();
        let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests).await?;
        keys[..count].iter().map(|key| self.prepare_call(*key, catalog, &contents)).collect()
    }

    fn content_needed(&self, key: CallKey) -> Result<Vec<Digest>> {
        match &self.judging {
            Some(judging) if key.role == CallRole::Judge => judging.content_needed(key.slot),
            _ => Ok(vec![self.case(key.slot).source_digest]),
        }
    }

    fn prepare_call(
        &mut self,
        key: CallKey,
        catalog: &Catalog,
        contents: &Contents,
    ) -> Result<Result<PaidCall, Reason>> {
        let (slot, plan) = (key.slot, &self.run.plan);
        let bounds = |connection, model: &str| plan.bound(connection, model);
        let prepared = match &mut self.judging {
            Some(judging) if key.role == CallRole::Judge => {
                judging.prepare(slot, &self.configurations, contents, catalog, &bounds)?
            }
            _ => {
                let (case, configuration) = (self.case(slot), &self.configurations[slot.arm.index()]);
                let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
                // Preflight prepared this same call, so only a changed connection can refuse it now.
                PreparedCall::for_arm(configuration, &case.route, source, catalog, &bounds)
                    .map_err(|_| Reason::ConnectionChanged)
            }
        };
        Ok(prepared.map(|prepared| PaidCall { key, ..prepared.into_paid_call(slot) }))
    }

    fn case(&self, slot: Slot) -> &SampleCase {
        self.evidence.sample().case(slot.ordinal).expect("slots come from the sample")
    }
}
