//! The models that served the cases' answers, and giving one of them a live route so that it can be the baseline.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::served::model_as_asked,
    id::{ConnectionId, ReleaseId},
    refusal::Code,
    releases::configuration::{Configuration, Route},
    require,
    runs::recorded::{self, is_same_model},
    team::{access::ContentGrant, permission::Permission},
};
use utoipa::ToSchema;

use crate::{
    app::{
        Access, App, Result,
        releases::{
            deployments::{self, DraftToApply},
            drafts::{self, NewDraft},
        },
    },
    store::{
        self, Tx,
        cases::listing::{self, ServedModelRow},
        releases::heads,
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServedModels {
    /// The one that served the most cases comes first.
    pub models: Vec<ServedModel>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServedModel {
    pub model: String,
    /// The route that these cases name.
    pub route: String,
    pub cases: i64,
    /// The live release sends that route to this model.
    pub is_live: bool,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServedRoute {
    pub connection_id: ConnectionId,
    pub model: String,
    /// The route that the cases name. It is the model's name unless given.
    pub route: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AddedRoute {
    pub route: String,
    /// The release that is now live.
    pub release_id: ReleaseId,
    pub draft_revision: i64,
}

fn serves(live: &Configuration, name: &str, model: &str) -> bool {
    live.route(name).is_some_and(|(_, route)| is_same_model(model, &route.model))
}

pub async fn list(app: &App, access: &Access) -> Result<ServedModels> {
    access.require(Permission::MetadataRead)?;
    let grant = access.require_content()?;
    let mut tx = app.db.read().await?;
    let live = heads::live_configuration(&mut tx, grant, access.env()).await?;
    let describe = |ServedModelRow { route, model, cases }| ServedModel {
        is_live: serves(&live, &route, &model),
        model: model_as_asked(&model, &route).to_owned(),
        route,
        cases,
    };
    let rows = listing::served_models(&mut tx, grant, access.scope.gateway).await?;
    Ok(ServedModels { models: rows.into_iter().map(describe).collect() })
}

/// Makes live what is live now, with one more route that changes nothing of a request. Sent twice, it adds one.
pub async fn add_route(app: &App, access: &Access, new: ServedRoute) -> Result<AddedRoute> {
    access.require(Permission::ConfigWrite)?;
    access.require(Permission::ReleasesDeploy)?;
    let ServedRoute { connection_id, model, route } = new;
    let name = route.unwrap_or_else(|| model.clone());
    let mut tx = app.db.read().await?;
    let head = heads::find(&mut tx, access.env()).await?;
    let is_sent = store::traffic::serving::was_requested(&mut tx, access.env(), &name).await?;
    let no_rollout = require_no_rollout(&mut tx, access).await;
    drop(tx);
    let (mut configuration, mut expected_revision) = (Configuration::default(), 0);
    if let Some(head) = head {
        if serves(head.configuration.whole(ContentGrant::UNSEEN), &name, &model) {
            return Ok(AddedRoute { route: name, release_id: head.release_id, draft_revision: head.draft_revision });
        }
        (configuration, expected_revision) = (head.configuration.without_prompts(head.draft_revision), head.revision);
    }
    recorded::require_moves_no_traffic(&configuration, &name, is_sent)?;
    no_rollout?;
    let reason = Some(format!("Adds {model} as its logs show it. No live request changes its route."));
    configuration.routes.insert(name.clone(), Route::as_it_is(connection_id, model));
    let draft_revision = drafts::save(app, access, NewDraft { name: None, configuration }).await?.revision;
    let draft = DraftToApply { draft_revision, expected_revision: Some(expected_revision), reason };
    Ok(AddedRoute { route: name, release_id: deployments::apply_draft(app, access, draft).await?, draft_revision })
}

/// Any deploy ends a rollout, and so moves the traffic that it was sharing out.
pub(crate) async fn require_no_rollout(tx: &mut Tx, access: &Access) -> Result<()> {
    let active = store::releases::rollouts::active(tx, access.env()).await?;
    require!(active.is_none_or(|rollout| !rollout.state.is_open()), Code::RolloutInProgress);
    Ok(())
}
