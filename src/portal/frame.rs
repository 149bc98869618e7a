//! Who is looking at an environment's page, and what the layout shows around it.

use std::{
    fmt::Display,
    sync::{Arc, OnceLock},
};

use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
};
use itertools::Itertools;
use serde::Deserialize;
use switchproof_domain::{
    id::{EnvironmentId, UserId},
    refusal::{Code, Refusal},
    team::{access::Permissions, membership::Level, permission::Permission},
};
use url::form_urlencoded;

use super::{
    Failure, Form, Path, Urls,
    reply::Flash,
    session::{self, SignedIn},
};
use crate::app::{
    Access, App, Paging,
    team::scopes::{self, Place},
};

/// Requires a signed-in member of the path's environment. Anyone else is sent to sign in, and comes back afterwards.
pub struct Visit {
    pub app: App,
    pub access: Access,
    pub frame: Frame,
}

/// Holds what `layout.html` needs.
#[derive(Clone)]
pub struct Frame {
    pub urls: Urls,
    pub user: UserId,
    pub person: String,
    pub environment: String,
    /// The person belongs to these environments.
    pub places: Vec<Place>,
    pub flash: Option<Flash>,
    pub demo: bool,
    /// The shell is left out when htmx asks.
    pub partial: bool,
    pub(super) permissions: Permissions,
    uri: Uri,
}

/// Leaves the frame where an error page can find it.
#[derive(Clone, Default)]
pub(super) struct FrameSlot(pub Arc<OnceLock<Frame>>);

#[derive(Deserialize)]
struct InEnvironment {
    env: EnvironmentId,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let SignedIn(user) = SignedIn::from_request_parts(parts, app).await?;
        let Path(InEnvironment { env }) = Path::from_request_parts(parts, app).await?;
        let (access, places) = scopes::visit(app, user, env).await?;
        let frame = Frame {
            urls: Urls(env),
            user,
            person: access.name.clone(),
            environment: access.environment.name.clone(),
            places,
            flash: session::flash(parts).await?,
            demo: app.settings.demo,
            partial: session::is_htmx(&parts.headers),
            permissions: Permissions::clone(&access),
            uri: parts.uri.clone(),
        };
        if let Some(FrameSlot(slot)) = parts.extensions.get() {
            slot.get_or_init(|| frame.clone());
        }
        Ok(Self { app: app.clone(), access, frame })
    }
}

/// These let a page show only the actions that a person can take. `app` is what enforces them.
macro_rules! abilities {
    ($($name:ident $permission:ident,)*) => {
        impl Frame {$(
            pub fn $name(&self) -> bool {
                self.permissions.has(Permission::$permission)
            }
        )*}
    };
}

abilities! {
    can_review ComparisonsReview,
    can_test TestsRun,
    can_configure ConfigWrite,
    can_deploy ReleasesDeploy,
    can_manage MembersManage,
    can_read_content ContentRead,
}

impl Frame {
    /// Returns this environment, with the names above it.
    pub fn place(&self) -> Option<&Place> {
        self.places.iter().find(|place| place.id == self.urls.0)
    }

    /// Joins the names above an environment, less those that all of the person's environments share.
    pub fn names_above(&self, place: &Place) -> String {
        let varies = |level: &Level| !self.places.iter().map(|other| other.name_of(*level)).all_equal();
        let above = [Level::Workspace, Level::Application, Level::Gateway];
        above.into_iter().filter(varies).map(|level| place.name_of(level)).join(" › ")
    }

    /// Returns the words and address of a link to where this person can put a refusal right.
    pub fn fix(&self, refusal: &Refusal) -> Option<(&'static str, String)> {
        if refusal.code == Code::ContentGrantRequired && self.can_manage() && !self.can_read_content() {
            return Some(("Give it to yourself", format!("{}/{}", self.urls.members(), self.user)));
        }
        self.urls.fix(refusal)
    }

    pub fn initial(&self) -> String {
        self.person.chars().take(1).collect()
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    pub fn is_under(&self, url: impl AsRef<str>) -> bool {
        self.path().starts_with(url.as_ref())
    }

    /// Returns the query string, for a filter form to show.
    pub fn query(&self) -> Form {
        Form::from_query(&self.uri)
    }

    /// On a page with several lists, each keeps its place in a parameter of its own.
    pub fn paging(&self, param: &str, rows: u32) -> Result<Paging, Refusal> {
        Form::default().with("cursor", self.query().get(param)).with("limit", rows).parse()
    }

    pub fn has_param(&self, name: &str) -> bool {
        !self.query().get(name).is_empty()
    }

    /// Returns this page's address, less one query parameter.
    pub fn without_param(&self, name: &str) -> String {
        format!("{}?{}", self.path(), self.query().encoded_without(name))
    }

    /// Returns this page's address, with one query parameter set.
    pub fn with_param(&self, name: &str, value: impl Display) -> String {
        let mut query = form_urlencoded::Serializer::new(self.query().encoded_without(name));
        format!("{}?{}", self.path(), query.append_pair(name, &value.to_string()).finish())
    }
}
