//! Takes the file through the steps that a person takes in the portal, up to a plan.

use std::collections::HashMap;

use itertools::Itertools;
use switchproof_domain::{
    cases::import::Import,
    grading::judge::{JudgeChoice, JudgeMode},
    id::{CaseId, ComparisonId, ConnectionId, ReleaseId, ScorerId},
    providers::connection::Purpose,
    refusal::Refusal,
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    runs::plan::{PlanRequest, Subject},
};

use super::{
    file::File,
    inputs::{self, Model},
};
use crate::app::{
    Access, App, Error, Paging, Result,
    cases::{IfSaved, imports},
    grading::{
        proposals,
        scorers::{self, NewScorer, OfferedScorer},
    },
    preparation,
    providers::{
        bounds::{self, NewBound},
        connections::{self, ConnectionChange, NewConnection},
    },
    releases::deployments::{self, DraftToApply},
    runs::{
        comparisons::NewComparison,
        samples::{self, ChosenCase},
        served_answers,
    },
    team::command_line,
};

pub struct Staged {
    pub access: Access,
    pub comparison: ComparisonId,
    /// In a shortlist, this has the first of the candidates.
    pub plan: PlanRequest,
    pub candidates: Vec<Subject>,
    /// This is the scorer that the file writes out, which has its judge.
    pub saved_scorer: Option<ScorerId>,
    lines: HashMap<CaseId, usize>,
}

impl Staged {
    /// Returns where a case starts in the cases file.
    pub fn line(&self, case: CaseId) -> usize {
        self.lines.get(&case).copied().unwrap_or_default()
    }
}

pub async fn stage(app: &App, file: &File, models: &[Model<'_>], cases: Import) -> Result<Staged> {
    let tables = &file.tables;
    let access = command_line::enter(app, cases.cases.len(), tables.ceiling_usd.nano()).await?;
    let stage = Stage { app, access: &access, file };
    let blame = |table: &str| {
        let table = table.to_owned();
        move |error| match error {
            Error::Refused(refusal) => file.blame(&table, refusal).into(),
            fault => fault,
        }
    };

    let mut connections = Vec::new();
    for (index, model) in models.iter().enumerate() {
        connections.push(stage.connect(model, &models[..index]).await.map_err(blame(&model.place))?);
    }
    inputs::print_unconfirmed_prices(models);
    let baseline = stage.draft(&models[0], connections[0]).await.map_err(blame("baseline"))?;
    let baseline = Subject::AppliedRelease { release_id: stage.apply(baseline).await? };
    let with_role = |role| models.iter().zip(connections.iter().copied()).filter(move |(model, _)| model.role == role);
    let mut candidates = Vec::new();
    for (model, connection) in with_role("candidate") {
        let revision = stage.draft(model, connection).await.map_err(blame(&model.place))?;
        candidates.push(Subject::SavedDraftRevision { revision });
    }
    let judge = with_role("judge").next();
    let grading_table = match (judge, &tables.scorer) {
        (Some(_), _) => "judge",
        (None, Some(_)) => "scorer",
        (None, None) => "checks",
    };
    let written = stage.written_scorer(judge, file.judge_mode(&cases)).await.map_err(blame(grading_table))?;
    let comparison = stage.comparison().await.map_err(blame(""))?;
    let (sample_set_version, lines) = stage.sample(comparison, cases).await.map_err(blame("cases"))?;
    let saved_scorer = written.as_ref().and_then(|written| written.id);
    let scorer = match written {
        Some(written) if tables.scorer.is_some() || !tables.checks.is_empty() => written,
        judge => {
            let judge = judge.and_then(|judge| judge.id);
            proposals::for_sample(app, &access, comparison, sample_set_version, judge).await?
        }
    };
    let plan = PlanRequest {
        sample_set_version,
        baseline,
        candidate: candidates[0],
        scorer: scorer.scorer,
        rule: Some(file.rule(lines.len() as i64)),
        stop_early: file.stops_early(lines.len() as i64),
        ceiling_micro_usd: tables.ceiling_usd,
        concurrency: tables.concurrency,
        timeout_seconds: tables.timeout_seconds,
        second_tries: tables.second_tries,
        reuse_run_id: None,
        recorded_baseline: stage
            .takes_served_answers(comparison, sample_set_version)
            .await
            .map_err(blame("baseline"))?,
    };
    Ok(Staged { access, comparison, plan, candidates, saved_scorer, lines })
}

/// Each step takes up what an earlier command left, so that the same file gives the same plan.
struct Stage<'a> {
    app: &'a App,
    access: &'a Access,
    file: &'a File,
}

