//! The whole job in few calls: from cases and some model names to a conclusion.

use serde::{Deserialize, Serialize};
use switchproof_domain::{money::NanoUsd, refusal::Code, results::outcome::Outcome};
use utoipa::{IntoParams, ToSchema};

use super::PLAN_REFUSALS;
use crate::{
    api::framework::{
        input::{Json, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Result,
        preparation::{
            Preparation, Prepared,
            launch::{self, Launched},
            unattended,
        },
        results,
        runs::{
            self, RunRef,
            shortlists::{self, ShortlistRef},
        },
    },
    view::results::{conclusion, shortlist},
};

const PREPARING: &[Code] = &[
    Code::ContentGrantRequired,
    Code::SampleCaseNotFound,
    Code::SampleSetEmpty,
    Code::ConnectionNotGranted,
    Code::ModelBoundRequired,
    Code::ModelFamilyUnknown,
    Code::JudgeSameFamilyRefused,
];

pub fn operations() -> Vec<Operation> {
    vec![
        post("/comparisons/prepare", "comparisons.prepare", "comparison-preparation")
            .about(
                "Turn cases and a few model names into a plan, with all else proposed. It confirms prices, saves \
                 drafts and releases and publishes a sample, and starts no run. The same request gives the same plan.",
            )
            .refuses(PREPARING)
            .to(prepare),
        post("/comparisons/launch", "comparisons.launch", "comparison-launch")
            .about(
                "Prepare a comparison and start it. This spends money, up to the ceiling that you must give. If the \
                 same comparison was started before, it answers with that one and buys nothing.",
            )
            .refuses(PREPARING)
            .refuses(PLAN_REFUSALS)
            .refuses(&[Code::AuthorityEpochChanged])
            .to(prepare_and_start),
        get("/comparisons/{cmp}/runs/{crun}/conclusion", "comparisons.runs.conclusion", "conclusion")
            .about("Read what a run comes to, in words.")
            .to(of_run),
        get("/comparisons/{cmp}/shortlists/{csl}/conclusion", "comparisons.shortlists.conclusion", "conclusion")
            .about("Read what a shortlist comes to, in words.")
            .to(of_shortlist),
    ]
}

#[derive(Deserialize, IntoParams)]
struct LaunchQuery {
    /// If the same comparison ended short before, carry it on under this ceiling, and buy only what it lacks.
    fill_gaps: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Conclusion {
    /// It is null until the run or shortlist has ended.
    #[schema(required)]
    outcome: Option<Outcome>,
    sentence: String,
    /// This names the candidate to switch to. It is null unless one meets the bar.
    #[schema(required)]
    winner: Option<String>,
    /// These are what a reader should know beside the sentence, such as why answers are missing.
    remarks: Vec<String>,
    /// It is null without `cost.read`, or while nothing is priced.
    #[schema(required)]
    spent_nano_usd: Option<NanoUsd>,
    /// The page on which a person reviews the answers and decides.
    url: String,
}

async fn prepare(app: App, access: Access, Json(asked): Json<Preparation>) -> Result<Prepared> {
    unattended::prepare(&app, &access, asked).await
}

async fn prepare_and_start(
    app: App,
    access: Access,
    Query(query): Query<LaunchQuery>,
    Json(asked): Json<Preparation>,
) -> Result<Launched> {
    launch::launch(&app, &access, asked, query.fill_gaps.unwrap_or(false)).await
}

async fn of_run(app: App, access: Access, at: RunRef) -> Result<Conclusion> {
    let run = runs::get(&app, &access, at).await?;
    let so_far = Conclusion {
        outcome: None,
        sentence: "The run is still going.".to_owned(),
        winner: None,
        remarks: Vec::new(),
        spent_nano_usd: run.observed_spend.and_then(|spend| spend.priced_nano_usd),
        url: page(&app, &access, &format!("{}/runs/{}", at.comparison, at.run)),
    };
    if !run.state.is_terminal() {
        return Ok(so_far);
    }
    let results = results::get(&app, &access, at).await?;
    Ok(Conclusion {
        outcome: Some(results.assessment.outcome),
        sentence: conclusion::sentence(&results),
        winner: conclusion::winner(&results).map(str::to_owned),
        remarks: conclusion::remarks(&results),
        ..so_far
    })
}

async fn of_shortlist(app: App, access: Access, at: ShortlistRef) -> Result<Conclusion> {
    let read = shortlists::get(&app, &access, at).await?;
    let has_ended = !read.is_going();
    let reasons = read.candidates.iter().map(|one| format!("{}: {}", one.name, shortlist::reason(&read, one)));
    let remarks = shortlist::remarks(&read).into_iter().map(|(_, remark)| remark);
    Ok(Conclusion {
        outcome: has_ended.then_some(read.outcome),
        sentence: shortlist::answer(&read).text(),
        winner: read.winner.clone().filter(|_| has_ended),
        remarks: reasons.chain(remarks).collect(),
        spent_nano_usd: read.spend.map(|spend| spend.priced_nano_usd),
        url: page(&app, &access, &format!("{}/shortlists/{}", at.comparison, at.shortlist)),
    })
}

fn page(app: &App, access: &Access, under_comparisons: &str) -> String {
    format!("{}/e/{}/comparisons/{under_comparisons}", app.settings.public_url, access.env())
}
