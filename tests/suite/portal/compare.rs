//! The four screens from a provider to a start.

use reqwest::multipart::{self, Part};
use serde_json::{Value, json};
use switchproof::app::{
    Paging,
    cases::{self, CaseFilter},
    preparation,
    releases::{self, deployments, drafts},
};
use switchproof_domain::{runs::plan::Subject, team::access::Role};

use crate::{
    judges::fair,
    support::{Answer, BIG, Caller, MockProvider, Reply, Rig, SMALL, Sent, TestApp, asking, eventually, press, typed},
};

const GO_ON: &str = "See what it can cost";
/// The catalog knows the first four, and the first is about to be shut down.
const LISTED: [&str; 6] = ["gpt-4o", "gpt-5.4-mini", "gpt-6-luna", "o1-pro", "own-1", "llama-own"];

fn listing(sent: &Sent) -> Answer {
    let models = json!({"data": LISTED.map(|id| json!({"id": id}))});
    if sent.uri.path().ends_with("/models") { Answer::raw(200, models) } else { fair(sent) }
}

fn spreadsheet(rows: usize) -> String {
    (1..=rows).fold("input,label\n".to_owned(), |file, n| file + &format!("question {n}.,answer {n}.\n"))
}

fn log(model: &str, entries: usize) -> String {
    let entry = |n| {
        let mut request = asking(&format!("question {n}."));
        request["model"] = model.into();
        let message = json!({"role": "assistant", "content": format!("answer {n}. That is all that there is to it.")});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
        let response =
            json!({"model": model, "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
        format!("{}\n", json!({"request": request, "response": response}))
    };
    (1..=entries).map(entry).collect()
}

async fn connect(admin: &Caller, form: &Reply, provider: &MockProvider, name: &str) -> Reply {
    admin.follow_form(form, "main form", &[("name", name), ("base_url", &provider.url), ("secret", "sk-test")]).await
}

/// Takes a new team to the second screen.
async fn connected() -> (TestApp, MockProvider, Caller) {
    let (t, provider) = (TestApp::start().await, MockProvider::start(listing).await);
    let admin = t.person(Role::Admin, true).await;
    let form = admin.page(&admin.page("/e/{env}/compare").await.redirect()).await.ok();
    assert!(connect(&admin, &form, &provider, "OpenAI").await.shows("Drop in a log").select(".banner.warn").is_empty());
    (t, provider, admin)
}

async fn drop_in(admin: &Caller, name: &'static str, file: String) -> Reply {
    let form = multipart::Form::new().part("file", Part::text(file).file_name(name));
    admin.page(&admin.upload("/e/{env}/compare", form).await.redirect()).await.ok()
}

fn box_of(page: &Reply, model: &str) -> String {
    page.attributes(&format!("[name=models][value$=' {model}']"), "value").remove(0)
}

fn field_of(page: &Reply, label: &str) -> String {
    page.attributes(&format!("[aria-label='{label}']"), "name").remove(0)
}

async fn go_on(admin: &Caller, page: &Reply, typed: &[(&str, &str)]) -> Reply {
    admin.page(&press(admin, page, GO_ON, typed).await.redirect()).await.ok()
}

async fn result(admin: &Caller, preflight: &Reply, text: &str) -> Reply {
    let address = admin.send_form(preflight, "#start", &[]).await.redirect();
    eventually(async || Some(admin.page(&address).await).filter(|page| page.text.contains(text))).await
}

async fn saved(t: &TestApp) -> (i64, usize) {
    let cases = cases::count(&t.app, &t.owner, &CaseFilter::default()).await.unwrap();
    (cases, drafts::list(&t.app, &t.owner, Paging::default()).await.unwrap().items.len())
}

fn calls(provider: &MockProvider, model: &str) -> usize {
    provider.sent().iter().filter(|sent| sent.body["model"] == model).count()
}

#[tokio::test]
async fn a_spreadsheet_and_two_ticks_make_a_shortlist_and_a_mistake_leaves_nothing_behind() {
    let (t, provider, admin) = connected().await;
    let page = drop_in(&admin, "tickets.csv", spreadsheet(60)).await;
    page.shows("60 cases. Each answer is checked").shows("question 1.").shows("$0.75 in, $4.50 out");
    press(&admin, &page, GO_ON, &[]).await.shows("Name the model that you use today.");
    press(&admin, &page, GO_ON, &[("baseline_model", "gpt-4o")]).await.shows("Choose 1 to 12 models");

    let (mini, own) = (box_of(&page, "gpt-5.4-mini"), box_of(&page, "own-1"));
    let ticked =
        [("baseline_model", "gpt-4o"), ("baseline_system", "Be right."), ("models", &*mini), ("models", &*own)];
    let refused = press(&admin, &page, GO_ON, &ticked).await;
    let [input, output] = ["Input", "Output"].map(|rate| field_of(&page, &format!("{rate} price of own-1")));
    assert_eq!(refused.shows("No price is known for own-1").attributes("[aria-invalid]", "name"), [&*input]);
    assert_eq!(refused.attributes("[name=models][checked]", "value"), [mini, own]);
    assert_eq!(refused.select(".turns .text"), ["Be right.", "question 1."]);
    assert_eq!(saved(&t).await, (0, 0));

    let free = [(&*input, "0"), (&*output, "0")];
    let preflight = go_on(&admin, &refused, &free).await;
    preflight.shows("Ready to start").shows("2 candidates against gpt-4o").shows("sample limit to 60 cases");
    go_on(&admin, &refused, &free).await.shows("Ready to start");
    press(&admin, &refused, GO_ON, &[&free[..], &[("_once", "old tab")]].concat()).await.shows("has gone live since");
    assert_eq!((saved(&t).await, calls(&provider, "own-1")), ((60, 3), 0));

    let won = result(&admin, &preflight, "See the winner").await;
    let decision = admin.follow_link(won.shows("own-1 meets your bar"), "#next").await;
    press(&admin, &decision, "Record decision", &[("action", "change_route")]).await.redirect();
    let next = async || admin.page(&won.attributes("#shortlist form", "action")[0].replace("/resume", "")).await;
    let adoption = admin.follow_link(next().await.shows("Adopt it"), "#next").await;
    press(&admin, &adoption, "Adopt into a release", &[]).await.redirect();
    let release = admin.follow_link(next().await.shows("Roll out release 2"), "#next").await;
    press(&admin, &release, "Deploy release 2", &[]).await.redirect();
    next().await.shows("See what it saves");
}

#[tokio::test]
async fn a_file_for_another_task_is_not_proposed_the_first_files_prompt() {
    let (_t, _provider, admin) = connected().await;
    let classes = |labels: [&str; 2]| {
        (0..10).fold("input,label\n".to_owned(), |file, n| file + &format!("question {n}.,{}\n", labels[n % 2]))
    };
    let first = drop_in(&admin, "tickets.csv", classes(["card", "refund"])).await;
    go_on(&admin, &first, &[("baseline_model", "gpt-4o"), ("models", &box_of(&first, "gpt-5.4-mini"))]).await;
    for (labels, today) in [(["card", "loan"], "live"), (["spam", "ham"], "named")] {
        let page = drop_in(&admin, "next.csv", classes(labels)).await;
        assert_eq!(page.attributes("[name=today][checked]", "value"), [today]);
    }
}

#[tokio::test]
async fn a_log_gets_a_judge_of_another_family_and_buys_no_answer_of_todays_model() {
    let (_t, provider, admin) = connected().await;
    let page = drop_in(&admin, "week.jsonl", log("gpt-4o", 12)).await;
    page.shows("gpt-4o served these answers, at $2.50 in").shows("none with a known price is connected");
    let mini = box_of(&page, "gpt-5.4-mini");
    let refused = press(&admin, &page, GO_ON, &[("models", &mini)]).await;
    assert_eq!(refused.shows("another family than gpt").attributes("[aria-invalid]", "name"), ["judge_model"]);
    press(&admin, &refused, GO_ON, &[("judge_model", "o1-pro")]).await.shows("o1-pro is of the family gpt");

    let form = admin.page(&press(&admin, &refused, "Connect a second provider", &[]).await.redirect()).await.ok();
    assert_eq!(form.attributes("[name=name]", "value"), ["OpenAI 2"]);
    let claudes = json!({"data": [{"id": "claude-haiku-4-5"}, {"id": "claude-sonnet-5-5"}, {"id": "claude-opus-4-5"}]});
    let other = MockProvider::start(move |sent| match sent.uri.path().ends_with("/models") {
        true => Answer::raw(200, &claudes),
        false => fair(sent),
    });
    let (other, form) = (other.await, admin.follow_link(&form, ".pills a[href$=anthropic]").await);
    let page = connect(&admin, &form, &other, "Anthropic").await;
    assert_eq!(page.shows("claude-sonnet-5-5 is proposed").attributes("[name=models][checked]", "value"), [mini]);
    let preflight = go_on(&admin, &page, &[("max_p95_ms", "60000")]).await;
    preflight.shows("Ready to start").shows("takes 12 answers as served").shows("within 60,000 ms");
    result(&admin, &preflight, "Meets your bar").await;
    assert_eq!([calls(&provider, "gpt-4o"), calls(&provider, "gpt-5.4-mini")], [0, 12]);
}

#[tokio::test]
async fn what_is_live_stays_as_it_is_unless_the_page_says_otherwise_and_no_traffic_can_move() {
    let rig = Rig::labeled(2, listing).await;
    let (t, admin) = (&rig.t, rig.t.person(Role::Admin, true).await);
    let revision = async || deployments::head(&t.app, &t.owner).await.unwrap().revision;
    t.runtime_key().await;
    let page = drop_in(&admin, "invoices.csv", spreadsheet(4)).await;
    let small = box_of(&page, SMALL);
    go_on(&admin, &page, &[("models", &small)]).await.shows("small-1 against big-1");
    press(&admin, &page, GO_ON, &[("typed0_model", BIG)]).await.shows("big-1 is what you use today");
    let reworded = [("typed0_model", BIG), ("typed0_system", "Be brief.")];
    go_on(&admin, &page, &reworded).await.shows("big-1 with another prompt against big-1");
    assert_eq!(revision().await, 1);

    let other = [("today", "named"), ("baseline_model", BIG), ("baseline_system", "Read it."), ("models", &*small)];
    let refused = press(&admin, &page, GO_ON, &[&other[..], &[("new_route", "")]].concat()).await;
    assert_eq!(refused.shows("may be using the route “*”").attributes("[aria-invalid]", "name"), ["new_route"]);
    assert_eq!(revision().await, 1);
    go_on(&admin, &page, &other).await.shows("with big-1 on the route “invoices”").shows("Ready to start");
    let live = deployments::head(&t.app, &t.owner).await.unwrap().release_id.unwrap();
    let live = releases::get(&t.app, &t.owner, live).await.unwrap().draft_revision;
    let routes = drafts::get(&t.app, &t.owner, live).await.unwrap().configuration.routes;
    assert_eq!((routes["*"].system.as_deref(), routes["invoices"].system.as_deref()), (None, Some("Read it.")));
}

#[tokio::test]
async fn what_is_masked_is_neither_sent_nor_kept() {
    let rig = Rig::labeled(2, listing).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = drop_in(&admin, "mail.csv", "input,label\nquestion ann@example.com,a\nquestion two,b\n".into()).await;
    let masked = [("models", &*box_of(&page, SMALL)), ("mask", "true")];
    result(&admin, &go_on(&admin, page.shows("Mask personal data"), &masked).await, "Review answers").await;
    assert!(rig.provider.sent().iter().all(|sent| !sent.body.to_string().contains("ann@")));
    assert_eq!(admin.page(&page.attributes("#models", "action")[0]).await.status, 404);
}

#[tokio::test]
async fn a_second_model_buys_no_baseline_answer_again_and_the_first_is_not_bought_twice() {
    let rig = Rig::labeled(2, listing).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = drop_in(&admin, "tickets.csv", spreadsheet(2)).await;
    for model in [SMALL, "judge-1"] {
        let ticked = [("models", &*box_of(&page, model))];
        result(&admin, &go_on(&admin, &page, &ticked).await, "Review answers").await;
    }
    assert_eq!([calls(&rig.provider, BIG), calls(&rig.provider, "judge-1")], [2, 2]);
    go_on(&admin, &page, &[("models", &box_of(&page, SMALL)), ("_once", "again")]).await.shows("Open run 1");
    let stricter = [("models", &*box_of(&page, SMALL)), ("max_p95_ms", "60000"), ("_once", "stricter")];
    go_on(&admin, &page, &stricter).await.shows("2 answers of the baseline and 2 of the candidate");
}

#[tokio::test]
async fn adding_a_latency_limit_buys_no_answer_again() {
    let rig = Rig::labeled(2, listing).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = drop_in(&admin, "tickets.csv", spreadsheet(2)).await;
    let small = box_of(&page, SMALL);
    result(&admin, &go_on(&admin, &page, &[("models", &small)]).await, "Review answers").await;
    let limited = go_on(&admin, &page, &[("models", &*small), ("max_p95_ms", "60000")]).await;
    limited.shows("within 60,000 ms").shows("2 answers of the baseline and 2 of the candidate");
}

#[tokio::test]
async fn a_shortlist_is_proposed_a_margin_that_its_cases_can_meet_and_warned_of_one_that_they_cannot() {
    let rig = Rig::labeled(2, listing).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = drop_in(&admin, "tickets.csv", spreadsheet(130)).await;
    let [small, other] = [SMALL, "judge-1"].map(|model| box_of(&page, model));
    let three = [("models", &*small), ("models", &*other), ("typed0_model", BIG), ("typed0_system", "Be brief.")];
    let address = press(&admin, &page, GO_ON, &three).await.redirect();
    let preflight = admin.page(&address).await;
    assert!(!preflight.shows("prove less than 10 points worse").text.contains("Even perfect agreement"));
    let narrower = admin.page(&address.replace("max_drop_points=10", "max_drop_points=5")).await;
    // A lone candidate could meet that margin on these cases.
    narrower.shows("Even perfect agreement on 130 cases");
}

#[tokio::test]
async fn a_key_gets_releases_and_the_same_request_gives_the_same_plan() {
    let rig = Rig::labeled(6, listing).await;
    let key = rig.t.full_key().await.access.unwrap();
    let cases: Vec<_> = rig.cases.iter().map(|case| case.case_id).collect();
    let asked = json!({"cases": cases, "candidates": [{"model": SMALL}, {"model": "judge-1"}], "max_cases": 4});
    let prepare = async |asked: &Value| preparation::prepare(&rig.t.app, &key, typed(asked.clone())).await.unwrap();
    let (first, again) = (prepare(&asked).await, prepare(&asked).await);
    assert_eq!((first.comparison.comparison_id, &first.shortlist), (again.comparison.comparison_id, &again.shortlist));
    assert_eq!(first.notices, ["Drew 4 of the 6 cases at random."]);
    assert!(first.shortlist.unwrap().candidates.iter().all(|candidate| matches!(candidate, Subject::Release { .. })));
}

#[tokio::test]
async fn no_route_is_added_while_a_rollout_shares_the_traffic_out() {
    let rig = Rig::labeled(2, listing).await;
    let start = json!({"release_id": rig.candidate, "expected_revision": 1});
    rig.t.full_key().await.post("/rollouts", start).await.ok();
    let admin = rig.t.person(Role::Admin, true).await;
    let page = drop_in(&admin, "other.csv", spreadsheet(2)).await;
    let other = [("today", "named"), ("baseline_model", "judge-1"), ("models", &*box_of(&page, SMALL))];
    press(&admin, &page, GO_ON, &other).await.shows("A rollout is in progress");
}

#[tokio::test]
async fn one_click_drops_what_the_candidates_of_a_shortlist_would_refuse() {
    let rig = Rig::labeled(2, listing).await;
    let gemini = rig.t.connect_as("gemini", &rig.provider.url, SMALL).await;
    let seeded =
        rig.t.draft_of(json!({"*": {"connection_id": gemini, "model": SMALL, "parameters": {"seed": 7}}})).await;
    let fields = format!("{}&candidates={}&candidates={seeded}", rig.plan_query(), rig.draft);
    let admin = rig.t.person(Role::Admin, true).await;
    let page = admin.page(&format!("/e/{{env}}{}?{fields}", rig.path("/shortlists/preflight"))).await.ok();
    let dropped = press(&admin, page.shows("refuses `seed`"), "Drop the refused", &[]).await.redirect();
    admin.page(&dropped).await.shows("Ready to start").shows("small-1 without seed");
}
