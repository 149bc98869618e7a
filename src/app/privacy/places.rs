//! Says in words where an erasure's content is.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::EnvironmentId,
    privacy::{
        content_use::{ContentPart, Document, Place},
        erasure::{Erasure, Match},
        search::Sought,
    },
    refusal::Code,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, Result, runs::lookup},
    store::{self, Tx, team::scopes},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContentMatch {
    pub place: Place,
    pub environment_id: EnvironmentId,
    /// Names the place in words.
    pub title: String,
    pub part: ContentPart,
    pub excerpt: String,
}

pub(super) async fn used_in(tx: &mut Tx, environment: EnvironmentId, erasure: &Erasure) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for document in &erasure.documents {
        match *document {
            Document::Sample(id, _) => {
                let comparison = store::runs::comparisons::find(tx, environment, id).await?;
                names.extend(comparison.map(|comparison| format!("the comparison “{}”", comparison.name)));
            }
            Document::Dataset(id, _) => {
                let dataset = store::cases::datasets::find(tx, environment, id, None).await?;
                names.extend(dataset.map(|dataset| format!("the dataset “{}”", dataset.name)));
            }
            Document::Cell(..) => {}
        }
    }
    Ok(names.into_iter().collect())
}

pub(super) async fn describe(tx: &mut Tx, access: &Access, sought: &Sought, found: &Match) -> Result<ContentMatch> {
    let mut excerpt = found.excerpt.clone();
    if let Some(digest) = found.digest {
        excerpt =
            sought.excerpt(store::cases::contents::read(tx, access.content_grant(), &[digest]).await?.bytes(digest)?);
    }
    let Match { place, part, .. } = *found;
    let environment_id = found.environment.unwrap_or(access.env());
    let mut title = title(tx, environment_id, place).await?;
    if environment_id != access.env() {
        title = format!("{title}, in {}", scopes::environment(tx, environment_id).await?.ok_or(Code::NotFound)?.name);
    }
    Ok(ContentMatch { place, environment_id, title, part, excerpt: excerpt.unwrap_or_default() })
}

async fn title(tx: &mut Tx, environment: EnvironmentId, place: Place) -> Result<String> {
    Ok(match place {
        Place::Case { .. } => "Test case".to_owned(),
        Place::Dataset { dataset_id } => {
            let dataset = store::cases::datasets::find(tx, environment, dataset_id, None).await?;
            format!("Dataset “{}”", dataset.ok_or(Code::NotFound)?.name)
        }
        Place::Sample { comparison_id } => {
            let comparison = store::runs::comparisons::find(tx, environment, comparison_id).await?;
            format!("A sample of “{}”", comparison.ok_or(Code::NotFound)?.name)
        }
        Place::Run { run_id, ordinal, .. } => {
            let run = lookup::run_label(&store::runs::find(tx, environment, run_id).await?.ok_or(Code::NotFound)?);
            ordinal.map_or(format!("In {run}"), |ordinal| format!("Case {ordinal} of {run}"))
        }
        Place::LedgerEntry { .. } => "Ledger entry".to_owned(),
        Place::Release { .. } => "Release".to_owned(),
        Place::Scorer { .. } => "Judge".to_owned(),
        Place::ContentObject { .. } => "Uploaded text".to_owned(),
        Place::KnownVerdicts => "A judge’s known verdicts".to_owned(),
        Place::Capture => "Captured request".to_owned(),
        Place::WaitingUpload => "Waiting upload".to_owned(),
    })
}
