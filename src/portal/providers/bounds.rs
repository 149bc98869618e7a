//! A connection's models: choosing one, confirming its prices, and testing it.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{id::ConnectionId, refusal::Code, team::permission::Permission, text};

use super::price_form::{self, PriceSource, Prices};
use crate::{
    app::{
        App, Error, Page, Paging,
        providers::{
            bounds,
            connection_tests::{self, ConnectionTest},
            connections::{self, OfferedModel},
            views::ConnectionView,
        },
    },
    portal::{Form, Frame, Id, Query, Reply, Visit, done, filters, redirect, render, warned},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/connections/{conn}/models", get(choose))
        .route("/e/{env}/connections/{conn}/bound", get(edit).post(confirm))
        .route("/e/{env}/connections/{conn}/bound/remove", post(remove))
        .route("/e/{env}/connections/{conn}/test", post(test))
}

#[derive(Template)]
#[template(path = "connections/models.html")]
struct ChoosePage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
    /// The error says why the provider gave no list.
    offered: Result<Page<OfferedModel>, String>,
}

async fn choose(visit: Visit, Id(id): Id<ConnectionId>, Query(paging): Query<Paging>) -> Reply {
    let connection = connections::get(&visit.app, &visit.access, id).await?;
    let paging = Paging { cursor: paging.cursor, ..Paging::LONGEST_PAGE };
    let offered = offered(&visit, id).await?.map(|models| paging.slice(models));
    render(ChoosePage { frame: visit.frame, form: Form::default(), connection, offered })
}

/// Returns the provider's models, or why it gave no list.
pub async fn offered(visit: &Visit, id: ConnectionId) -> Result<Result<Vec<OfferedModel>, String>, Error> {
    match connections::offered_models(&visit.app, &visit.access, id).await {
        Err(Error::Refused(refusal)) if refusal.code == Code::ProviderUnavailable => Ok(Err(refusal.detail)),
        models => models.map(Ok),
    }
}

#[derive(Template)]
#[template(path = "connections/bound.html")]
struct BoundPage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
    prices: Prices,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelForm {
    model: String,
    test: bool,
    /// This says which prices to fill in.
    prices: PriceSource,
}

async fn edit(visit: Visit, Id(id): Id<ConnectionId>, query: Form) -> Reply {
    let ModelForm { model, prices: source, .. } = query.parse()?;
    if model.is_empty() {
        return redirect(visit.frame.urls.connection(&id));
    }
    let (connection, prices) = load(&visit, id, &model).await?;
    let form = prices.fill(Form::default(), source).with("test", prices.confirmed.is_none()).based_on(&prices.saved());
    render(BoundPage { frame: visit.frame, form, connection, prices })
}

async fn load(visit: &Visit, id: ConnectionId, model: &str) -> Result<(ConnectionView, Prices), Error> {
    visit.access.require(Permission::ConfigWrite)?;
    let connection = connections::get(&visit.app, &visit.access, id).await?;
    let prices = Prices::load(visit, "", &connection, model).await?;
    Ok((connection, prices))
}

async fn confirm(visit: Visit, Id(id): Id<ConnectionId>, mut form: Form) -> Reply {
    let ModelForm { model, test, .. } = form.parse()?;
    let (connection, prices) = load(&visit, id, &model).await?;
    let confirming = async {
        form.catch_up(&prices.saved())?;
        bounds::confirm(&visit.app, &visit.access, id, price_form::read(&form, "")?).await
    };
    match confirming.await {
        Ok(_) if test => test_and_report(&visit, id, &model, "Prices confirmed. ").await,
        Ok(_) => done(visit.frame.urls.connection(&id), "Prices confirmed."),
        Err(error) => {
            form.refused(error, async |form| render(BoundPage { frame: visit.frame, form, connection, prices })).await
        }
    }
}

async fn remove(Visit { app, access, frame }: Visit, Id(id): Id<ConnectionId>, form: Form) -> Reply {
    bounds::remove(&app, &access, id, &form.parse::<ModelForm>()?.model).await?;
    done(frame.urls.connection(&id), "Model removed.")
}

async fn test(visit: Visit, Id(id): Id<ConnectionId>, form: Form) -> Reply {
    test_and_report(&visit, id, &form.parse::<ModelForm>()?.model, "").await
}

async fn test_and_report(visit: &Visit, id: ConnectionId, model: &str, before: &str) -> Reply {
    let test = connection_tests::run(&visit.app, &visit.access, id, model).await?;
    let to = visit.frame.urls.connection(&id);
    let news = format!("{before}{}", report(&test));
    if test.usage.is_some() { done(to, news) } else { warned(to, news) }
}

/// Says how a model's test went, in a sentence.
pub fn report(test: &ConnectionTest) -> String {
    let answered = format!("{} answered in {} ms", test.model, text::grouped(test.latency_ms));
    match (test.reason, test.usage, test.charge_nano_usd) {
        (Some(reason), ..) => {
            let said = test.message.as_deref().unwrap_or_default();
            format!("{} did not answer: {}. {said}", test.model, reason.sentence())
        }
        (None, None, _) => format!("{answered}, but reported no usage, so its calls cannot be priced."),
        (None, _, Some(charge)) => format!("{answered}, for {}.", charge.rounded()),
        (None, _, None) => format!("{answered}."),
    }
}
