//! Today's model. A baseline is always the live release, so a model that is not live is made so, but only where that
//! moves no traffic.

use itertools::Itertools;
use switchproof_domain::{
    id::{ConnectionId, ReleaseId},
    refusal::{Code, Refusal},
    releases::configuration::{Configuration, Route},
    require,
    runs::recorded::{self, is_same_model},
    text::listed,
};

use super::{NamedModel, draft_of};
use crate::{
    app::{
        Access, App, Error, Result,
        cases::served_models::require_no_rollout,
        providers::connection_tests,
        releases::{
            self,
            deployments::{self, DraftToApply},
        },
    },
    store::{self, releases::heads},
};

/// What is live, or is about to be.
pub struct Baseline {
    pub configuration: Configuration,
    /// The live release, and the revision at which it was read.
    head: Option<(ReleaseId, i64)>,
    /// These routes are not live yet.
    changed: Vec<String>,
}

impl NamedModel {
    /// Says whether a route already sends this model what this would.
    pub fn is_served_by(&self, route: &Route) -> bool {
        is_same_model(self.model.trim(), &route.model)
            && self.connection_id.is_none_or(|id| id == route.connection_id)
            && self.system == route.system
            && self.parameters.iter().all(|(name, value)| route.parameters.get(name) == Some(value))
            && self.max_output_tokens.is_none_or(|tokens| Some(tokens.into()) == route.max_output_tokens)
    }

    /// Puts this prompt and these settings in place of the route's own.
    pub(super) fn shape(&self, route: &mut Route) {
        route.system = self.system.clone().or(route.system.take());
        route.parameters.extend(self.parameters.clone());
        route.max_output_tokens = self.max_output_tokens.map(i64::from).or(route.max_output_tokens);
    }
}

impl Baseline {
    pub async fn read(app: &App, access: &Access) -> Result<Self> {
        let grant = access.require_content()?;
        let live = heads::find(&mut app.db.read().await?, access.env()).await?;
        let head = live.as_ref().map(|head| (head.release_id, head.revision));
        let configuration = live.map(|head| head.configuration.into_whole(grant)).unwrap_or_default();
        Ok(Self { configuration, head, changed: Vec::new() })
    }

    pub fn release(&self) -> Option<ReleaseId> {
        self.head.map(|(release, _)| release)
    }

    /// Says whether giving this route another model could change what a live request gets.
    pub async fn would_move_traffic(&self, app: &App, access: &Access, name: &str) -> Result<bool> {
        let mut tx = app.db.read().await?;
        let keys = store::traffic::serving::runtime_keys(&mut tx).await?;
        let takes_requests = keys.iter().any(|(environment, ..)| *environment == access.env());
        let is_sent = store::traffic::serving::was_requested(&mut tx, access.env(), name).await?;
        Ok(takes_requests && recorded::require_moves_no_traffic(&self.configuration, name, is_sent).is_err())
    }

    /// Gives these routes to the model, and writes nothing.
    pub(super) async fn route(
        &mut self,
        app: &App,
        access: &Access,
        names: Vec<String>,
        connection: ConnectionId,
        named: &NamedModel,
    ) -> Result<()> {
        require_no_rollout(&mut app.db.read().await?, access).await?;
        let mut route = Route::as_it_is(connection, named.model.trim().to_owned());
        named.shape(&mut route);
        for name in &names {
            let detail = format!(
                "Your application may be using the route “{name}”, so it cannot be given to {} here. Compare against \
                 what is live, or give these cases a route of their own.",
                route.model
            );
            require!(!self.would_move_traffic(app, access, name).await?, Refusal::invalid(detail).at("route"));
        }
        self.configuration.routes.extend(names.iter().map(|name| (name.clone(), route.clone())));
        self.changed = names;
        Ok(self.configuration.validate()?)
    }

    /// Makes it live unless it is, and says so among the notices.
    pub(super) async fn apply(&self, app: &App, access: &Access, notices: &mut Vec<String>) -> Result<ReleaseId> {
        let Some(route) = self.changed.first().and_then(|name| self.configuration.routes.get(name)) else {
            return Ok(self.release().ok_or(Code::InternalError)?);
        };
        let model = &route.model;
        let draft_revision = draft_of(app, access, model, self.configuration.clone()).await?;
        let draft = || DraftToApply {
            draft_revision,
            expected_revision: Some(self.head.map_or(0, |(_, revision)| revision)),
            reason: Some(format!("Makes {model} the baseline of a comparison. No live request changes its route.")),
        };
        let release = match deployments::apply_draft(app, access, draft()).await {
            // A protected environment takes only a model that has answered lately.
            Err(Error::Refused(refusal)) if refusal.code == Code::ProviderTestRequired => {
                let test = connection_tests::run(app, access, route.connection_id, model).await?;
                let silent = format!("{model} did not answer a test call. {}", test.message.unwrap_or_default());
                require!(test.answered, Refusal::invalid(silent).at("baseline.model"));
                notices.push(format!("Tested {model} with one tiny call."));
                deployments::apply_draft(app, access, draft()).await?
            }
            applied => applied?,
        };
        let number = releases::get(app, access, release).await?.number;
        let routes = listed(&self.changed.iter().map(|name| format!("“{name}”")).collect_vec());
        notices.push(match self.head {
            None => format!("Release {number} makes {model} the baseline."),
            Some(_) => {
                format!("Release {number} is live now, with {model} on the route {routes}. No traffic has moved.")
            }
        });
        Ok(release)
    }
}
