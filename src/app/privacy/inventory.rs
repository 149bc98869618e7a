//! Goes through everything in a gateway that holds or names content. A new place for content is added here.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::Sample,
    digest::Digest,
    id::{AllocationId, CaseId, ComparisonId, EnvironmentId, GatewayId, RunId},
    money::ledger::Spending,
    privacy::{
        content_use::{ContentPart, Document, Holder, Origin, Place, Stored},
        erasure::{Erasure, Selection, Survey},
        search::Sought,
    },
    runs::cell::Cell,
    team::{access::ContentGrant, membership::Level},
    timestamp::Timestamp,
};

use crate::{
    app::{Paging, Result, Scope, results::asking_again, runs::lookup},
    store::{
        self, Tx,
        privacy::uses::{self, CaseUses, Naming, RunKeys},
    },
};

const UNSEEN: ContentGrant = ContentGrant::UNSEEN;

pub(super) struct Inventory {
    scope: Scope,
    survey: Survey,
    seen: Seen,
    /// Only retention has this.
    kept_since: Option<Timestamp>,
}

/// Says what has been read, so that a second walk reads only what is new.
#[derive(Default)]
struct Seen {
    top_case_position: i64,
    documents: HashSet<Document>,
    closed_purchases: HashSet<AllocationId>,
    /// Only its reviews change once a run has ended, so each goes with their count.
    ended_runs: HashSet<(RunId, i64)>,
}

impl Inventory {
    pub async fn take(tx: &mut Tx, scope: Scope, reach: &[EnvironmentId], selection: &Selection) -> Result<Self> {
        let mut holding_text = HashSet::new();
        if let Selection::Text(sought) = selection {
            holding_text = contents_holding(tx, scope.gateway, sought).await?;
        }
        let survey = Survey::new(selection.clone(), reach.to_vec(), holding_text);
        let kept_since = if let Selection::EndedBefore(time) = selection { Some(*time) } else { None };
        let survey = survey.with_expired_cases(expired_cases(tx, scope.environment, kept_since).await?);
        let mut inventory = Self { scope, survey, seen: Seen::default(), kept_since };
        inventory.add_unseen(tx).await?;
        Ok(inventory)
    }

    /// Adds the uses that have come since the inventory was taken. It searches no new content.
    pub async fn catch_up(&mut self, tx: &mut Tx) -> Result<()> {
        let edited = uses::edited_cases(tx, UNSEEN, self.scope.gateway).await?;
        self.add_cases(&edited);
        let still_expired = expired_cases(tx, self.scope.environment, self.kept_since).await?;
        self.survey.narrow_expired_cases(&still_expired);
        self.add_unseen(tx).await
    }

    pub fn erasure(&self) -> Erasure {
        self.survey.erasure()
    }

    fn add_cases(&mut self, versions: &[CaseUses]) {
        for version in versions {
            let CaseUses { case_id, is_erased, .. } = *version;
            let holder = Holder { is_erased, ..Holder::new(Place::Case { case_id }, None) };
            let holder = holder.made_from(Origin::Case(case_id));
            self.survey.add_stored(holder, ContentPart::Request, version.source_digest);
            self.survey.add_stored(holder, ContentPart::ExpectedAnswer, version.expected_digest);
            self.survey.add_stored(holder, ContentPart::ReferenceNotes, version.notes_digest);
            self.survey.add_stored(holder, ContentPart::ServedAnswer, version.served_digest);
            if let Some(label) = &version.expected_label {
                self.survey.add(holder, ContentPart::Label, Stored::Inline(label, None));
            }
        }
    }

    async fn add_unseen(&mut self, tx: &mut Tx) -> Result<()> {
        let top = uses::top_case_position(tx, self.scope.gateway).await?;
        while self.seen.top_case_position < top {
            let (versions, last) =
                uses::cases_above(tx, UNSEEN, self.scope.gateway, self.seen.top_case_position).await?;
            self.seen.top_case_position = last.min(top);
            self.add_cases(&versions);
        }
        for environment in store::team::scopes::environments_sharing(tx, &self.scope, Level::Gateway).await? {
            let expired_before = store::privacy::retention::erased_before(tx, environment).await?;
            Walk { tx, survey: &mut self.survey, seen: &mut self.seen, environment, expired_before }.add_all().await?;
        }
        Ok(())
    }
}

async fn contents_holding(tx: &mut Tx, gateway: GatewayId, sought: &Sought) -> Result<HashSet<Digest>> {
    let (mut found, mut after) = (HashSet::new(), None);
    loop {
        let contents = uses::contents_after(tx, UNSEEN, gateway, after).await?;
        let Some(last) = contents.last() else { return Ok(found) };
        after = Some(last.digest);
        found.extend(contents.iter().filter(|content| sought.is_in(&content.bytes)).map(|content| content.digest));
    }
}

