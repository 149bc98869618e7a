//! Gives cases the answers that the simulated provider serves them, as a log would have kept them.

use anyhow::Context;
use axum::{Json, body::to_bytes};
use futures_util::future::try_join_all;
use switchproof_domain::{
    cases::{
        CaseDraft,
        served::{Served, question_digest},
    },
    providers::wire::LoggedReply,
    releases::configuration::Configuration,
};

use super::provider;

pub async fn with_answers(live: &Configuration, cases: Vec<CaseDraft>) -> anyhow::Result<Vec<CaseDraft>> {
    try_join_all(cases.into_iter().map(|case| with_answer(live, case))).await
}

async fn with_answer(live: &Configuration, case: CaseDraft) -> anyhow::Result<CaseDraft> {
    let sent = live.resolve(&case.route, case.request.clone())?.request;
    let question_sha256 = Some(question_digest(&sent));
    let body = to_bytes(provider::complete(Json(sent)).await.into_body(), usize::MAX).await?;
    let reply = LoggedReply::read(&serde_json::from_slice(&body)?).context("the simulated provider gave no answer")?;
    Ok(CaseDraft { served: Some(Served { question_sha256, ..reply.into() }), ..case })
}
