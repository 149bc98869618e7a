//! The portal from a new comparison to its results, with forms sent as a browser without JavaScript sends them.

mod planning;
mod results;
mod samples;
mod scorers;

use scraper::{ElementRef, Html, Selector};
use switchproof::app::runs::RunRef;
use switchproof_domain::access::Role;

use crate::support::{Caller, Reply, Rig, path_of};

async fn admin(rig: &Rig) -> Caller {
    rig.t.person(Role::Admin, true).await
}

async fn open(caller: &Caller, path: &str) -> Reply {
    caller.page(&format!("/e/{{env}}{path}")).await.ok()
}

async fn open_run(caller: &Caller, run: RunRef) -> Reply {
    open(caller, &path_of(run, "")).await
}

async fn follow(caller: &Caller, reply: Reply) -> Reply {
    caller.page(&reply.redirect()).await.ok()
}

#[track_caller]
fn link(page: &Reply, words: &str) -> String {
    let mut links = page.select("main a[href]").into_iter().zip(page.attributes("main a[href]", "href"));
    links.find(|(text, _)| text.contains(words)).unwrap_or_else(|| panic!("no link “{words}” in {}", page.text)).1
}

fn selector(css: &str) -> Selector {
    Selector::parse(css).unwrap()
}

/// Presses the button with these words. Fields named in `typed` take those values; the others stay as shown.
async fn press(caller: &Caller, page: &Reply, words: &str, typed: &[(&str, &str)]) -> Reply {
    let (action, shown) = form_with_button(page, words);
    let kept = shown.iter().filter(|(name, _)| typed.iter().all(|field| field.0 != name));
    let fields: Vec<_> = kept.map(|(name, value)| (name.as_str(), value.as_str())).chain(typed.to_vec()).collect();
    caller.submit(&action, &fields).await
}

fn form_with_button(page: &Reply, words: &str) -> (String, Vec<(String, String)>) {
    let html = Html::parse_document(&page.text);
    let text = |element: ElementRef<'_>| element.text().collect::<String>();
    let button = html.select(&selector("main button")).find(|button| text(*button).contains(words));
    let button = button.unwrap_or_else(|| panic!("no button “{words}” in {}", page.text));
    let form = button.ancestors().filter_map(ElementRef::wrap).find(|parent| parent.value().name() == "form").unwrap();
    let sent = selector("input:not([type=checkbox], [type=radio]), input[checked], select, textarea");
    let field = |control: ElementRef<'_>| {
        let option = |css| control.select(&selector(css)).next();
        let holder = option("option[selected]").or_else(|| option("option")).unwrap_or(control);
        Some((control.attr("name")?.to_owned(), holder.attr("value").map_or_else(|| text(holder), str::to_owned)))
    };
    (form.attr("action").unwrap().to_owned(), form.select(&sent).chain([button]).filter_map(field).collect())
}

/// The run that a start led to, once it has ended.
async fn ended(rig: &Rig, started: &Reply) -> RunRef {
    let run = started.redirect().rsplit('/').next().unwrap().parse().unwrap();
    rig.t.ended(RunRef { comparison: rig.comparison, run }).await.reference()
}
