//! The scorers on offer in an environment, each complete and ready for a plan.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::{
        check::{Check, CheckState},
        controls::{Controls, ControlsState},
        judge::{Judge, JudgeChoice},
        label::{LabelCheck, LabelRules, MatchSettings},
        proposal::SampleShape,
        question::CaseMaterial,
        scorer::{PinnedScorer, Scorer},
    },
    id::{ComparisonId, ScorerId},
    providers::chat::{Answer, ToolCall},
    refusal::Refusal,
    stored::twin::Storable,
    team::{audit::AuditAction, permission::Permission},
    text,
};
use utoipa::ToSchema;

use super::{controls, lookup};
use crate::{
    app::{Access, App, Error, Page, Paging, Result, runs},
    store::{
        Tx,
        cases::contents::CASES_PER_READ,
        grading::scorers::ScorerRow,
        {self},
    },
    system::new_id,
};

/// Give `checks`, a `judge`, or both. `settings` alone make a `label_match_v1`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewScorer {
    pub name: String,
    pub settings: Option<MatchSettings>,
    #[serde(default)]
    pub checks: Vec<Check>,
    pub judge: Option<JudgeChoice>,
    /// A judge's controls. Left out, they are a built-in question about returns.
    pub controls: Option<Controls>,
}

/// Goes into a plan as it is.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct OfferedScorer {
    /// Null for the built-in `label_exact_v1`.
    pub id: Option<ScorerId>,
    pub name: String,
    pub kind: ComparisonKind,
    pub description: String,
    #[serde(flatten)]
    pub scorer: PinnedScorer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_controls: Option<ControlsState>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchAttempt {
    pub settings: MatchSettings,
    /// With `tool`, this stands for the called tool's name.
    pub answer: String,
    pub label: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct MatchResult {
    /// Null when there was nothing to take, which is a fail.
    pub taken: Option<String>,
    pub passed: bool,
}

/// Free: it calls nobody. For a judge, this prepares its controls and pins it for plans.
pub async fn prepare(app: &App, access: &Access, new: NewScorer) -> Result<OfferedScorer> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::TestsRun)?;
    let name = text::name("name", &new.name)?;
    let mut tx = app.db.write().await?;
    let (scorer, controls_digest) = match (new.settings, new.judge, new.controls) {
        (Some(settings), None, None) if new.checks.is_empty() => (Scorer::label_match(settings)?, None),
        (None, None, None) => (Scorer::from_checks(new.checks, None)?, None),
        (None, Some(choice), controls) => {
            let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
            let bound = catalog.get(choice.connection_id)?.current_bound(choice.model.trim(), app.now())?;
            let controls = controls.unwrap_or_default();
            controls.validate()?;
            let digest = store::cases::contents::put_text(&mut tx, Some(&controls.to_stored_json())).await?;
            (Scorer::from_checks(new.checks, Some(Judge::pin(choice, bound.max_output_tokens)?))?, digest)
        }
        _ => {
            return Err(
                Refusal::invalid("Give either label settings, or checks, a judge and perhaps its controls.").into()
            );
        }
    };
    allow_endpoints(app, &mut tx, access, &scorer).await?;
    let row = ScorerRow { id: new_id(), name, scorer, controls_digest, prepared_at: app.now() };
    let row = store::grading::scorers::save(&mut tx, access.env(), &row).await?;
    let offered = describe(&mut tx, access, Some(row.id), row.name, row.scorer).await?;
    tx.commit().await?;
    Ok(offered)
}

/// An endpoint is sent cases and answers, so naming one takes what granting a connection to it would.
async fn allow_endpoints(app: &App, tx: &mut Tx, access: &Access, scorer: &Scorer) -> Result<()> {
    let grader = scorer.grader()?;
    for (_, url) in grader.endpoints().collect::<Vec<_>>() {
        access.require(Permission::ConfigWrite)?;
        access.require_content()?;
        app.providers.check_endpoint_address(url)?;
        let summary = format!("Let a scorer send cases and answers to {}", url.origin().ascii_serialization());
        access.audit(app, tx, AuditAction::SettingsChanged, scorer.rubric_digest(), summary).await?;
    }
    Ok(())
}

/// Proposes the checks that a sample calls for, beside `judge` if one is given. It saves nothing.
pub async fn propose(
    app: &App,
    access: &Access,
    id: ComparisonId,
    version: i64,
    judge: Option<Judge>,
) -> Result<Scorer> {
    let mut tx = app.db.read().await?;
    runs::lookup::comparison(&mut tx, access, id).await?;
    let grant = access.require_content()?;
    let sample = runs::lookup::sample(&mut tx, id, version).await?;
    let mut shape = SampleShape::default();
    for cases in sample.0.chunks(CASES_PER_READ) {
        let digests: Vec<_> = cases.iter().flat_map(|case| CaseMaterial::digests(case, true)).collect();
        let contents = store::cases::contents::read(&mut tx, grant, &digests).await?;
        for case in cases {
            let material = CaseMaterial::load(case, true, |digest| contents.bytes(digest).map_err(Error::from))?;
            shape.add(&material.question());
        }
    }
    Ok(shape.proposal(judge))
}

/// The built-in exact match, then the saved ones, newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<OfferedScorer>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let saved = store::grading::scorers::current(&mut tx, access.env()).await?;
    let saved = saved.into_iter().map(|row| (Some(row.id), row.name, row.scorer));
    let page = paging.slice([(None, "Exact label".to_owned(), Scorer::LabelExact)].into_iter().chain(saved));
    let mut items = Vec::new();
    for (id, name, scorer) in page.items {
        items.push(describe(&mut tx, access, id, name, scorer).await?);
    }
    Ok(Page { items, next_cursor: page.next_cursor })
}

pub async fn get(app: &App, access: &Access, id: ScorerId) -> Result<OfferedScorer> {
    let mut tx = app.db.read().await?;
    let row = lookup::scorer(&mut tx, access, id).await?;
    describe(&mut tx, access, Some(id), row.name, row.scorer).await
}

/// Takes it off offer. Runs that used it keep their own copy.
pub async fn retire(app: &App, access: &Access, id: ScorerId) -> Result<()> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    lookup::scorer(&mut tx, access, id).await?;
    store::grading::scorers::retire(&mut tx, id).await?;
    Ok(tx.commit().await?)
}

/// Grades a typed answer, so that settings can be checked before any money is spent.
pub fn try_match(access: &Access, attempt: MatchAttempt) -> Result<MatchResult> {
    access.require(Permission::ComparisonsRun)?;
    let check = LabelCheck::new(attempt.settings.clone(), LabelRules::Version2, false)?;
    let answer = if attempt.settings.tool {
        Answer { text: String::new(), tool_calls: vec![ToolCall { name: attempt.answer, arguments: "{}".to_owned() }] }
    } else {
        Answer { text: attempt.answer, tool_calls: Vec::new() }
    };
    let passed = check.check(&answer, &attempt.label).state == CheckState::Passed;
    Ok(MatchResult { taken: check.take(&answer).ok().flatten(), passed })
}

async fn describe(
    tx: &mut Tx,
    access: &Access,
    id: Option<ScorerId>,
    name: String,
    scorer: Scorer,
) -> Result<OfferedScorer> {
    let judge_controls = controls::state(tx, access, &scorer).await?;
    Ok(OfferedScorer {
        id,
        name,
        kind: scorer.kind(),
        description: scorer.description(),
        scorer: scorer.pinned(),
        judge_controls,
    })
}
