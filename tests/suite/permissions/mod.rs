//! Every route, crossed with every kind of caller. `routes.txt` says what each route needs.

pub mod table;
mod world;

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::Value;
use switchproof::{app::cases::imports, gateway, server};
use switchproof_domain::cases::import::Source;
use switchproof_domain::team::{access::Role, permission::Permission};

use self::{
    table::{Need, Row},
    world::World,
};
use crate::support::{Caller, Reply, TestApp};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Anonymous,
    RuntimeKey,
    Key,
    Person,
    /// Of another organization, naming our scope.
    StrangeKey,
    StrangePerson,
    /// Of another organization, naming our ids inside their own scope.
    StrangerAtHome,
}

struct Someone {
    name: String,
    kind: Kind,
    caller: Caller,
}

impl Someone {
    fn holds(&self, permission: Permission) -> bool {
        let member = matches!(self.kind, Kind::Key | Kind::Person);
        member && self.caller.access.as_ref().is_some_and(|access| access.has(permission))
    }

    /// The statuses with which they must be turned away, or none if they may pass.
    fn refused_with(&self, row: &Row) -> Option<&'static [u16]> {
        let needs = match &row.need {
            Need::Nothing => return None,
            Need::RuntimeKey => return (self.kind != Kind::RuntimeKey).then_some(&[401]),
            Need::Member { permissions, .. } => permissions,
        };
        let session_only = matches!(row.need, Need::Member { session: true, .. });
        match self.kind {
            Kind::Anonymous | Kind::RuntimeKey | Kind::Key | Kind::StrangeKey if row.is_page() => Some(&[303]),
            Kind::Anonymous | Kind::RuntimeKey => Some(&[401]),
            Kind::Person | Kind::StrangePerson | Kind::StrangerAtHome if row.is_for_keys_only() => Some(&[401]),
            Kind::StrangeKey | Kind::StrangePerson if row.names_a_scope() => Some(&[404]),
            Kind::StrangeKey | Kind::StrangePerson | Kind::StrangerAtHome => None,
            Kind::Key if session_only => Some(&[403]),
            _ if needs.iter().all(|permission| self.holds(*permission)) => None,
            // Some forms say no by leading back to their page with a warning.
            _ if row.is_page() && row.method != Method::GET => Some(&[403, 303]),
            _ => Some(&[403]),
        }
    }
}

async fn everyone(t: &TestApp) -> Vec<Someone> {
    let other = t.other_organization().await;
    let mut all = Vec::new();
    let mut add = |name: String, kind, caller| all.push(Someone { name, kind, caller });
    add("nobody".into(), Kind::Anonymous, t.anonymous());
    add("a runtime key".into(), Kind::RuntimeKey, t.runtime_key().await);
    add("a strange key".into(), Kind::StrangeKey, other.full_key().await.in_scope(t.scope));
    add("a strange owner".into(), Kind::StrangePerson, other.person(Role::Owner, true).await.in_scope(t.scope));
    add("a strange owner at home".into(), Kind::StrangerAtHome, other.person(Role::Owner, true).await);
    for permission in Permission::ALL.iter().rev() {
        add(format!("a key without {permission}"), Kind::Key, t.key_without(&[*permission]).await);
    }
    let granted = [(Role::Viewer, true), (Role::Owner, true)];
    for (role, grant) in Role::ALL.iter().map(|role| (*role, false)).chain(granted) {
        add(format!("{role} (content grant: {grant})"), Kind::Person, t.person(role, grant).await);
    }
    for someone in all.iter().filter(|someone| someone.kind == Kind::Person && someone.holds(Permission::TestsRun)) {
        let access = someone.caller.access.as_ref().unwrap();
        imports::hold(&t.app, access, "cases.csv", Source::Whole(world::UPLOAD.into())).await.unwrap();
    }
    all
}

