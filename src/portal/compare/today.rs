//! Today's model on the third screen: what is proposed for it, and the routes that the form's fields come to.

use switchproof_domain::{
    cases::survey::Survey,
    id::ConnectionId,
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    runs::{recorded::is_same_model, stop_early::PROPOSED_CASES_ON_HAND},
    text,
};

use super::choices::{Choices, Today};
use crate::{
    app::{Result, preparation::baseline::Baseline},
    portal::{Form, Visit, cases::reading::Reading, runs::builder},
};

pub fn names_no_route(survey: &Survey) -> bool {
    survey.routes.iter().all(|route| route == ANY_ROUTE)
}

/// Says whether what is live can answer the cases.
pub fn can_be_live(live: &Configuration, survey: &Survey) -> bool {
    !live.routes.is_empty() && (names_no_route(survey) || survey.routes.iter().all(|name| live.route(name).is_some()))
}

/// These fields follow what is proposed for the file as its columns change, until a person changes them.
pub const PROPOSED: [&str; 4] = ["today", "new_route", "baseline_model", "baseline_system"];

pub async fn with_proposals(
    Visit { app, access, .. }: &Visit,
    form: Form,
    reading: &Reading,
    live: &Baseline,
) -> Result<Form> {
    let (survey, routes) = (&reading.preview.survey, &live.configuration);
    let name = text::preview(reading.preview.file_name.split('.').find(|part| !part.is_empty()).unwrap_or("Cases"));
    // Cases that would take a route away from what is live are given one of their own.
    let mut needs_a_route = names_no_route(survey) && live.release().is_some();
    for route in &survey.routes {
        needs_a_route |= routes.routes.contains_key(route) || live.would_move_traffic(app, access, route).await?;
    }
    let (served, offers_live) = (survey.served_model(), can_be_live(routes, survey));
    let suits_the_file = |route: &Route| {
        served.is_none_or(|model| is_same_model(model, &route.model))
            && !route.system.as_deref().is_some_and(|prompt| survey.is_misled_by(prompt))
    };
    let mut live_routes = survey.routes.iter().map(|name| routes.route(name));
    let live_suits = live_routes.all(|found| found.map_or(served.is_none(), |(_, route)| suits_the_file(route)));
    let proposals = [
        if offers_live && live_suits { "live" } else { "named" }.to_owned(),
        if needs_a_route { name.clone() } else { String::new() },
        served.unwrap_or_default().to_owned(),
        survey.prompt_for_labels().unwrap_or_default(),
    ];
    let follow = |form: Form, (field, value): (&str, String)| builder::propose(form.or(field, &value), field, value);
    let form = PROPOSED.into_iter().zip(proposals).fold(form, follow);
    let form = if offers_live { form } else { form.replaced("today", "named") };
    Ok(form.or("name", name).or("max_cases", PROPOSED_CASES_ON_HAND))
}

/// Returns routes that treat the file's cases as the baseline would. Any connection will do, since nothing is sent.
pub fn todays_routes(form: &Form, choices: &Choices, live: &Configuration, connection: ConnectionId) -> Configuration {
    let for_all = |route: Route| Configuration { routes: [(ANY_ROUTE.to_owned(), route)].into() };
    if choices.today != Some(Today::Live) {
        let system = Some(form.get("baseline_system").to_owned()).filter(|prompt| !prompt.trim().is_empty());
        return for_all(Route { system, ..Route::as_it_is(connection, form.get("baseline_model").trim().to_owned()) });
    }
    let mut routes = live.clone();
    let chosen = choices.live_route.as_ref().and_then(|name| live.routes.get(name));
    let for_the_unrouted = chosen.or(live.routes.get(ANY_ROUTE)).or(live.routes.values().next());
    routes.routes.extend(for_the_unrouted.map(|route| (ANY_ROUTE.to_owned(), route.clone())));
    routes
}
