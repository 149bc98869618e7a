//! A request's record in the making. It is submitted when dropped, so there is exactly one however the request ends.

use std::{sync::Arc, time::Instant};

use axum::http::StatusCode;
use switchproof_domain::{
    id::ConnectionId,
    money::pricing::Usage,
    providers::chat::Answer,
    releases::configuration::Resolved,
    text,
    traffic::{self, Lane, NoPrice, RequestEnding, RequestRecord},
};

use super::failure::Failure;
use crate::{
    app::{
        App,
        traffic::{capturing::PickedRequest, serving::LiveEnvironment},
    },
    system::request_id,
};

/// This is what nginx logs for a client that left before its answer began.
const CLIENT_CLOSED: u16 = 499;

pub struct PendingRecord {
    pub app: App,
    live: Arc<LiveEnvironment>,
    request_id: String,
    started: Instant,
    lane: Lane,
    connection_id: Option<ConnectionId>,
    pub status: u16,
    ending: RequestEnding,
    code: Option<&'static str>,
    pub usage: Result<Usage, NoPrice>,
    pub at_list_prices: bool,
    picked: Option<PickedRequest>,
    answer: Option<Answer>,
}

impl PendingRecord {
    pub fn open(app: App, live: Arc<LiveEnvironment>) -> Self {
        let release = live.release.as_ref();
        let lane = Lane {
            environment_id: live.environment,
            release_id: release.map(|release| release.id),
            effective_digest: release.map(|release| release.effective_digest),
            requested: None,
            route: None,
            model: None,
        };
        Self {
            app,
            live,
            request_id: request_id(),
            started: Instant::now(),
            lane,
            connection_id: None,
            status: CLIENT_CLOSED,
            ending: RequestEnding::ClientHungUp,
            code: None,
            usage: Err(NoPrice::NotCharged),
            at_list_prices: true,
            picked: None,
            answer: None,
        }
    }

    /// Returns whether the answer is wanted too.
    pub fn pick_for_capture(&mut self, body: &[u8]) -> bool {
        self.picked = self.app.captures.pick(&self.live, body);
        self.picked.as_ref().is_some_and(PickedRequest::wants_answer)
    }

    pub fn set_route(&mut self, requested: String, resolved: &Resolved<'_>) {
        // A name that only `*` matched is the client's own text, of any length.
        let is_route_name = requested == resolved.route_name;
        self.lane.requested = Some(if is_route_name { requested } else { text::preview(&requested) });
        self.lane.route = Some(resolved.route_name.to_owned());
        self.lane.model = Some(resolved.route.model.clone());
        self.connection_id = Some(resolved.route.connection_id);
    }

    pub fn mark_served(&mut self, usage: Option<Usage>, answer: Option<Answer>) {
        (self.status, self.ending) = (StatusCode::OK.as_u16(), RequestEnding::Served);
        (self.usage, self.answer) = (usage.ok_or(NoPrice::UsageNotReported), answer);
    }

    pub fn mark_failed(&mut self, failure: &Failure) {
        (self.status, self.ending, self.code) = (failure.status.as_u16(), failure.ending, Some(failure.code));
        self.usage = NoPrice::usage_after(failure.effect);
    }

    /// The client already has its 200.
    pub fn mark_cut(&mut self, failure: &Failure) {
        self.mark_failed(failure);
        (self.status, self.ending) = (StatusCode::OK.as_u16(), RequestEnding::StreamCut);
    }
}

impl Drop for PendingRecord {
    fn drop(&mut self) {
        if self.ending == RequestEnding::ClientHungUp && self.app.cut_short.is_cancelled() {
            self.ending = RequestEnding::NodeStopped;
        }
        let ended_at = self.app.now();
        let bound = self.lane.route.as_deref().and_then(|route| self.live.bound(route));
        let record = RequestRecord {
            request_id: std::mem::take(&mut self.request_id),
            cost: self.usage.and_then(|usage| traffic::price(&usage, bound, self.at_list_prices, ended_at)),
            lane: Lane {
                requested: self.lane.requested.take(),
                route: self.lane.route.take(),
                model: self.lane.model.take(),
                ..self.lane
            },
            connection_id: self.connection_id,
            ended_at,
            latency_ms: self.started.elapsed().as_millis() as i64,
            ending: self.ending,
            status: self.status,
            code: self.code,
            usage: self.usage.ok(),
        };
        if let Some(picked) = self.picked.take().filter(|_| self.ending == RequestEnding::Served) {
            picked.submit(&self.app, &record, self.answer.take());
        }
        self.app.meter.submit(record);
    }
}
