//! A chat's way through a rollout: which release gets it, and the copy that a shadow stage sends.

use std::sync::Arc;

use axum::http::HeaderName;
use bytes::Bytes;
use switchproof_domain::{
    providers::{chat::ChatRequest, wire::stream::StreamOptions},
    refusal::Refusal,
    releases::rollouts::{Side, shadow},
};

use super::{chat, exchange::Exchange, failure::Failure, pending_record::PendingRecord};
use crate::app::{
    releases::rollouts::{
        inbox,
        live::{LiveRollout, Part},
    },
    traffic::serving::Target,
};

/// An application may name its conversations here, where their openings would not tell them apart.
const CONVERSATION_HEADER: HeaderName = HeaderName::from_static("x-switchproof-conversation");

/// Lists where the chat goes, in the order to try. The previous release stands behind the new one.
pub fn targets<'a>(
    exchange: &Exchange<'a>,
    rollout: &'a Arc<LiveRollout>,
    requested: &str,
    (request, body): (&ChatRequest, &Bytes),
    record: &mut PendingRecord,
) -> Result<Vec<Target<'a>>, Refusal> {
    let conversation = exchange.headers.get(CONVERSATION_HEADER).map(|name| name.as_bytes());
    let Some(mut part) = rollout.part(exchange.app, requested, request, conversation) else {
        return exchange.live.targets(requested);
    };
    if part.is_shadowed {
        part.is_observed = send_copy(exchange, rollout, requested, (request, body), record);
    }
    record.followed = exchange.app.rollouts.follow(rollout, part, request, body);
    if part.side == Side::Previous {
        return rollout.previous_targets(requested, request);
    }
    if !rollout.is_guarded(exchange.app) {
        return rollout.new.targets(requested);
    }
    match (rollout.new.targets(requested), rollout.previous.targets(requested)) {
        (Ok(new), Ok(previous)) => Ok(new.into_iter().take(1).chain(previous).collect()),
        // The new release has dropped a route that is still in use, which counts against it.
        (Err(refusal), Ok(previous)) => {
            record.aim_at_release(rollout.new.id);
            record.pass_on(&refusal.into());
            Ok(previous)
        }
        (new, Err(_)) => new,
    }
}

/// Sends the new release a copy in the background. Returns whether it did.
fn send_copy(
    exchange: &Exchange<'_>,
    rollout: &Arc<LiveRollout>,
    requested: &str,
    (request, body): (&ChatRequest, &Bytes),
    original: &PendingRecord,
) -> bool {
    let Some(room) = inbox::room_for_shadow(exchange.app, body.len()) else { return false };
    let Some(copy) = shadow::copy_of(request) else { return false };
    let (app, providers, headers) = (exchange.app.clone(), exchange.providers.clone(), exchange.headers.clone());
    let (rollout, requested, live) = (rollout.clone(), requested.to_owned(), original.live.clone());
    let part = Part { side: Side::New, is_observed: true, is_sample: false, is_shadowed: false };
    let followed = app.rollouts.follow(&rollout, part, request, body);
    exchange.app.tasks.spawn(async move {
        let _room = room;
        let mut record = PendingRecord::open(app.clone(), live.clone());
        (record.followed, record.is_shadow) = (followed, true);
        record.aim_at_release(rollout.new.id);
        let exchange = Exchange { app: &app, providers: &providers, live: &live, headers: &headers };
        let calling = async {
            let (targets, options) = (rollout.new.targets(&requested)?, StreamOptions::from_request(&copy, false));
            chat::answer(&exchange, copy, Bytes::new(), &requested, &targets[..1], options, &mut record).await
        };
        let answered: Option<Result<_, Failure>> = app.cut_short.run_until_cancelled(calling).await;
        if let Some(Err(failure)) = answered {
            record.mark_failed(&failure);
        }
    });
    true
}
