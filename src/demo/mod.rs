//! Fills an installation with an example, through the same operations as the portal.
//!
//! The cases and their answer keys were written for this demo by a model: they are
//! model-labelled, and about an imaginary shop.

mod comparisons;
mod inbox;
mod models;
pub mod provider;
mod rollouts;
mod served;
mod structured;
mod team;
mod traffic;

use std::net::SocketAddr;

use serde::Serialize;
use switchproof_domain::{
    cases::{
        CaseDraft, CheckedCase,
        import::{self, Mapping},
    },
    grading::judge::JudgeMode,
    id::{ComparisonId, ConnectionId, ReleaseId, RunId, ShortlistId},
    providers::{
        chat::ChatRequest,
        connection::{Dialect, Purpose},
    },
    releases::{
        configuration::{Configuration, Route},
        prompt::SystemMode,
    },
    runs::plan::Subject,
    team::access::{KeyKind, Permissions, Role},
};

use self::{comparisons::Example, models::Model};
use crate::{
    app::{
        Access, App, Result, Scope, cases,
        providers::{
            bounds::{self, NewBound},
            connections::{self, NewConnection},
        },
        releases::{
            deployments::{self, DraftToApply},
            drafts::{self, NewDraft},
        },
        runs::samples::ChosenCase,
        team::keys,
    },
    workers::runs,
};

const ROUTE: &str = "support";
const OUTPUT_LIMIT: i64 = 256;
const SYSTEM_PROMPT: &str = include_str!("prompt.txt");
const OTHER_CANDIDATES: [(&str, Model); 4] = [
    ("Tiny model", models::TINY),
    ("Mini model", models::MINI),
    ("Reasoning model", models::REASONING),
    ("Medium model", models::MEDIUM),
];
const TICKETS: &[u8] = include_bytes!("tickets.csv");

/// Says what `demo.json` holds.
#[derive(Serialize)]
pub struct Demo {
    base_url: String,
    #[serde(flatten)]
    scope: Scope,
    comparison: ComparisonId,
    run: RunId,
    shortlist_comparison: ComparisonId,
    shortlist: ShortlistId,
    route: &'static str,
    runtime_key: String,
    management_key: String,
    pub users: Vec<team::Account>,
}

