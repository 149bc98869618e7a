//! The bar: what is proposed, what a result leaves open, the further clauses, and a bar that is set too late.

mod ceiling;
mod clauses;
mod late;
mod open_drop;
mod stopping;

use switchproof::app::team::scopes;
use switchproof_domain::cases::sample::ComparisonKind;

use crate::support::{Answer, Caller, MockProvider, Reply, Rig, SMALL, Sent, TestApp, right_answer};

fn slips_on_case_two(sent: &Sent) -> Answer {
    if sent.is(SMALL, 2) { Answer::text("wrong") } else { right_answer(sent) }
}

/// Returns a rig whose sample is past the usual limit.
async fn large_rig(
    kind: ComparisonKind,
    cases: usize,
    script: impl Fn(&Sent) -> Answer + Send + Sync + 'static,
) -> Rig {
    let mut t = TestApp::start().await;
    scopes::set_sample_limit(&t.app, &t.owner, 1000).await.unwrap();
    t.owner.environment.sample_limit = 1000;
    Rig::on(t, kind, cases, MockProvider::start(script).await).await
}

async fn open(caller: &Caller, path: &str) -> Reply {
    caller.page(&format!("/e/{{env}}{path}")).await.ok()
}

async fn follow(caller: &Caller, reply: Reply) -> Reply {
    caller.page(&reply.redirect()).await.ok()
}
