//! Live traffic, in OpenAI's APIs and Anthropic's. Nothing on this path touches the database.

mod chat;
mod compressed;
mod count_tokens;
mod embeddings;
mod exchange;
mod failure;
mod feedback;
mod models;
mod operation;
mod pending_record;
mod rollout;
mod stream;
mod upstream;

use axum::{
    Router,
    extract::Request,
    response::Response,
    routing::{any, get, post},
};
use switchproof_domain::refusal::{Code, Refusal};

use self::{failure::Failure, operation::caller_format};
pub use self::{
    failure::RETRY_AFTER_BUSY,
    operation::{Gateway, Operation},
};
use crate::app::App;

pub fn router(app: &App) -> Router {
    let gateway = Gateway::new(app);
    let mut router = Router::new().route("/v1/models", get(models::list)).route("/v1/models/{*name}", get(models::one));
    for (path, operation) in Operation::BY_PATH {
        let gateway = gateway.clone();
        router =
            router.route(path, post(move |request: Request| async move { gateway.answer(operation, request).await }));
    }
    router
        .route("/v1/feedback", post(feedback::post))
        .method_not_allowed_fallback(async |request: Request| refuse(Code::MethodNotAllowed.into(), &request))
        .route("/v1/{*rest}", any(unknown_path))
        .with_state(app.clone())
}

async fn unknown_path(request: Request) -> Response {
    let paths = Operation::BY_PATH.map(|(path, _)| path).join(", ");
    refuse(Refusal::new(Code::NotFound, format!("The gateway serves {paths}, /v1/feedback and /v1/models.")), &request)
}

fn refuse(refusal: Refusal, request: &Request) -> Response {
    Failure::from(refusal).respond(caller_format(request.uri(), request.headers()))
}
