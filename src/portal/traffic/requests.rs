//! The records of single requests.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{id::ReleaseId, refusal::Refusal, timestamp::Timestamp, traffic::RequestEnding};

use super::Range;
use crate::{
    app::{
        Page, Paging,
        traffic::requests::{self, Position, RequestFilter, TrafficRequest},
    },
    portal::{Frame, Query, Reply, Visit, filters, render},
};

#[derive(Deserialize)]
pub struct View {
    #[serde(default)]
    problems: bool,
    #[serde(default)]
    fallbacks: bool,
    #[serde(default)]
    unpriced: bool,
    range: Option<Range>,
    route: Option<String>,
    release: Option<ReleaseId>,
    /// Names the last row of the page before, since an offset would slip while traffic arrives.
    after: Option<String>,
}

#[derive(Template)]
#[template(path = "traffic/requests.html")]
struct RequestsPage {
    frame: Frame,
    view: View,
    requests: Vec<TrafficRequest>,
    next: Option<String>,
}

impl RequestsPage {
    /// Returns each filter's parameter and label.
    fn active_filters(&self) -> Vec<(&'static str, String)> {
        let view = &self.view;
        let filters = [
            view.fallbacks.then(|| ("fallbacks", "Passed to a fallback".to_owned())),
            view.unpriced.then(|| ("unpriced", "Of unknown cost".to_owned())),
            view.range.map(|range| ("range", format!("Last {}", range.label()))),
            view.route.as_ref().map(|route| ("route", format!("Route {route}"))),
            view.release.map(|_| ("release", "One release".to_owned())),
        ];
        filters.into_iter().flatten().collect()
    }
}

pub async fn list(Visit { app, access, frame }: Visit, Query(view): Query<View>) -> Reply {
    let filter = RequestFilter {
        from: view.range.map(|range| range.window(app.now()).from),
        before: None,
        release_id: view.release,
        route: view.route.clone(),
        problems: view.problems,
        fallbacks: view.fallbacks,
        unpriced: view.unpriced,
    };
    let after = view.after.as_deref().map(read_position).transpose()?;
    let Page { items, next_cursor } = requests::list(&app, &access, filter, after, Paging::default()).await?;
    let next = next_cursor.and(items.last()).map(|last| format!("{}.{}", last.ended_at.0, last.request_id));
    render(RequestsPage { frame, view, requests: items, next })
}

fn read_position(text: &str) -> Result<Position, Refusal> {
    let unreadable = || Refusal::not_found("page of requests");
    let (millis, request_id) = text.split_once('.').ok_or_else(unreadable)?;
    Ok(Position { ended_at: Timestamp(millis.parse().map_err(|_| unreadable())?), request_id: request_id.to_owned() })
}
