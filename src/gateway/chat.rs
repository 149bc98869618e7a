//! `POST /v1/chat/completions`: one request in, at most one call out.

use std::{borrow::Cow, sync::Arc, time::Duration};

use axum::{
    body::Body,
    http::{HeaderValue, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use switchproof_domain::{
    limits,
    providers::{
        chat::ChatRequest,
        connection::Purpose,
        wire::{
            self, Use,
            stream::{StreamOptions, StreamReader},
        },
    },
    releases::configuration::ANY_ROUTE,
    traffic::NoPrice,
};

use super::{
    failure::Failure,
    pending_record::PendingRecord,
    stream::{self, Upstream},
};
use crate::{
    app::{App, traffic::serving::LiveEnvironment},
    inbound,
    provider::Providers,
};

/// OpenAI's own clients wait this long.
const WHOLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

enum Answered {
    Whole(Bytes),
    Streaming(Box<Upstream>),
}

pub async fn complete(app: App, providers: Providers, live: Arc<LiveEnvironment>, body: Body) -> Response {
    if let Err(refusal) = app.meter.wait_for_room().await {
        return Failure::from(refusal).into_response();
    }
    let mut record = PendingRecord::open(app.clone(), live.clone());
    let mut response = match relay(&app, &providers, &live, &mut record, body).await {
        Ok(Answered::Whole(body)) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
        Ok(Answered::Streaming(upstream)) => stream::respond(*upstream, record),
        Err(failure) => {
            record.mark_failed(&failure);
            failure.into_response()
        }
    };
    if let Some(release) = &live.release {
        let id = HeaderValue::try_from(release.id.to_string()).expect("an id is ASCII");
        response.headers_mut().insert("x-switchproof-release", id);
    }
    response
}

async fn relay(
    app: &App,
    providers: &Providers,
    live: &LiveEnvironment,
    record: &mut PendingRecord,
    body: Body,
) -> Result<Answered, Failure> {
    let body = inbound::body(body, limits::GATEWAY_REQUEST).await?;
    let (request, size) = (ChatRequest::from_bytes(&body)?, body.len());
    drop(body);
    let options = StreamOptions::from_request(&request, record.capture(&request, size));
    let requested = request.model().unwrap_or(ANY_ROUTE).to_owned();
    let resolved = live.release()?.configuration.resolve(&requested, request)?;
    record.set_route(&requested, &resolved);
    let connection = live.catalog.get(resolved.route.connection_id)?;
    connection.require_grant(Purpose::Application)?;
    let (endpoint, dialect) = (live.endpoint(app, connection)?, connection.binding.dialect);
    let call = wire::prepare(dialect, resolved.request, Use::Live)?;

    record.usage = Err(NoPrice::ChargeUnknown);
    let (streams, timeout) = (call.streams, if call.streams { stream::TIMEOUT } else { WHOLE_TIMEOUT });
    let response = providers.send(&endpoint, call, timeout).await?;
    // Some providers answer a streaming request with an error in one piece, even under a 200.
    let is_json =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    if streams && response.status().is_success() && !is_json {
        let reader = StreamReader::new(dialect, options, app.now());
        return Ok(Answered::Streaming(Box::new(Upstream { endpoint, response, reader })));
    }

    let reply = endpoint.read(response).await?;
    let completion = endpoint.completion(&reply).map_err(|error| Failure::from_reply(error, &reply))?;
    record.at_list_prices = completion.at_list_prices;
    record.mark_served(completion.usage, Some(completion.answer));
    Ok(Answered::Whole(match wire::in_openai_shape(dialect, &reply.body, app.now()) {
        Cow::Borrowed(_) => reply.body.clone(),
        Cow::Owned(translated) => translated.into(),
    }))
}