impl Stage<'_> {
    async fn connect(&self, model: &Model<'_>, earlier: &[Model<'_>]) -> Result<ConnectionId> {
        let Self { app, access, .. } = *self;
        let mut name = format!("{} at {}", model.binding.dialect.preset().label, model.host()?);
        if earlier.iter().any(|other| other.host() == model.host() && !can_share_a_connection(model, other)) {
            let sender = if model.place == model.role { model.role } else { model.table.name() };
            name += &format!(", for the {sender}");
        }
        let (dialect, base_url) = (model.binding.dialect, model.binding.base_url.clone());
        let (secret, secret_headers) = (Some(model.secret.clone()), model.headers.clone());
        let all = connections::list_with_archived(app, access, Paging::ALL).await?.items;
        let connection = match all.into_iter().find(|connection| connection.name == name) {
            Some(known) => {
                let change = ConnectionChange {
                    dialect: Some(dialect),
                    base_url: Some(base_url),
                    secret,
                    secret_headers: Some(secret_headers),
                    ..Default::default()
                };
                connections::update(app, access, known.connection_id, change).await?
            }
            None => {
                let grants = vec![Purpose::Comparison, Purpose::Judge];
                connections::create(
                    app,
                    access,
                    NewConnection { name, dialect, base_url, secret, secret_headers, grants },
                )
                .await?
            }
        };
        let bound = NewBound {
            model: model.table.model.clone(),
            family: model.table.family.clone(),
            price: model.table.price.clone(),
            max_output_tokens: model.table.max_output_tokens.map(i64::from),
            context_tokens: model.table.context_tokens.map(i64::from),
        };
        Ok(bounds::confirm(app, access, connection.connection_id, bound).await?.connection_id)
    }

    /// Saves the model as a draft, and returns the draft's revision.
    async fn draft(&self, model: &Model<'_>, connection_id: ConnectionId) -> Result<i64> {
        let route = Route {
            connection_id,
            model: model.table.model.clone(),
            system: model.table.system.clone(),
            system_mode: model.table.system_mode,
            system_from: None,
            parameters: model.table.parameters(),
            max_output_tokens: model.table.max_output_tokens.map(i64::from),
            fallback: None,
        };
        let configuration = Configuration { routes: [(ANY_ROUTE.to_owned(), route)].into() };
        preparation::draft_of(self.app, self.access, model.table.name(), configuration).await
    }

    async fn apply(&self, draft_revision: i64) -> Result<ReleaseId> {
        let draft = DraftToApply { draft_revision, expected_revision: None, reason: None };
        deployments::apply_draft(self.app, self.access, draft).await
    }

    /// Saves the grading that the file writes out, if it has any.
    async fn written_scorer(
        &self,
        judge: Option<(&Model<'_>, ConnectionId)>,
        mode: JudgeMode,
    ) -> Result<Option<OfferedScorer>> {
        let judge = judge.map(|(model, connection_id)| JudgeChoice {
            connection_id,
            model: model.table.model.clone(),
            rubric: model.table.system.clone(),
            max_output_tokens: model.table.max_output_tokens,
            max_answer_bytes: model.table.max_answer_bytes,
            mode,
            parameters: model.table.parameters(),
        });
        let settings = self.file.tables.scorer.clone();
        let checks = self.file.tables.checks.clone();
        if judge.is_none() && settings.is_none() && checks.is_empty() {
            return Ok(None);
        }
        let new = NewScorer { name: self.file.name(), settings, judge, checks, controls: None };
        scorers::prepare(self.app, self.access, new).await.map(Some)
    }

    async fn comparison(&self) -> Result<ComparisonId> {
        let new = NewComparison { name: self.file.name(), kind: self.file.kind() };
        Ok(preparation::comparison_named(self.app, self.access, new).await?.comparison_id)
    }

    /// Proposes the served answers where any stands. A file that asks for them buys no answer of the baseline.
    async fn takes_served_answers(&self, comparison: ComparisonId, version: i64) -> Result<bool> {
        let asked = self.file.tables.baseline.recorded;
        if asked == Some(false) {
            return Ok(false);
        }
        let refuse = |detail: String| Err(Refusal::invalid(detail).at("recorded").into());
        let Some(served) = served_answers::tally(self.app, self.access, comparison, version, u32::MAX).await? else {
            let detail = "The cases keep no served answer. Name their column or path under [cases]: answer = \"…\".";
            return if asked.is_some() { refuse(detail.to_owned()) } else { Ok(false) };
        };
        match served.reasons() {
            Some(reasons) if asked.is_some() => refuse(format!(
                "Not every served answer stands for the baseline's: {reasons}. Remove `recorded` to buy just those."
            )),
            Some(reasons) if served.standing == 0 => {
                inputs::print_notices(self.file, &[format!("The baseline's answers are bought: {reasons}.")]);
                Ok(false)
            }
            _ => Ok(true),
        }
    }

    /// Publishes the sample, and returns its version and each case's line.
    async fn sample(&self, comparison: ComparisonId, cases: Import) -> Result<(i64, HashMap<CaseId, usize>)> {
        let lines = cases.lines.clone();
        let imported = imports::save(self.app, self.access, cases, IfSaved::ReplaceTags).await?;
        inputs::print_notices(self.file, &imported.notices);
        let picked = imported.added.distinct().into_iter();
        let chosen = picked.map(|case| ChosenCase::new(case.case_id, case.version, case.critical)).collect_vec();
        let published = samples::publish(self.app, self.access, comparison, &chosen).await?;
        let firsts = imported.added.cases.iter().zip(lines).filter(|(case, _)| case.repeat_of.is_none());
        Ok((published.version, firsts.map(|(case, line)| (case.case_id, line)).collect()))
    }
}

/// A connection holds one key and set of headers, and one bound for each model.
fn can_share_a_connection(one: &Model<'_>, other: &Model<'_>) -> bool {
    let [bound, other_bound] = [one.table, other.table]
        .map(|table| (&table.price, &table.family, table.max_output_tokens, table.context_tokens));
    (&one.binding, &one.secret, &one.headers) == (&other.binding, &other.secret, &other.headers)
        && (one.table.model != other.table.model || bound == other_bound)
}
