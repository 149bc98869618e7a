//! The portal from a new comparison to its results, with forms sent as a browser without JavaScript sends them.

mod planning;
mod results;
mod samples;
mod scorers;

use switchproof::app::runs::RunRef;
use switchproof_domain::team::access::Role;

use crate::support::{Caller, Reply, Rig, path_of, press};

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

/// The run that a start led to, once it has ended.
async fn ended(rig: &Rig, started: &Reply) -> RunRef {
    let run = started.redirect().rsplit('/').next().unwrap().parse().unwrap();
    rig.t.ended(RunRef { comparison: rig.comparison, run }).await.reference()
}
