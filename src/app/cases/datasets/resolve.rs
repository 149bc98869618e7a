//! Turns examples as they are given into examples as a dataset keeps them.

use std::collections::HashMap;

use itertools::Itertools;
use switchproof_domain::{
    cases::{
        CaseDraft,
        dataset::{Example, Examples, NewExample},
    },
    refusal::Refusal,
    releases::configuration::ANY_ROUTE,
    team::access::ContentGrant,
};

use crate::{
    app::{Access, Result},
    store::{self, Tx, cases::contents::Content},
};

/// Looks up what saved examples refer to, and stores what authored ones hold.
pub(crate) async fn resolve(tx: &mut Tx, access: &Access, given: Vec<NewExample>) -> Result<Vec<Example>> {
    Examples::check_count(given.len())?;
    let (case_ids, notes_ids): (Vec<_>, Vec<_>) = (given.iter())
        .filter_map(|example| match example {
            NewExample::SavedCase { case_id, reference_notes_id, .. } => Some((*case_id, *reference_notes_id)),
            NewExample::Authored { .. } => None,
        })
        .unzip();
    let cases = store::cases::versions::all(tx, access.scope.gateway, &case_ids).await?;
    let cases: HashMap<_, _> = cases.iter().map(|case| ((case.case_id, case.version), case)).collect();
    let notes =
        store::cases::content_objects::digests_by_id(tx, access.env(), &notes_ids.into_iter().flatten().collect_vec())
            .await?;

    let (mut examples, mut contents) = (Vec::new(), Vec::new());
    for example in given {
        examples.push(match example {
            NewExample::SavedCase { item_id, case_id, case_version, expected_label, reference_notes_id: notes_id } => {
                let unknown = || Refusal::not_found(&format!("test case as {case_id} version {case_version}"));
                let case = cases.get(&(case_id, case_version)).ok_or_else(unknown)?;
                case.require_not_erased()?;
                let content = case.content(ContentGrant::UNSEEN);
                let given_notes = notes_id.map(|id| notes.get(&id).ok_or_else(|| Refusal::not_found("content object")));
                Example {
                    item_id,
                    case: Some((case_id, case_version)),
                    route: case.route.clone(),
                    source_digest: content.source_digest,
                    preview: content.preview.clone(),
                    salt: access.salt(case_id, expected_label.is_some() || notes_id.is_some()),
                    expected_label: expected_label.or_else(|| content.expected_label.clone()),
                    notes_digest: given_notes.transpose()?.copied().or(content.notes_digest),
                    notes_id,
                    expected_digest: content.expected_digest,
                    erased: false,
                }
            }
            NewExample::Authored { item_id, route, request, expected_label, expected, reference_notes } => {
                let route = route.unwrap_or_else(|| ANY_ROUTE.to_owned());
                let case =
                    CaseDraft { route, expected, reference_notes, ..CaseDraft::from_request(request) }.check()?;
                let mut keep = |bytes: Vec<u8>| {
                    let content = Content::new(bytes);
                    let digest = content.digest;
                    contents.push(content);
                    digest
                };
                Example {
                    salt: access.salt(&item_id, true),
                    item_id,
                    case: None,
                    route: case.route,
                    source_digest: keep(case.source),
                    preview: case.listing.preview,
                    expected_label,
                    expected_digest: case.expected.map(|expected| keep(expected.into())),
                    notes_digest: case.reference_notes.map(|notes| keep(notes.into())),
                    notes_id: None,
                    erased: false,
                }
            }
        });
    }
    store::cases::contents::put(tx, access.scope.gateway, &contents.iter().collect_vec()).await?;
    Ok(examples)
}
