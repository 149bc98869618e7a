//! The scorer that a sample calls for. A proposal is never saved: it goes into a plan as it is.

use std::sync::Arc;

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{AnswerKey, ComparisonKind},
    digest::Digest,
    grading::{proposal::SampleShape, question::CaseMaterial, scorer::Scorer},
    id::{ComparisonId, DatasetId, ScorerId},
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    team::access::ContentGrant,
    text::listed,
};

use super::{
    lookup,
    scorers::{self, OfferedScorer},
};
use crate::{
    app::{Access, App, Paging, Result, cases::datasets, runs},
    store::{self, Tx, cases::batches::next_batch_len},
};

/// Names one version of some cases. A version never changes, so what it calls for is worked out once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CaseSet {
    Sample(ComparisonId, i64),
    Dataset(DatasetId, i64),
}

/// Proposes the checks for a sample. A judged comparison names the saved scorer whose judge stands beside them.
pub async fn for_sample(
    app: &App,
    access: &Access,
    id: ComparisonId,
    version: i64,
    judge: Option<ScorerId>,
) -> Result<OfferedScorer> {
    let mut tx = app.db.read().await?;
    let kind = runs::lookup::comparison(&mut tx, access, id).await?.kind;
    let grant = access.require_content()?;
    let judge = match judge {
        Some(judge) => lookup::scorer(&mut tx, access, judge).await?.scorer.judge().cloned(),
        None => None,
    };
    let mismatch = match kind {
        ComparisonKind::Labeled => "This comparison is labeled, so it takes no judge.",
        ComparisonKind::Judged => "This comparison is judged, so name a saved scorer that has a judge.",
    };
    require!(
        judge.is_some() == (kind == ComparisonKind::Judged),
        Refusal::new(Code::ComparisonKindMismatch, mismatch).at("judge")
    );
    let proposal = shape(app, &mut tx, access, grant, CaseSet::Sample(id, version)).await?.proposal(judge);
    scorers::describe(&mut tx, access, None, name(&proposal, None), proposal).await
}

/// Lists the scorers on offer for these cases. Before the exact match and each judge comes what is proposed in its
/// place. A proposal tells of the cases' content, so there is none without the grant.
pub async fn offers(app: &App, access: &Access, cases: CaseSet) -> Result<Vec<OfferedScorer>> {
    let saved = scorers::list(app, access, Paging::ALL).await?.items;
    let Some(grant) = access.content_grant() else { return Ok(saved) };
    let mut tx = app.db.read().await?;
    let shape = shape(app, &mut tx, access, grant, cases).await?;
    let mut offers = Vec::new();
    for offer in &saved {
        let scorer = offer.scorer.scorer();
        // A dataset's form keeps every judge, since its cases can be mended there and then.
        if matches!(cases, CaseSet::Sample(..)) && scorer.judge().is_some_and(|judge| !shape.suits(judge)) {
            continue;
        }
        if matches!(scorer, Scorer::LabelExact | Scorer::Judge(_)) {
            let proposal = shape.proposal(scorer.judge().cloned());
            offers.push(match saved.iter().find(|saved| saved.scorer == proposal.pinned()) {
                Some(same) => same.clone(),
                None => scorers::describe(&mut tx, access, None, name(&proposal, Some(&offer.name)), proposal).await?,
            });
        }
        offers.push(offer.clone());
    }
    Ok(offers.into_iter().unique_by(|offer| offer.scorer.rubric_digest).collect())
}

fn name(proposal: &Scorer, judge_name: Option<&str>) -> String {
    let checks = proposal.checks().into_iter().map(|check| check.kind().title().to_owned());
    let judge = proposal.judge().map(|judge| judge_name.unwrap_or(&judge.model).to_owned());
    format!("Proposed: {}", listed(&checks.chain(judge).collect_vec()))
}

async fn shape(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    grant: ContentGrant,
    cases: CaseSet,
) -> Result<Arc<SampleShape>> {
    let reading = async {
        let mut shape = SampleShape::default();
        let all = requests_and_keys(app, tx, access, cases).await?;
        let mut unread = all.as_slice();
        while !unread.is_empty() {
            let cases;
            (cases, unread) = unread.split_at(next_batch_len(tx, unread.iter().map(digests)).await?);
            let contents =
                store::cases::contents::read(tx, grant, &cases.iter().flat_map(digests).collect_vec()).await?;
            for (request, key) in
                cases.iter().filter(|case| !digests(case).into_iter().any(|digest| contents.is_erased(digest)))
            {
                let material = CaseMaterial {
                    request: Some(ChatRequest::from_bytes(contents.bytes(*request)?)?),
                    label: key.label.clone(),
                    expected: contents.shown(key.expected),
                };
                shape.add(&material.question());
                if key.notes.or(key.expected).is_none() {
                    shape.add_case_without_notes();
                }
            }
        }
        Ok(Arc::new(shape))
    };
    app.sample_shapes.get_or_insert_async(&(access.env(), cases), reading).await
}

fn digests((request, key): &(Digest, AnswerKey)) -> Vec<Digest> {
    [Some(*request), key.expected].into_iter().flatten().collect()
}

async fn requests_and_keys(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    cases: CaseSet,
) -> Result<Vec<(Digest, AnswerKey)>> {
    match cases {
        CaseSet::Sample(id, version) => {
            runs::lookup::comparison(tx, access, id).await?;
            let sample = runs::lookup::sample(tx, id, version).await?;
            Ok(sample.0.into_iter().map(|case| (case.source_digest, case.key)).collect())
        }
        CaseSet::Dataset(id, version) => {
            let (_, examples) = datasets::load(app, tx, access, id, Some(version)).await?;
            let keyed = examples.all().iter().map(|example| {
                let label = example.expected_label.clone();
                (
                    example.source_digest,
                    AnswerKey { label, notes: example.notes_digest, expected: example.expected_digest },
                )
            });
            Ok(keyed.collect())
        }
    }
}
