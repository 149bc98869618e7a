//! Trying one case: the most that it can cost comes first, then the one paid call.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{id::CaseId, refusal::Refusal, runs::plan::Subject, team::permission::Permission};

use crate::{
    app::{
        self, App, Paging,
        cases::{self, CaseDetail},
        money::purchases::Quote,
        releases::{
            deployments,
            drafts::{self, Draft},
        },
        runs::trials::{self, Trial, TrialResult},
    },
    portal::{Form, Frame, Id, Reply, Visit, filters, render},
    system::new_token,
};

const DRAFTS_OFFERED: u32 = 20;

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/cases/{case}/try", get(quote).post(run))
}

#[derive(Template)]
#[template(path = "cases/trial.html")]
struct TrialPage {
    frame: Frame,
    form: Form,
    case: CaseDetail,
    drafts: Vec<Draft>,
    quote: Result<Quote, Refusal>,
    idempotency_key: String,
    result: Option<TrialResult>,
}

#[derive(Deserialize)]
struct TrialForm {
    version: Option<i64>,
    /// Without a draft, the live release answers.
    draft: Option<i64>,
}

async fn chosen(Visit { app, access, .. }: &Visit, case: &CaseDetail, form: &Form) -> app::Result<Trial> {
    let subject = match (form.parse::<TrialForm>()?.draft, deployments::head(app, access).await?.release_id) {
        (Some(revision), _) => Subject::SavedDraftRevision { revision },
        (None, Some(release_id)) => Subject::AppliedRelease { release_id },
        (None, None) => {
            return Err(Refusal::invalid("No release is live yet. Choose a draft, or apply one first.").into());
        }
    };
    Ok(Trial { case_id: case.summary.case_id, case_version: case.summary.version, subject })
}

async fn case_in(visit: &Visit, id: CaseId, form: &Form) -> app::Result<CaseDetail> {
    visit.access.require(Permission::TestsRun)?;
    visit.access.require(Permission::ContentRead)?;
    cases::get(&visit.app, &visit.access, id, form.parse::<TrialForm>()?.version).await
}

async fn quote(visit: Visit, Id(id): Id<CaseId>, form: Form) -> Reply {
    let case = case_in(&visit, id, &form).await?;
    trial_page(visit, case, form, None).await
}

async fn trial_page(visit: Visit, case: CaseDetail, form: Form, result: Option<TrialResult>) -> Reply {
    let quote = async { trials::quote(&visit.app, &visit.access, chosen(&visit, &case, &form).await?).await }.await;
    let drafts = drafts::list(&visit.app, &visit.access, Paging::first(DRAFTS_OFFERED)).await?.items;
    let quote = quote.map_err(app::Error::into_refusal);
    render(TrialPage { frame: visit.frame, form, case, drafts, quote, idempotency_key: new_token(), result })
}

/// The form's key makes a double click or a reload show the first answer instead of buying another.
async fn run(visit: Visit, Id(id): Id<CaseId>, form: Form) -> Reply {
    let case = case_in(&visit, id, &form).await?;
    let running = async {
        let trial = chosen(&visit, &case, &form).await?;
        trials::run(&visit.app, &visit.access, trial, form.parse()?).await
    };
    match running.await {
        Ok(result) => trial_page(visit, case, form, Some(result)).await,
        Err(error) => form.refused(error, |form| trial_page(visit, case, form, None)).await,
    }
}