#[tokio::test]
async fn every_route_has_a_row() {
    let t = TestApp::start().await;
    // Axum lists its paths nowhere but in its debug output, and a path's methods only when it refuses another.
    let described = format!("{:?}", [server::router(&t.app), gateway::router(&t.app)]);
    let paths = described.split('"').filter(|part| part.starts_with('/') && !part.starts_with("/static/"));
    let mut served = BTreeSet::new();
    for path in paths.collect::<BTreeSet<_>>() {
        let reply = t.anonymous().request(Method::TRACE, &path.replace(['{', '}'], "")).await;
        let methods = reply.header("allow").split(',').filter(|method| !["", "HEAD"].contains(method));
        served.extend(methods.map(|method| format!("{method} {path}")));
    }
    let listed: BTreeSet<_> = table::rows().iter().map(|row| format!("{} {}", row.method, row.route())).collect();
    let (unlisted, gone): (Vec<_>, Vec<_>) =
        (served.difference(&listed).collect(), listed.difference(&served).collect());
    assert!(unlisted.is_empty() && gone.is_empty(), "routes.txt lacks {unlisted:#?}, and nothing serves {gone:#?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_route_lets_in_only_whom_it_should_and_shows_only_what_they_may_see() {
    let world = Box::pin(World::plant()).await;
    let everyone = everyone(&world.rig.t).await;
    let (reads, writes): (Vec<_>, Vec<_>) = table::rows().into_iter().partition(|row| row.method == Method::GET);
    let (mut faults, mut shown) = (Vec::new(), BTreeSet::new());

    for row in reads.iter().chain(&writes) {
        let is_write = row.method != Method::GET;
        let (outsiders, insiders): (Vec<_>, Vec<_>) = (everyone.iter())
            // No key opens a page, so one of them is enough to show it.
            .filter(|someone| !row.is_page() || someone.kind != Kind::Key || !someone.holds(Permission::MembersManage))
            .partition(|someone| someone.refused_with(row).is_some() || someone.kind == Kind::StrangerAtHome);
        for (callers, may_change_things) in [(outsiders, false), (insiders, true)] {
            let before = if is_write && !may_change_things { Some(world.state().await) } else { None };
            for someone in callers {
                for call in world.calls(row, &someone.caller) {
                    let reply = call.await;
                    shown.extend(world.content_in(&reply).chain(amount_in(&reply).map(|_| "an amount")));
                    let found = wrong_status(row, someone, &reply).into_iter().chain(leaks(&world, someone, &reply));
                    faults.extend(
                        found.map(|fault| format!("{} {}, as {}: {fault}", row.method, row.path, someone.name)),
                    );
                }
            }
            if let Some(before) = before
                && before != world.state().await
            {
                faults.push(format!("{} {}: a caller who was refused changed something", row.method, row.path));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let never_shown: Vec<_> = world.content().chain(["an amount"]).filter(|planted| !shown.contains(planted)).collect();
    assert!(never_shown.is_empty(), "nobody saw {never_shown:?}, so their absence proves nothing");
}

fn wrong_status(row: &Row, someone: &Someone, reply: &Reply) -> Option<String> {
    let status = reply.status;
    let right = match someone.refused_with(row) {
        Some([303]) => reply.header("location").starts_with("/sign-in"),
        Some(statuses) => statuses.contains(&status),
        None if someone.kind == Kind::StrangerAtHome && row.method == Method::GET && row.names_an_id() => status == 404,
        None if someone.kind == Kind::StrangerAtHome || row.need == Need::Nothing => status < 500,
        None if row.method == Method::GET => status < 400,
        // Everyone who may write sends the same thing, so all but the first can meet a conflict.
        None => ![401, 403].contains(&status) && status < 500,
    };
    let said = reply.select("[role=alert], main h1, main .lead").join(" ");
    (!right).then(|| format!("status {status} {:.200}", if said.is_empty() { &reply.text } else { &said }))
}

fn leaks(world: &World, someone: &Someone, reply: &Reply) -> Vec<String> {
    let mut leaks = Vec::new();
    if !someone.holds(Permission::ContentRead) {
        leaks.extend(world.content_in(reply).map(|content| format!("shows “{content}”")));
    }
    if someone.kind == Kind::Key && !someone.holds(Permission::CostRead) {
        leaks.extend(amount_in(reply).map(|amount| format!("shows the amount {amount}")));
    }
    leaks.extend(reply.text.contains(world::PROVIDER_SECRET).then(|| "shows a provider's secret".to_owned()));
    leaks
}

/// Dollars in a sentence, a call's cost in a file, or any JSON member that is named as money.
fn amount_in(reply: &Reply) -> Option<String> {
    fn member(value: &Value) -> Option<String> {
        let money = |name: &str, value: &Value| (name.contains("usd") || name == "price") && !value.is_null();
        match value {
            Value::Array(items) => items.iter().find_map(member),
            Value::Object(members) => members
                .iter()
                .find_map(|(name, value)| if money(name, value) { Some(name.clone()) } else { member(value) }),
            _ => None,
        }
    }
    let dollars = reply.text.split('$').skip(1).find(|rest| rest.starts_with(|next: char| next.is_ascii_digit()));
    let cost = world::CALL_COSTS.iter().find(|cost| reply.text.contains(**cost));
    let answer = serde_json::from_str::<Value>(&reply.text).ok().filter(|json| json.get("openapi").is_none());
    dollars.map(|rest| format!("${rest:.8}")).or(cost.map(|cost| cost.to_string())).or(answer.as_ref().and_then(member))
}

#[test]
fn a_page_that_is_only_a_form_needs_what_saving_it_does() {
    let rows = table::rows();
    let is_a_form = |path: &str| {
        ["/new", "/edit", "/bound", "/try", "/import", "/invite", "/first"].iter().any(|end| path.ends_with(end))
    };
    for saving in rows.iter().filter(|row| row.is_page() && row.method == "POST" && is_a_form(&row.path)) {
        let page = rows.iter().find(|row| row.method == "GET" && row.route() == saving.route());
        assert!(page.is_some_and(|page| page.need == saving.need), "{}", saving.path);
    }
}