/// Returns the cases that live quality stored too long ago, each with the comparison that it stored them for.
async fn expired_cases(
    tx: &mut Tx,
    environment: EnvironmentId,
    kept_since: Option<Timestamp>,
) -> Result<HashMap<CaseId, ComparisonId>> {
    let mut expired = HashMap::new();
    let Some(kept_since) = kept_since else { return Ok(expired) };
    let rollouts = store::releases::rollouts::list(tx, environment, None, Paging::ALL).await?.items;
    for rollout in rollouts {
        let Some(comparison) = rollout.quality.comparison_id else { continue };
        let cases = store::releases::rollouts::samples::untouched_before(tx, rollout.id, kept_since).await?;
        expired.extend(cases.into_iter().map(|case| (case, comparison)));
    }
    Ok(expired)
}

/// Adds what one environment holds.
struct Walk<'a> {
    tx: &'a mut Tx,
    survey: &'a mut Survey,
    seen: &'a mut Seen,
    environment: EnvironmentId,
    expired_before: Timestamp,
}

impl Walk<'_> {
    fn holder(&self, place: Place) -> Holder {
        Holder::new(place, Some(self.environment))
    }

    fn expiring(&self, place: Place, ended_at: Option<Timestamp>) -> Holder {
        let is_erased = ended_at.is_some_and(|ended_at| ended_at < self.expired_before);
        Holder { ended_at, is_erased, ..self.holder(place) }
    }

    async fn add_all(&mut self) -> Result<()> {
        self.add_datasets().await?;
        let mut runs = uses::runs(self.tx, self.environment).await?;
        self.add_notes(&runs).await?;
        let askings = self.add_purchases().await?;
        runs.retain(|run| {
            let is_new = run.finished_at.is_none() || self.seen.ended_runs.insert((run.id, run.review_count));
            is_new || askings.contains_key(&run.id)
        });
        let mut runs = runs.into_iter().into_group_map_by(|run| (run.comparison_id, run.sample_version));
        for (comparison_id, version) in uses::sample_versions(self.tx, self.environment).await? {
            let runs = runs.remove(&(comparison_id, version)).unwrap_or_default();
            if self.seen.documents.insert(Document::Sample(comparison_id, version)) || !runs.is_empty() {
                let sample = lookup::sample(self.tx, comparison_id, version).await?;
                self.add_sample(comparison_id, version, &sample);
                for run in &runs {
                    let askings = askings.get(&run.id).cloned().unwrap_or_default();
                    self.add_run(run, &sample, &askings).await?;
                }
            }
        }
        Ok(())
    }

    fn add_sample(&mut self, comparison_id: ComparisonId, version: i64, sample: &Sample) {
        let document = Some(Document::Sample(comparison_id, version));
        for case in &sample.0 {
            let holder = Holder { is_erased: case.erased, ..self.holder(Place::Sample { comparison_id }) };
            let holder = holder.made_from(Origin::Case(case.case_id));
            let label = Stored::Inline(case.key.label().unwrap_or_default(), document);
            self.survey.add(holder, ContentPart::Label, label);
            self.survey.add_stored(holder, ContentPart::ReferenceNotes, case.key.notes);
        }
    }

    async fn add_datasets(&mut self) -> Result<()> {
        for (dataset_id, version) in uses::dataset_versions(self.tx, self.environment).await? {
            if !self.seen.documents.insert(Document::Dataset(dataset_id, version)) {
                continue;
            }
            let examples = store::cases::datasets::examples(self.tx, UNSEEN, dataset_id, version).await?;
            let document = Some(Document::Dataset(dataset_id, version));
            for example in examples.all() {
                let holder = Holder { is_erased: example.erased, ..self.holder(Place::Dataset { dataset_id }) };
                let holder = holder.made_from(example.made_from());
                let label = Stored::Inline(example.expected_label.as_deref().unwrap_or_default(), document);
                self.survey.add(holder, ContentPart::Label, label);
                self.survey.add_stored(holder, ContentPart::Request, example.source_digest);
                self.survey.add_stored(holder, ContentPart::ExpectedAnswer, example.expected_digest);
                self.survey.add_stored(holder, ContentPart::ReferenceNotes, example.notes_digest);
            }
        }
        Ok(())
    }

    /// `askings` lists what was bought to ask one of the run's cases again.
    async fn add_run(&mut self, run: &RunKeys, sample: &Sample, askings: &[(AllocationId, i64)]) -> Result<()> {
        let mut whole = self.expiring(place_in(run, None), run.finished_at);
        whole.is_erased |= run.content_erased_at.is_some();
        let at = |ordinal: i64| match sample.case(ordinal) {
            Some(case) => Holder { place: place_in(run, Some(ordinal)), ..whole }.made_from(Origin::Case(case.case_id)),
            None => whole.made_from(Origin::Sample(run.comparison_id, run.sample_version)),
        };
        for cell in store::runs::cells::all(self.tx, run.allocation_id).await? {
            let feeds = Some(Origin::Sample(run.comparison_id, run.sample_version));
            let holder = Holder { carried_from: cell.carried_from, feeds, ..at(cell.slot.ordinal) };
            self.add_cell(holder, run.allocation_id, &cell);
        }
        for review in store::results::reviews::all(self.tx, run.id).await? {
            self.survey.add_stored(at(review.slot.ordinal), ContentPart::ReviewNote, review.note_digest);
        }
        for &(allocation, ordinal) in askings {
            for cell in store::runs::cells::all(self.tx, allocation).await? {
                self.add_cell(at(ordinal), allocation, &cell);
            }
        }
        Ok(())
    }

    /// Returns those that asked a case again, by their run, since they belong to that.
    async fn add_purchases(&mut self) -> Result<HashMap<RunId, Vec<(AllocationId, i64)>>> {
        let mut askings = HashMap::<RunId, Vec<_>>::new();
        for purchase in uses::purchases(self.tx, self.environment).await? {
            if purchase.closed_at.is_some() && !self.seen.closed_purchases.insert(purchase.id) {
                continue;
            }
            if let Some((run, ordinal)) = asking_again::asked_about(&purchase.subject) {
                askings.entry(run).or_default().push((purchase.id, ordinal));
                continue;
            }
            let place = Place::LedgerEntry { allocation_id: purchase.id };
            let holder = match purchase.spending {
                Spending::Trial => self.expiring(place, purchase.closed_at).made_from(Origin::SomeCase),
                Spending::JudgeControls => self.holder(place).made_from(Origin::SomeJudgeFile),
                _ => self.holder(place),
            };
            for cell in store::runs::cells::all(self.tx, purchase.id).await? {
                self.add_cell(holder, purchase.id, &cell);
            }
        }
        Ok(askings)
    }

    fn add_cell(&mut self, holder: Holder, allocation: AllocationId, cell: &Cell) {
        let said = if cell.output().is_some() { ContentPart::Answer } else { ContentPart::ProviderMessage };
        self.survey.add_stored(holder, said, cell.said());
        self.survey.add_stored(holder, ContentPart::JudgeReason, cell.judge_note());
        for check in &cell.checks {
            self.survey.add_stored(holder, ContentPart::CheckReason, check.note);
            for field in &check.fields {
                let stored = Stored::Inline(field, Some(Document::Cell(allocation, cell.slot)));
                self.survey.add(holder, ContentPart::CheckReason, stored);
            }
        }
    }

    /// Adds what people wrote or uploaded, none of which expires.
    async fn add_notes(&mut self, runs: &[RunKeys]) -> Result<()> {
        let environment = self.environment;
        let mut notes = Vec::new();
        for (content_id, digest) in uses::named(self.tx, environment, Naming::ContentObjects).await? {
            notes.push((Place::ContentObject { content_id }, ContentPart::File, digest));
        }
        for (release_id, digest) in uses::named(self.tx, environment, Naming::ReleaseReasons).await? {
            notes.push((Place::Release { release_id }, ContentPart::WrittenReason, digest));
        }
        for (scorer_id, digest) in uses::named(self.tx, environment, Naming::JudgeControls).await? {
            notes.push((Place::Scorer { scorer_id }, ContentPart::JudgeControls, digest));
        }
        for (_, digest) in uses::named::<Digest>(self.tx, environment, Naming::KnownVerdicts).await? {
            notes.push((Place::KnownVerdicts, ContentPart::File, digest));
        }
        for (allocation_id, digest) in uses::named(self.tx, environment, Naming::SettlementNotes).await? {
            notes.push((Place::LedgerEntry { allocation_id }, ContentPart::WrittenReason, digest));
        }
        let places: HashMap<_, _> = runs.iter().map(|run| (run.id, place_in(run, None))).collect();
        for (run, digest) in uses::named::<RunId>(self.tx, environment, Naming::Rationales).await? {
            notes.extend(places.get(&run).map(|place| (*place, ContentPart::WrittenReason, digest)));
        }
        for (place, part, digest) in notes {
            let feeds = matches!(place, Place::Scorer { .. } | Place::KnownVerdicts).then_some(Origin::SomeJudgeFile);
            self.survey.add_stored(Holder { feeds, ..self.holder(place) }, part, digest);
        }
        Ok(())
    }
}

fn place_in(run: &RunKeys, ordinal: Option<i64>) -> Place {
    Place::Run { comparison_id: run.comparison_id, run_id: run.id, ordinal }
}
