//! Adding cases: all of them or none, and none twice.

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{CaseDraft, CheckedCase, sampling::PickedCase},
    id::{CaseId, GatewayId},
    refusal::Refusal,
    salt::Salt,
    team::permission::Permission,
    text::counted,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Result},
    store::{
        Tx,
        cases::{
            self, marks,
            saving::{self, NewCase},
            versions,
        },
    },
    system::new_ids,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Added {
    /// One for each case given, in the order given.
    pub cases: Vec<AddedCase>,
    pub created: usize,
    /// This counts how many the gateway already held.
    pub already_saved: usize,
    /// This counts how many of those have been edited since. They keep their edits.
    pub edited_since: usize,
    /// This counts how many of those are archived. They stay so.
    pub archived: usize,
    /// This counts how many captured requests or entries of a log were left out, because they give no case.
    pub skipped: usize,
    /// This counts how many repeat an earlier one of the same request or file. Each is one case with that earlier one.
    pub repeated: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct AddedCase {
    pub case_id: CaseId,
    pub version: i64,
    /// As it was given.
    pub critical: bool,
    /// The index in `cases` of the earlier one that this repeats.
    pub repeat_of: Option<usize>,
}

impl Added {
    /// Returns each case once, as a sample takes them. It is critical if any of its repeats was.
    pub fn distinct(&self) -> Vec<PickedCase> {
        let critical: HashSet<_> = self.cases.iter().filter(|case| case.critical).map(|case| case.case_id).collect();
        let pick = |&AddedCase { case_id, version, .. }| PickedCase {
            case_id,
            version,
            critical: critical.contains(&case_id),
        };
        self.cases.iter().filter(|case| case.repeat_of.is_none()).map(pick).collect()
    }

    /// Says what happened, repeats included: they make a sample smaller than its file.
    pub fn sentence(&self) -> String {
        let mut sentence = format!("Added {}.", counted(self.created, "case"));
        if self.already_saved > self.edited_since {
            sentence += &format!(" Found {} already saved.", counted(self.already_saved - self.edited_since, "case"));
        }
        if self.edited_since > 0 {
            sentence += &format!(" Kept the later edits of {}.", counted(self.edited_since, "case"));
        }
        if self.archived > 0 {
            sentence += &format!(" Left {} in the archive.", counted(self.archived, "case"));
        }
        if self.skipped > 0 {
            sentence += &format!(" Skipped {} that gave no case.", counted(self.skipped, "request"));
        }
        if self.repeated > 0 {
            sentence += &format!(" Merged {} that repeated an earlier one.", counted(self.repeated, "row"));
        }
        sentence
    }

    /// Counts in a later batch of the same request.
    pub(crate) fn extend(&mut self, batch: Self) {
        let before = self.cases.len();
        let moved = |case: AddedCase| AddedCase { repeat_of: case.repeat_of.map(|index| index + before), ..case };
        self.cases.extend(batch.cases.into_iter().map(moved));
        self.created += batch.created;
        self.already_saved += batch.already_saved;
        self.edited_since += batch.edited_since;
        self.archived += batch.archived;
        self.repeated += batch.repeated;
    }
}

/// Says what happens to a case that the gateway already holds. It always keeps its edits, and stays archived if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfSaved {
    /// It gains the given tags and critical mark.
    AddMarks,
    /// The same, but it loses its other tags, since a file is the only record of them.
    ReplaceTags,
    LeaveAlone,
}

/// A case that the gateway already holds is returned, with the draft's tags and mark added.
/// For a caller without the content grant, that is only a case which they added themselves.
pub async fn add(app: &App, access: &Access, drafts: Vec<CaseDraft>) -> Result<Added> {
    access.require(Permission::TestsRun)?;
    let several = drafts.len() > 1;
    let check = |(index, draft): (usize, CaseDraft)| match draft.check() {
        Err(refusal) if several => Err(Refusal { detail: format!("Case {}: {refusal}", index + 1), ..refusal }),
        checked => checked,
    };
    let checked: Vec<_> = drafts.into_iter().enumerate().map(check).try_collect()?;
    add_checked(app, access, &checked).await
}

/// Does what [`add`] does, for cases that have been checked.
pub async fn add_checked(app: &App, access: &Access, checked: &[CheckedCase]) -> Result<Added> {
    save(app, access, checked, IfSaved::AddMarks).await
}

pub(crate) async fn save(app: &App, access: &Access, checked: &[CheckedCase], if_saved: IfSaved) -> Result<Added> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let added = add_in(&mut tx, access.scope.gateway, salt(access), checked, if_saved, app.now()).await?;
    tx.commit().await?;
    Ok(added)
}

/// Returns the salt for the fingerprints of the cases that this caller gives.
pub(crate) fn salt(access: &Access) -> Salt {
    access.salt(access.scope.gateway, true)
}

pub(crate) async fn add_in(
    tx: &mut Tx,
    gateway: GatewayId,
    salt: Salt,
    checked: &[CheckedCase],
    if_saved: IfSaved,
    now: Timestamp,
) -> Result<Added> {
    let fingerprints = checked.iter().map(|case| case.fingerprint(salt)).collect_vec();
    cases::lock(tx, gateway).await?;
    let saved = versions::by_fingerprint(tx, &fingerprints).await?;
    let fresh_ids = new_ids::<CaseId>(checked.len());

    let mut first_indexes = HashMap::new();
    let mut added = Vec::<AddedCase>::with_capacity(checked.len());
    let (mut new, mut to_mark, mut tags) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (case, &fingerprint, fresh_id)) in izip!(checked, &fingerprints, fresh_ids).enumerate() {
        let first = *first_indexes.entry(fingerprint).or_insert(index);
        let repeat_of = (first != index).then_some(first);
        let known = match repeat_of {
            Some(first) => Some((added[first].case_id, added[first].version)),
            None => saved.get(&fingerprint).map(|saved| (saved.case_id, saved.version)),
        };
        let (case_id, version) = known.unwrap_or((fresh_id, 1));
        if known.is_none() {
            new.push(NewCase { id: case_id, fingerprint, case });
        }
        if known.is_none() || if_saved != IfSaved::LeaveAlone {
            tags.extend(case.tags.iter().map(|tag| (case_id, tag.as_str())));
            to_mark.extend((known.is_some() && case.critical).then_some(case_id));
        }
        added.push(AddedCase { case_id, version, critical: case.critical, repeat_of });
    }

    saving::insert(tx, gateway, &new, now).await?;
    if if_saved == IfSaved::ReplaceTags {
        marks::clear_tags(tx, &saved.values().map(|saved| saved.case_id).collect_vec()).await?;
    }
    marks::set_critical(tx, &to_mark, true).await?;
    marks::add_tags(tx, gateway, &tags).await?;
    Ok(Added {
        cases: added,
        created: new.len(),
        already_saved: saved.len(),
        edited_since: saved.values().filter(|saved| saved.version != saved.current_version).count(),
        archived: saved.values().filter(|saved| saved.archived).count(),
        skipped: 0,
        repeated: checked.len() - first_indexes.len(),
    })
}
