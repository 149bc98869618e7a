//! Tries a request's targets in order, each at most once, until one answers.

use std::time::Duration;

use axum::{http::HeaderMap, response::Response};
use switchproof_domain::{providers::connection::Connection, refusal::Refusal, traffic::NoPrice};

use super::{failure::Failure, pending_record::PendingRecord, upstream::Upstream};
use crate::{
    app::{
        App,
        traffic::serving::{LiveEnvironment, Target},
    },
    provider::{Endpoint, Providers},
};

/// OpenAI's own clients wait this long.
pub const WHOLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// What serving one request has to hand.
pub struct Exchange<'a> {
    pub app: &'a App,
    pub providers: &'a Providers,
    pub live: &'a LiveEnvironment,
    pub headers: &'a HeaderMap,
}

pub enum Answered {
    Whole(Response),
    Streaming(Box<Upstream>),
}

/// A request that is shaped for one target.
pub trait Call {
    fn send(
        self,
        exchange: &Exchange<'_>,
        endpoint: Endpoint,
        record: &mut PendingRecord,
    ) -> impl Future<Output = Result<Answered, Failure>> + Send;
}

impl Exchange<'_> {
    /// A later target is shaped only once it is needed. `shape` is told whether any comes after it.
    pub async fn first_answer<C: Call>(
        &self,
        requested: &str,
        targets: &[Target<'_>],
        record: &mut PendingRecord,
        mut shape: impl FnMut(&Target, &Connection, bool) -> Result<C, Refusal>,
    ) -> Result<Answered, Failure> {
        let mut last_failure: Option<Failure> = None;
        record.aim_at(requested, &targets[0]);
        for (position, target) in targets.iter().enumerate() {
            let has_next = position + 1 < targets.len();
            // Whatever goes wrong on a release that is being rolled out, the previous one gets the request.
            let is_on_trial = has_next && targets[position + 1].release.id != target.release.id;
            let shaped = self.live.granted(target).and_then(|to| Ok((to, shape(target, to, has_next)?)));
            let (connection, call) = match (shaped, &mut last_failure) {
                (Ok(shaped), _) => shaped,
                (Err(refusal), None) if is_on_trial => {
                    last_failure = Some(refusal.into());
                    continue;
                }
                (Err(refusal), None) => return Err(refusal.into()),
                (Err(refusal), Some(failure)) => {
                    failure.add_sentence(&format!("The fallback could not take the request: {}", refusal.detail));
                    continue;
                }
            };
            if let Some(failure) = &last_failure {
                record.pass_on(failure);
                record.aim_at(requested, target);
            }
            record.usage = Err(NoPrice::ChargeUnknown);
            let sent = match self.live.endpoint(self.app, connection) {
                Ok(endpoint) => call.send(self, endpoint, record).await,
                Err(error) => Err(error.into()),
            };
            let Err(mut failure) = sent else { return sent };
            if let Some(earlier) = &last_failure {
                failure.follow(earlier);
            }
            if !failure.is_down && !is_on_trial {
                return Err(failure);
            }
            last_failure = Some(failure);
        }
        Err(last_failure.expect("a request has at least one target"))
    }
}
