//! Finding a text in everything that is stored, and erasing it, a case or a run's content.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, EnvironmentId, RunId},
    privacy::{erasure::Selection, search::Sought},
    refusal::{Code, Refusal},
    require,
    team::{audit::AuditAction, membership::Level, permission::Permission},
    text::{self, counted},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

pub use super::places::ContentMatch;
use super::{passing::PassingCopies, places, removal::Removal, traces};
use crate::{
    app::{Access, App, Result, access, releases::rollouts::observing, traffic::capturing},
    store::{self, Tx, privacy::erasing, team::scopes},
};

/// Give one of `text`, `case_id` and `run_id`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErasureRequest {
    /// Takes whatever holds this text, in any letter case. A case that holds it goes whole. It needs `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Takes every version of the case, and what each run answered to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case_id: Option<CaseId>,
    /// Takes the run's answers, reasons and notes. Its cases stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    /// The preview's `digest`. With it, nothing is erased if something else would go by now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previewed: Option<Digest>,
}

/// Says what an erasure takes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErasureReport {
    /// The first 100 places that hold the text. Only a preview lists them.
    pub matches: Vec<ContentMatch>,
    pub match_count: usize,
    /// Names this environment's comparisons and datasets that hold a case which goes. Only a preview lists them.
    pub used_in: Vec<String>,
    pub cases: usize,
    /// Counts requests, answers, notes and reasons. Equal ones count once.
    pub texts: usize,
    pub captures: usize,
    /// Counts the files that wait for their import and hold the text, or are packed and so may hold it.
    pub waiting_uploads: usize,
    /// These stay, because a case or a run that is not erased holds the very same bytes.
    pub shared_texts: usize,
    /// A search takes in the environments of this gateway in which the caller holds the same rights. This counts the
    /// organization's others, each of which must be searched from there.
    pub environments_not_searched: usize,
    pub digest: Digest,
    /// It is absent from a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
}

impl ErasureReport {
    pub fn is_empty(&self) -> bool {
        self.match_count + self.cases + self.texts + self.captures + self.waiting_uploads == 0
    }

    /// Returns words such as `2 test cases and 9 stored texts`.
    pub fn in_words(&self) -> String {
        let counts = [
            (self.cases, "test case"),
            (self.texts, "stored text"),
            (self.captures, "captured request"),
            (self.waiting_uploads, "waiting upload"),
        ];
        let named = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun));
        let named = named.collect_vec();
        if named.is_empty() { "no stored text".to_owned() } else { text::listed(&named) }
    }
}

/// Everything that a request selects.
struct Selected {
    removal: Removal,
    passing: PassingCopies,
    environments_not_searched: usize,
}

/// Writes nothing. With a text, this is the search of everything that is stored.
pub async fn preview(app: &App, access: &Access, request: &ErasureRequest) -> Result<ErasureReport> {
    if request.text.is_none() {
        access.require(Permission::MembersManage)?;
    }
    let mut tx = app.db.read().await?;
    let selected = Selected::read(&mut tx, access, request).await?;
    let mut matches = Vec::new();
    if let Selection::Text(sought) = &selected.removal.selection {
        let mut listing = selected.removal.erasure.clone();
        for found in &selected.passing.matches {
            listing.add_match(|| found.clone());
        }
        for found in &listing.matches {
            matches.push(places::describe(&mut tx, access, sought, found).await?);
        }
    }
    let used_in = places::used_in(&mut tx, access.env(), &selected.removal.erasure).await?;
    Ok(ErasureReport { matches, used_in, ..selected.report() })
}

