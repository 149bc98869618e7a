//! The scorers on offer in an environment, each complete and ready for a plan.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    grading::{
        check::{Check, CheckState},
        controls::{Controls, ControlsState},
        judge::{Judge, JudgeChoice},
        label::{LabelCheck, LabelRules},
        match_settings::MatchSettings,
        scorer::{PinnedScorer, Scorer},
    },
    id::ScorerId,
    providers::{
        catalog::Catalog,
        chat::{Answer, ToolCall},
    },
    refusal::{Code, Refusal},
    require,
    team::{audit::AuditAction, permission::Permission},
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{controls, lookup};
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{
        Tx,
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
    /// Left out, a judge's controls are a built-in question about returns.
    pub controls: Option<Controls>,
}

/// A scorer that goes into a plan as it is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OfferedScorer {
    /// This is null for the built-in `label_exact_v1`, and for a proposal.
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MatchResult {
    /// This is null when there was nothing to take, which is a fail.
    pub taken: Option<String>,
    pub passed: bool,
}

/// Saves a scorer for plans, and calls nobody. Settings that are on offer already answer with that scorer, unchanged.
pub async fn prepare(app: &App, access: &Access, new: NewScorer) -> Result<OfferedScorer> {
    let mut tx = app.db.write().await?;
    let row = save(app, &mut tx, access, new, None).await?;
    let offered = describe(&mut tx, access, Some(row.id), row.name, row.scorer).await?;
    tx.commit().await?;
    Ok(offered)
}

/// Renames a scorer, or saves other settings in its place. Those make a new scorer, which takes over its controls.
pub async fn revise(
    app: &App,
    access: &Access,
    id: ScorerId,
    new: NewScorer,
    keep_earlier: bool,
) -> Result<OfferedScorer> {
    let name = text::name("name", &new.name)?;
    let mut tx = app.db.write().await?;
    // Someone may have retired or replaced it meanwhile, which is no reason to lose this edit.
    let earlier = store::grading::scorers::find(&mut tx, access.env(), id).await?;
    let controls = earlier.as_ref().and_then(|earlier| earlier.controls_digest);
    let mut row = save(app, &mut tx, access, new, controls).await?;
    if row.id == id {
        store::grading::scorers::rename(&mut tx, id, &name).await?;
        row.name = name;
    } else if earlier.is_some() && row.name == name && !keep_earlier {
        store::grading::scorers::retire(&mut tx, id).await?;
    }
    let offered = describe(&mut tx, access, Some(row.id), row.name, row.scorer).await?;
    tx.commit().await?;
    Ok(offered)
}

async fn save(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    new: NewScorer,
    earlier_controls: Option<Digest>,
) -> Result<ScorerRow> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::TestsRun)?;
    let name = text::name("name", &new.name)?;
    let gives_controls = new.controls.is_some();
    let (scorer, controls_digest) = match (new.settings, new.judge, new.controls) {
        (Some(settings), None, None) if new.checks.is_empty() => (Scorer::label_match(settings)?, None),
        (None, None, None) => (Scorer::from_checks(new.checks, None)?, None),
        (None, Some(choice), controls) => {
            let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
            let scorer = Scorer::from_checks(new.checks, Some(pin_judge(choice, &catalog, app.now())?))?;
            let controls_digest = match (controls, earlier_controls) {
                (None, Some(digest)) => digest,
                (controls, _) => controls::keep(tx, access, &controls.unwrap_or_default()).await?,
            };
            (scorer, Some(controls_digest))
        }
        _ => {
            let either = "Give either label settings, or checks, a judge and perhaps its controls.";
            return Err(Refusal::invalid(either).into());
        }
    };
    allow_endpoints(app, tx, access, &scorer).await?;
    let row = ScorerRow { id: new_id(), name, scorer, controls_digest, prepared_at: app.now() };
    let row = store::grading::scorers::save(tx, access.env(), &row).await?;
    let taken = format!("“{}” already has these settings, with other controls. Change its controls instead.", row.name);
    require!(!gives_controls || row.controls_digest == controls_digest, Refusal::new(Code::AlreadyExists, taken));
    Ok(row)
}

pub(super) fn pin_judge(choice: JudgeChoice, catalog: &Catalog, now: Timestamp) -> Result<Judge, Refusal> {
    let bound = catalog.get(choice.connection_id)?.current_bound(choice.model.trim(), now)?;
    Judge::pin(choice, bound.max_output_tokens)
}

/// An endpoint is sent cases and answers, so naming one takes what granting a connection to it would.
pub(super) async fn allow_endpoints(app: &App, tx: &mut Tx, access: &Access, scorer: &Scorer) -> Result<()> {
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

/// Lists the built-in exact match, then the saved ones, newest first.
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

pub(super) async fn describe(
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
