//! The demo's shortlist: five models on an inbox of tickets, really run.

use std::time::Duration;

use anyhow::ensure;
use itertools::iproduct;
use switchproof_domain::{
    cases::{CaseDraft, CheckedCase, sample::ComparisonKind},
    grading::scorer::Scorer,
    providers::chat::ChatRequest,
    runs::{plan::Subject, rule::Rule, shortlists::request::ShortlistRequest},
};

use super::comparisons::{CEILING, CONCURRENCY};
use crate::{
    app::{
        Access, App,
        money::purchases::Approval,
        runs::{
            comparisons::{self, NewComparison},
            samples::{self, ChosenCase},
            shortlists::{self, ShortlistRef, rounds},
        },
        team::scopes,
    },
    store,
};

const GREETINGS: [&str; 4] = ["", "Hi. ", "Hello there. ", "Good morning to you. "];
const SIGN_OFFS: [&str; 2] = [" Thanks.", " Kind regards."];
const RARE_TAG: &str = "two-topics";

/// Writes each labeled ticket several ways. Those about two things at once are rare in an inbox, so they get fewer.
pub fn cases(tickets: &[CheckedCase], route: &str) -> anyhow::Result<Vec<CaseDraft>> {
    let mut drafts = Vec::new();
    for ticket in tickets.iter().filter(|ticket| ticket.expected_label.is_some()) {
        let question = ChatRequest::from_bytes(&ticket.source)?.question();
        let is_rare = ticket.tags.iter().any(|tag| tag == RARE_TAG);
        let (greetings, sign_offs) =
            if is_rare { (&GREETINGS[1..2], &[""][..]) } else { (&GREETINGS[..], &SIGN_OFFS[..]) };
        drafts.extend(iproduct!(greetings, sign_offs).map(|(greeting, sign_off)| CaseDraft {
            route: route.to_owned(),
            expected_label: ticket.expected_label.clone(),
            tags: vec!["inbox".to_owned()],
            ..CaseDraft::from_prompt(&format!("{greeting}{question}{sign_off}"))
        }));
    }
    Ok(drafts)
}

pub async fn start(
    app: &App,
    owner: &Access,
    cases: &[ChosenCase],
    baseline: Subject,
    candidates: Vec<Subject>,
) -> anyhow::Result<ShortlistRef> {
    let (kind, case_count) = (ComparisonKind::Labeled, cases.len() as i64);
    let new = NewComparison { name: "The cheapest model for the inbox".into(), kind };
    let with_room = samples::with_room_for(app, owner, case_count, true).await?;
    let comparison = comparisons::create_with_sample(app, &with_room, new, cases).await?;
    // The rest of the demo keeps the limit that a new installation has.
    scopes::set_sample_limit(app, owner, owner.environment.sample_limit).await?;
    let request = ShortlistRequest {
        sample_set_version: comparison.current_sample_version,
        baseline,
        candidates,
        scorer: Scorer::LabelExact.pinned(),
        rule: Some(Rule::proposed(kind, case_count)),
        ceiling_micro_usd: CEILING,
        concurrency: Some(CONCURRENCY),
        timeout_seconds: None,
        second_tries: None,
        reuse_shortlist_id: None,
        recorded_baseline: false,
    };
    // Nobody reads a preflight here, and one would price every case five more times.
    let approved_epoch = store::team::scopes::epoch(&mut app.db.read().await?, owner.scope.workspace).await?;
    let approval = Approval { approved_epoch, idempotency_key: "demo-shortlist".into() };
    Ok(rounds::start(app, owner, comparison.comparison_id, request, approval).await?.reference())
}

pub async fn wait_for(app: &App, owner: &Access, at: ShortlistRef) -> anyhow::Result<()> {
    while shortlists::get(app, owner, at).await?.is_going() {
        ensure!(!app.stopping.is_cancelled(), "stopped before the demo was ready");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