/// Returns once the content is gone from the database, and from SQLite's files.
pub async fn erase(app: &App, access: &Access, request: &ErasureRequest) -> Result<ErasureReport> {
    access.require(Permission::MembersManage)?;
    // What this node has just served would otherwise be stored a moment after the erasure.
    capturing::flush(app).await;
    observing::flush(app).await?;
    let mut tx = app.db.read().await?;
    let mut selected = Selected::read(&mut tx, access, request).await?;
    selected.removal.prepare(app, &mut tx).await?;
    drop(tx);

    let (mut tx, now) = (access.lock_workspace(app, Permission::MembersManage).await?, app.now());
    selected.passing.delete(&mut tx).await?;
    selected.removal.write(app, &mut tx, now).await?;
    let report = selected.report();
    let detail = "What would go has changed since you looked, so nothing was erased. Look again.";
    let is_as_previewed = report.is_empty() || request.previewed.is_none_or(|digest| digest == report.digest);
    require!(is_as_previewed, Refusal::new(Code::VersionConflict, detail));
    erasing::ask_for_compacting(&mut tx).await?;
    let (subject, cause) = match selected.removal.selection {
        Selection::Case(case) => (case.to_string(), "a test case"),
        Selection::Run(run) => {
            erasing::mark_run(&mut tx, run, now).await?;
            (run.to_string(), "a run's content")
        }
        _ => (access.env().to_string(), "the matches of a text"),
    };
    let summary = format!("Erased {cause}: {}", report.in_words());
    access.audit_across(app, &mut tx, Level::Gateway, AuditAction::ContentErased, subject, summary).await?;
    tx.commit().await?;
    traces::clear(app).await?;
    Ok(ErasureReport { erased_at: Some(now), ..report })
}

async fn selection(tx: &mut Tx, access: &Access, request: &ErasureRequest) -> Result<Selection> {
    match (&request.text, request.case_id, request.run_id) {
        (Some(text), None, None) => {
            // A count of matches would confirm a guess.
            access.require_content()?;
            Ok(Selection::Text(Sought::new(text)?))
        }
        (None, Some(case), None) => {
            let found = store::cases::versions::find(tx, access.scope.gateway, case, None).await?;
            Ok(found.map(|_| Selection::Case(case)).ok_or_else(|| Refusal::not_found("test case"))?)
        }
        (None, None, Some(run)) => {
            let found = store::runs::find(tx, access.env(), run).await?;
            Ok(found.map(|_| Selection::Run(run)).ok_or(Code::ComparisonNotFound)?)
        }
        _ => Err(Refusal::invalid("Name one thing: a text, a test case or a run.").at("text").into()),
    }
}

/// Returns the gateway's environments in which the caller may read content, and erase it if they may do so here.
async fn reach(tx: &mut Tx, access: &Access) -> Result<Vec<EnvironmentId>> {
    let mut needs = vec![Permission::ContentRead];
    needs.extend(access.has(Permission::MembersManage).then_some(Permission::MembersManage));
    let mut reach = Vec::new();
    for environment in scopes::environments_sharing(tx, &access.scope, Level::Gateway).await? {
        if access::holds(tx, access.credential, environment, &needs).await? {
            reach.push(environment);
        }
    }
    Ok(reach)
}

impl Selected {
    async fn read(tx: &mut Tx, access: &Access, request: &ErasureRequest) -> Result<Self> {
        let selection = selection(tx, access, request).await?;
        let (mut environments, mut passing, mut environments_not_searched) =
            (vec![access.env()], PassingCopies::default(), 0);
        if let Selection::Text(sought) = &selection {
            environments = reach(tx, access).await?;
            passing = PassingCopies::holding(tx, &environments, sought).await?;
            let all = scopes::environments(tx).await?;
            let in_organization = all.iter().filter(|other| other.scope.org == access.scope.org).count();
            environments_not_searched = in_organization - environments.len();
        }
        let removal = Removal::plan(tx, access.scope, &environments, selection).await?;
        Ok(Self { removal, passing, environments_not_searched })
    }

    fn report(&self) -> ErasureReport {
        let erasure = &self.removal.erasure;
        let cases = erasure.cases().into_iter().sorted().collect_vec();
        // Captures keep arriving, and would otherwise make every preview of a busy gateway stale.
        let digest = Digest::of_json(&(&cases, self.removal.digests.len()));
        ErasureReport {
            matches: Vec::new(),
            used_in: Vec::new(),
            match_count: erasure.match_count + self.passing.captures.len() + self.passing.uploads.len(),
            cases: cases.len(),
            texts: self.removal.digests.len(),
            captures: self.passing.captures.len(),
            waiting_uploads: self.passing.uploads.len(),
            shared_texts: erasure.shared,
            environments_not_searched: self.environments_not_searched,
            digest,
            erased_at: None,
        }
    }
}
