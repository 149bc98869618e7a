//! Adding cases: all of them or none, and none twice.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Added {
    /// One for each case given, in the order given.
    pub cases: Vec<AddedCase>,
    pub created: usize,
    /// How many the gateway already held.
    pub already_saved: usize,
    /// How many repeat an earlier one of the same request or file. Each is one case with that earlier one.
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
    /// Each case once, as a sample takes them; critical if any of its repeats was.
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
        if self.already_saved > 0 {
            sentence += &format!(" Found {} already saved.", counted(self.already_saved, "case"));
        }
        if self.repeated > 0 {
            sentence += &format!(" Merged {} that repeated an earlier one.", counted(self.repeated, "row"));
        }
        sentence
    }
}

/// A case that the gateway already holds is returned, out of the archive and with the draft's tags and mark added.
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

/// As [`add`], for what an import has read.
pub async fn add_checked(app: &App, access: &Access, checked: &[CheckedCase]) -> Result<Added> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let added = add_in(&mut tx, access.scope.gateway, salt(access), checked, app.now()).await?;
    tx.commit().await?;
    Ok(added)
}

/// For the fingerprints of the cases that this caller gives.
pub(crate) fn salt(access: &Access) -> Salt {
    access.salt(access.scope.gateway, true)
}

pub(crate) async fn add_in(
    tx: &mut Tx,
    gateway: GatewayId,
    salt: Salt,
    checked: &[CheckedCase],
    now: Timestamp,
) -> Result<Added> {
    let fingerprints = checked.iter().map(|case| case.fingerprint(salt)).collect_vec();
    cases::lock(tx, gateway).await?;
    let held = versions::by_fingerprint(tx, &fingerprints).await?;
    let fresh_ids = new_ids::<CaseId>(checked.len());
    let mut first_seen = HashMap::new();
    let mut added = Vec::<AddedCase>::with_capacity(checked.len());
    let (mut new, mut to_mark) = (Vec::new(), Vec::new());
    for (index, ((case, fingerprint), fresh_id)) in checked.iter().zip(&fingerprints).zip(fresh_ids).enumerate() {
        let repeat_of = Some(*first_seen.entry(fingerprint).or_insert(index)).filter(|first| *first != index);
        let known = repeat_of.map(|first| (added[first].case_id, added[first].version));
        let known = known.or_else(|| held.get(fingerprint).copied());
        match known {
            None => new.push(NewCase { id: fresh_id, fingerprint: *fingerprint, case }),
            Some((case_id, _)) => to_mark.extend(case.critical.then_some(case_id)),
        }
        let (case_id, version) = known.unwrap_or((fresh_id, 1));
        added.push(AddedCase { case_id, version, critical: case.critical, repeat_of });
    }
    saving::insert(tx, gateway, &new, now).await?;
    marks::set_archived(tx, &held.values().map(|(id, _)| *id).collect_vec(), false).await?;
    marks::set_critical(tx, &to_mark, true).await?;
    let mut tags = Vec::new();
    for (saved, case) in added.iter().zip(checked) {
        tags.extend(case.tags.iter().map(|tag| (saved.case_id, tag.as_str())));
    }
    marks::add_tags(tx, gateway, &tags).await?;
    let (created, distinct) = (new.len(), first_seen.len());
    Ok(Added { cases: added, created, already_saved: distinct - created, repeated: checked.len() - distinct })
}
