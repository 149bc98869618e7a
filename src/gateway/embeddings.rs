//! `POST /v1/embeddings`, which passes through and is metered.

use axum::http::HeaderMap;
use switchproof_domain::{
    limits,
    providers::call::{CallError, Effect, Reason},
    refusal::{Code, Refusal},
    text::to_json,
    traffic::embeddings::{self, Embedded, EmbeddingRoute},
};

use super::{
    exchange::{Answered, Call, Exchange, WHOLE_TIMEOUT},
    failure::Failure,
    operation::json_response,
    pending_record::PendingRecord,
};
use crate::{app::traffic::serving::Target, provider::Endpoint};

pub async fn serve(exchange: &Exchange<'_>, body: &[u8], record: &mut PendingRecord) -> Result<Answered, Failure> {
    let (requested, mut request) = embeddings::read_request(body)?;
    let release = exchange.live.release()?;
    let route = EmbeddingRoute::find(&release.configuration, &exchange.live.catalog, &requested)?;
    route.shape(&mut request);
    let target = |&connection_id| Target {
        release,
        route: route.name,
        connection_id,
        model: route.model,
        is_as_compared: false,
    };
    let targets: Vec<_> = route.connections.iter().map(target).collect();
    let answering = exchange.first_answer(&requested, &targets, record, |_, connection, _| {
        embeddings::require_offered(connection, route.model)?;
        Ok(EmbeddingCall(to_json(&request).into_bytes()))
    });
    answering.await
}

/// Embeddings have a limit of their own, so the sentence about an answer's would mislead.
fn unread(error: CallError) -> Failure {
    if error.reason != Reason::AnswerTooLarge {
        return error.into();
    }
    let detail = format!("There was no room for the embeddings, so send fewer inputs at once. {}", error.message);
    let mut failure = Failure::from(Refusal::new(Code::LimitExceeded, detail));
    failure.effect = error.effect;
    failure
}

struct EmbeddingCall(Vec<u8>);

impl Call for EmbeddingCall {
    async fn send(
        self,
        exchange: &Exchange<'_>,
        endpoint: Endpoint,
        record: &mut PendingRecord,
    ) -> Result<Answered, Failure> {
        let response =
            exchange.providers.post(&endpoint, "/embeddings", self.0, HeaderMap::new(), WHOLE_TIMEOUT).await?;
        // A batch of vectors can be far larger than an answer, so it counts against the node's memory.
        let memory = exchange.app.live_memory.empty_claim();
        let has_room = |bytes| limits::EMBEDDINGS.check(bytes).and_then(|()| memory.grow_to(bytes));
        let reply = endpoint.read_within(response, has_room).await.map_err(unread)?;
        Failure::require_success(&endpoint, &reply)?;
        let embedded = Embedded::read(&reply.body).ok_or_else(|| CallError {
            reason: Reason::UnreadableReply,
            effect: Effect::Uncertain,
            message: format!("It holds no embeddings: {}", endpoint.scrub(&String::from_utf8_lossy(&reply.body))),
        })?;
        record.mark_served(embedded.usage(), None);
        Ok(Answered::Whole(json_response(reply.body)))
    }
}