/// `app` is a node of its own, which serves nobody: its clock is moved about.
pub async fn fill(app: &App, provider: SocketAddr) -> anyhow::Result<Demo> {
    app.clock.shift(-traffic::SPAN);
    let (owner, users) = team::create(app).await?;
    let connection = connect(app, &owner, provider).await?;
    let live = draft(app, &owner, "Large model", connection, models::LARGE).await?;
    let release_id = go_live(app, &owner, live).await?;
    let runtime_key = keys::create(app, &owner, KeyKind::Runtime, "Support desk", Permissions::default()).await?.secret;
    let all_but_content = Permissions::for_member(Role::Owner, false);
    let management_key = keys::create(app, &owner, KeyKind::Management, "Scripts", all_but_content).await?.secret;
    app.clock.shift(traffic::SPAN);

    let mapping = Mapping { route: Some(ROUTE.into()), ..Mapping::default() };
    let tickets = import::read(TICKETS, "tickets.csv", &mapping)?.cases;
    let question = |ticket: &CheckedCase| ChatRequest::from_bytes(&ticket.source).map(|request| request.question());
    let questions: Vec<_> = tickets.iter().map(question).collect::<Result<_, _>>()?;
    traffic::send(app, &runtime_key, &questions).await?;

    let inbox = chosen(app, &owner, inbox::cases(&tickets, ROUTE)?).await?;
    let live = drafts::get(app, &owner, live).await?.configuration;
    let orders = chosen(app, &owner, served::with_answers(&live, structured::orders(ROUTE)?).await?).await?;
    let actions = chosen(app, &owner, structured::actions(ROUTE)?).await?;
    let (mut labeled, mut judged) = (Vec::new(), Vec::new());
    for (case, ticket) in cases::add_checked(app, &owner, &tickets).await?.cases.into_iter().zip(&tickets) {
        let sample = if ticket.expected_label.is_some() { &mut labeled } else { &mut judged };
        sample.push(ChosenCase::new(case.case_id, case.version, case.critical));
    }
    let revision = draft(app, &owner, "Small model", connection, models::SMALL).await?;
    let arms = [Subject::AppliedRelease { release_id }, Subject::SavedDraftRevision { revision }];
    let pairwise_judge = Some(comparisons::judge(app, &owner, connection, JudgeMode::Pairwise).await?);
    let judge = Some(comparisons::judge(app, &owner, connection, JudgeMode::Notes).await?);
    let side_by_side =
        Example { name: "Replies, side by side", cases: judged.clone(), judge: pairwise_judge, matches_baseline: true };
    let orders =
        Example { name: "Order details on the small model", cases: orders, judge: None, matches_baseline: true };
    let actions =
        Example { name: "Tool calls on the small model", cases: actions, judge: None, matches_baseline: true };
    let replies = Example { name: "Replies on the small model", cases: judged, judge, matches_baseline: false };
    let triage = Example { name: "Triage on the small model", cases: labeled, judge: None, matches_baseline: true };
    let mut shortlisted = vec![arms[1]];
    for (name, model) in OTHER_CANDIDATES {
        shortlisted.push(Subject::SavedDraftRevision { revision: draft(app, &owner, name, connection, model).await? });
    }
    // The builder offers the newest draft, which should be the one that the other comparisons try.
    draft(app, &owner, "Small model", connection, models::SMALL).await?;
    runs::spawn(app);
    let orders = comparisons::start(app, &owner, arms, orders).await?;
    let actions = comparisons::start(app, &owner, arms, actions).await?;
    let side_by_side = comparisons::start(app, &owner, arms, side_by_side).await?;
    let replies = comparisons::start(app, &owner, arms, replies).await?;
    let triage = comparisons::start(app, &owner, arms, triage).await?;
    // The newest comparison is listed first. Its start moves the authority epoch, so it follows the others'.
    let shortlist = inbox::start(app, &owner, &inbox, arms[0], shortlisted).await?;
    inbox::wait_for(app, &owner, shortlist).await?;
    for run in [orders, actions, side_by_side, replies, triage] {
        comparisons::wait_for(app, &owner, run).await?;
    }
    Box::pin(rollouts::run(app, &owner, &users, connection, &questions)).await?;
    Ok(Demo {
        base_url: app.settings.public_url.clone(),
        scope: owner.scope,
        comparison: triage.comparison,
        run: triage.run,
        shortlist_comparison: shortlist.comparison,
        shortlist: shortlist.shortlist,
        route: ROUTE,
        runtime_key,
        management_key,
        users,
    })
}

async fn chosen(app: &App, owner: &Access, drafts: Vec<CaseDraft>) -> Result<Vec<ChosenCase>> {
    let added = cases::add(app, owner, drafts).await?.cases;
    Ok(added.into_iter().map(|case| ChosenCase::new(case.case_id, case.version, case.critical)).collect())
}

async fn connect(app: &App, owner: &Access, provider: SocketAddr) -> Result<ConnectionId> {
    let new = NewConnection {
        name: "Simulated provider".into(),
        dialect: Dialect::Compatible,
        base_url: format!("http://{provider}/v1"),
        secret: None,
        secret_headers: Default::default(),
        grants: Purpose::ALL.into(),
    };
    let id = connections::create(app, owner, new).await?.connection_id;
    for model in models::ALL {
        let bound = NewBound {
            model: model.name.into(),
            family: Some(model.family.into()),
            price: Some(model.price()),
            max_output_tokens: Some(OUTPUT_LIMIT),
            context_tokens: None,
        };
        bounds::confirm(app, owner, id, bound).await?;
    }
    Ok(id)
}

/// Returns the revision.
async fn draft(app: &App, owner: &Access, name: &str, connection_id: ConnectionId, model: Model) -> Result<i64> {
    let route = Route {
        connection_id,
        model: model.name.into(),
        system: Some(SYSTEM_PROMPT.trim_end().into()),
        system_mode: SystemMode::Replace,
        system_from: None,
        parameters: Default::default(),
        max_output_tokens: Some(OUTPUT_LIMIT),
        fallback: None,
    };
    let configuration = Configuration { routes: [(ROUTE.into(), route)].into() };
    Ok(drafts::save(app, owner, NewDraft { name: Some(name.into()), configuration }).await?.revision)
}

async fn go_live(app: &App, owner: &Access, draft_revision: i64) -> Result<ReleaseId> {
    deployments::apply_draft(app, owner, DraftToApply { draft_revision, expected_revision: Some(0), reason: None })
        .await
}
