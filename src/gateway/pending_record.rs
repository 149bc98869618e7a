//! A request's record in the making. It is submitted when dropped, so each call leaves one however the request ends.

use std::{sync::Arc, time::Instant};

use axum::http::{HeaderName, HeaderValue, StatusCode};
use switchproof_domain::{
    id::{ConnectionId, ReleaseId},
    money::pricing::Usage,
    providers::{
        chat::{Answer, Finish},
        wire::Format,
    },
    text,
    timestamp::{Duration, Timestamp},
    traffic::{self, Lane, NoPrice, RequestEnding, RequestRecord},
};

use super::failure::Failure;
use crate::{
    app::{
        App,
        releases::rollouts::inbox::Followed,
        traffic::{
            capturing::{PickedRequest, ServedCall},
            serving::{LiveEnvironment, Target},
        },
    },
    system::request_id,
};

/// This is what nginx logs for a client that left before its answer began.
const CLIENT_CLOSED: u16 = 499;
const RELEASE_HEADER: HeaderName = HeaderName::from_static("x-switchproof-release");
const SERVED_BY_HEADER: HeaderName = HeaderName::from_static("x-switchproof-served-by");

pub struct PendingRecord {
    pub app: App,
    pub live: Arc<LiveEnvironment>,
    request_id: String,
    started: Instant,
    /// This is when the call before this one failed, if the request went to a fallback.
    passed_on_at: Option<Timestamp>,
    lane: Lane,
    connection_id: Option<ConnectionId>,
    pub status: u16,
    ending: RequestEnding,
    code: Option<&'static str>,
    pub usage: Result<Usage, NoPrice>,
    pub at_list_prices: bool,
    pub finish: Finish,
    picked: Option<PickedRequest>,
    answer: Option<Answer>,
    /// A rollout is told how the first call ends.
    pub followed: Option<Box<Followed>>,
    pub is_shadow: bool,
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
            passed_on_at: None,
            lane,
            connection_id: None,
            status: CLIENT_CLOSED,
            ending: RequestEnding::ClientHungUp,
            code: None,
            usage: Err(NoPrice::NotCharged),
            at_list_prices: true,
            finish: Finish::Complete,
            picked: None,
            answer: None,
            followed: None,
            is_shadow: false,
        }
    }

    /// Returns whether the answer is wanted too.
    pub fn pick_for_capture(&mut self, format: Format, body: &[u8]) -> bool {
        self.picked = self.app.captures.pick(&self.live, format, body);
        self.picked.as_ref().is_some_and(PickedRequest::wants_answer)
    }

    pub fn aim_at(&mut self, requested: &str, target: &Target<'_>) {
        // A name that is no route's is the client's own text, of any length.
        let shortened = |name: &str| if requested == target.route { name.to_owned() } else { text::preview(name) };
        self.lane = Lane {
            environment_id: self.live.environment,
            release_id: Some(target.release.id),
            effective_digest: target.is_as_compared.then_some(target.release.effective_digest),
            requested: Some(shortened(requested)),
            route: Some(target.route.to_owned()),
            model: Some(if target.model == requested { shortened(requested) } else { target.model.to_owned() }),
        };
        self.connection_id = Some(target.connection_id);
    }

    /// Names the release for a request that may reach none of its routes.
    pub fn aim_at_release(&mut self, release: ReleaseId) {
        (self.lane.release_id, self.lane.effective_digest) = (Some(release), None);
    }

    /// Submits the failed call's record, and starts that of the next call.
    pub fn pass_on(&mut self, failure: &Failure) {
        self.mark_failed(failure);
        self.ending = RequestEnding::FellBack;
        let record = self.take_record(self.request_id.clone());
        self.passed_on_at = Some(record.ended_at);
        self.tell_rollout(&record);
        self.app.meter.submit(record);
        (self.status, self.ending, self.code) = (CLIENT_CLOSED, RequestEnding::ClientHungUp, None);
        // A case made from a fallback's answer would pass for the answer of the route's own model.
        self.picked = None;
    }

    /// Names the release, and which of its route's models was called last.
    pub fn reply_headers(&self) -> [Option<(HeaderName, HeaderValue)>; 2] {
        let served_by = HeaderValue::from_static(if self.passed_on_at.is_some() { "fallback" } else { "primary" });
        let release = self.lane.release_id.and_then(|id| self.live.release_with(id));
        [
            release.map(|release| (RELEASE_HEADER, HeaderValue::from_str(&release.id_text).expect("an id is ASCII"))),
            self.connection_id.map(|_| (SERVED_BY_HEADER, served_by)),
        ]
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

    fn tell_rollout(&mut self, record: &RequestRecord) {
        if let Some(followed) = self.followed.take() {
            followed.submit(&self.app, record, self.finish, self.answer.as_ref());
        }
    }

    fn take_record(&mut self, request_id: String) -> RequestRecord {
        // Lists go by time and id, so the records of one request must differ in time.
        let now = self.app.now();
        let ended_at = self.passed_on_at.map_or(now, |earlier| now.max(earlier + Duration::MILLISECOND));
        let called = self.connection_id.zip(self.lane.model.as_deref());
        let bound = called.and_then(|(connection, model)| self.live.bound(connection, model));
        RequestRecord {
            request_id,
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
        }
    }
}

impl Drop for PendingRecord {
    fn drop(&mut self) {
        if self.ending == RequestEnding::ClientHungUp && self.app.cut_short.is_cancelled() {
            self.ending = RequestEnding::NodeStopped;
        }
        let request_id = std::mem::take(&mut self.request_id);
        let mut record = self.take_record(request_id);
        self.tell_rollout(&record);
        if self.is_shadow {
            record.ending = RequestEnding::Shadow;
        }
        if let Some(picked) = self.picked.take().filter(|_| self.ending == RequestEnding::Served) {
            let (release_id, model) = (record.lane.release_id, record.lane.model.clone());
            let call =
                ServedCall { live: self.live.clone(), release_id, model, usage: record.usage, finish: self.finish };
            picked.submit(&self.app, &record, self.answer.take(), call);
        }
        self.app.meter.submit(record);
    }
}
