//! The pages for test cases and imports, as a browser without JavaScript uses them.

use reqwest::multipart::{Form, Part};
use switchproof_domain::{team::access::Role, timestamp::Duration};

use crate::support::{Caller, Rig, TestApp, press, right_answer};

const CASES: &str = "/e/{env}/cases";

async fn upload(person: &Caller, file: &'static str) -> String {
    let form = Form::new().part("file", Part::text(file).file_name("tickets.csv"));
    person.upload("/e/{env}/cases/import", form).await.redirect()
}

#[tokio::test]
async fn a_file_is_previewed_remapped_and_imported() {
    let t = TestApp::start().await;
    let person = t.person(Role::Admin, true).await;
    let url = upload(&person, "language;body;answer\nFrench;<i>Hello</i>;00420\n").await;
    person.page(&url).await.ok().shows("Say which column holds the input");
    let preview = person.page(&format!("{url}?template=To+{{{{language}}}}:+{{{{body}}}}")).await.ok();
    assert_eq!(preview.select("td.question"), ["To French: <i>Hello</i>"]);
    assert_eq!(preview.select("#f-label option[selected]"), ["answer"]);
    person.page(CASES).await.shows("No test cases yet");

    let mapping = [("template", "To {{language}}: {{body}}"), ("label", "answer"), ("route", "chat"), ("tag", "")];
    let list = person.submit(&url, &mapping).await.redirect();
    person.page(&list).await.shows("Added 1 case.").shows("To French: <i>Hello</i>").shows("00420");
    assert_eq!(person.page(&url).await.status, 404);
}

#[tokio::test]
async fn an_empty_file_leads_back_to_the_upload() {
    let t = TestApp::start().await;
    let person = t.person(Role::Admin, true).await;
    let page = person.page(&upload(&person, "").await).await.ok();
    assert_eq!(page.shows("The file holds no cases").select("main .primary"), ["Choose another file"]);
    assert_eq!(page.attributes("main select", "name"), ["encoding"]);
}

#[tokio::test]
async fn an_upload_is_its_senders_alone_and_expires() {
    let t = TestApp::start().await;
    let (person, colleague) = (t.person(Role::Admin, false).await, t.person(Role::Owner, true).await);
    let url = upload(&person, "input\nsecret\n").await;
    assert_eq!([person.page(&url).await.status, colleague.page(&url).await.status], [200, 404]);
    t.app.clock.shift(Duration::minutes(31));
    assert_eq!(person.page(&url).await.status, 404);
}

#[tokio::test]
async fn a_conversation_is_written_refused_without_loss_and_edited() {
    let t = TestApp::start().await;
    let person = t.person(Role::Admin, true).await;
    let turns = [("route", "*"), ("role", "system"), ("text", "Be brief."), ("role", "user"), ("text", "Hi")];
    let with = |more: &[(&'static str, &'static str)]| [&turns[..], more].concat();
    let longer = person.submit("/e/{env}/cases/new", &with(&[("then", "add_turn")])).await.ok();
    assert_eq!(longer.select("textarea[name=text]"), ["Be brief.", "Hi", ""]);
    let refused = person.submit("/e/{env}/cases/new", &with(&[("rest", "{oops")])).await;
    assert_eq!((refused.status, refused.select("textarea[name=text]").len()), (422, 2));

    let url = person.submit("/e/{env}/cases/new", &turns).await.redirect();
    assert_eq!(person.page(&format!("{url}/edit")).await.select("textarea[name=text]"), ["Be brief.", "Hi"]);
    let edit = with(&[("role", "user"), ("text", "Again"), ("expected_version", "1"), ("critical", "true")]);
    person.submit(&format!("{url}/edit"), &edit).await.redirect();
    assert_eq!(person.page(&url).await.select(".turns .text"), ["Be brief.", "Hi", "Again"]);
    assert_eq!(person.page(&format!("{url}?version=1")).await.select(".turns .text"), ["Be brief.", "Hi"]);
    let viewer = t.person(Role::Viewer, false).await;
    for page in [viewer.page(&url).await, viewer.page(CASES).await] {
        assert!(!page.shows("withheld").text.contains("Again"));
    }
}

#[tokio::test]
async fn a_case_in_another_format_is_edited_as_turns_and_saved_unchanged() {
    let t = TestApp::start().await;
    let person = t.person(Role::Admin, true).await;
    let rest = r#"{"switchproof_format": "messages", "system": "Be brief.", "max_tokens": 9}"#;
    let fields = [("route", "*"), ("role", "user"), ("text", "Hi"), ("rest", rest)];
    let url = person.submit("/e/{env}/cases/new", &fields).await.redirect();
    let form = person.page(&format!("{url}/edit")).await.ok();
    assert_eq!(form.select("textarea[name=text]"), ["Be brief.", "Hi"]);
    let rest = &form.select("textarea[name=rest]")[0];
    let turns = [("role", "system"), ("text", "Be brief."), ("role", "user"), ("text", "Hi")];
    let shown = [&turns[..], &[("route", "*"), ("rest", rest.as_str()), ("expected_version", "1")]].concat();
    let saved = person.submit(&format!("{url}/edit"), &shown).await.redirect();
    person.page(&saved).await.shows("The case is at version 1.").shows("switchproof_format");
}

#[tokio::test]
async fn a_bulk_mark_follows_the_filter_on_screen() {
    let t = TestApp::start().await;
    t.cases(3).await;
    let person = t.person(Role::Admin, true).await;
    let mark = [("action", "mark_critical"), ("all_matching", "true")];
    person.submit(&format!("{CASES}?search=question+2"), &mark).await.redirect();
    assert_eq!(person.page(&format!("{CASES}?critical=true")).await.select("td a.title"), ["question 2."]);
    person.submit(CASES, &mark[..1]).await.shows("Tick the cases to change first.");
}

#[tokio::test]
async fn trying_a_case_shows_its_maximum_first_and_pays_once() {
    let rig = Rig::labeled(2, right_answer).await;
    let person = rig.t.person(Role::Admin, true).await;
    let url = format!("{CASES}/{}/try", rig.cases[0].case_id);
    let quote = person.page(&url).await.ok();
    quote.shows("One call to big-1").shows("for at most $0.00");
    assert_eq!(rig.provider.count(), 0);
    let [epoch, key] =
        ["approved_epoch", "idempotency_key"].map(|name| quote.attributes(&format!("[name={name}]"), "value"));
    for _ in 0..2 {
        let consent = [("version", "1"), ("draft", ""), ("approved_epoch", &*epoch[0]), ("idempotency_key", &*key[0])];
        let answered = person.submit(&url, &consent).await.ok();
        assert_eq!(answered.shows("$0.00028").select(".card > .text"), ["answer 1."]);
    }
    assert_eq!(rig.provider.count(), 1);
}

#[tokio::test]
async fn the_preview_offers_the_encoding_the_header_row_and_a_merge_of_labels() {
    let t = TestApp::start().await;
    let person = t.person(Role::Admin, true).await;
    let file = b"Tickets,May\nBody,Label\nI paid \xA34,billing\nTwice,billing\nAgain,Billing.\n";
    let form = Form::new().part("file", Part::bytes(&file[..]).file_name("tickets.csv"));
    let url = person.upload("/e/{env}/cases/import", form).await.redirect();
    let unread = person.page(&url).await.ok();
    assert_eq!(unread.shows("Line 3: this is not UTF-8 text").attributes("main select", "name"), ["encoding"]);

    let titled = person.page(&format!("{url}?encoding=windows-1252")).await.ok();
    assert_eq!(titled.select("#f-header_line option")[..2], ["Line 1: Tickets, May", "Line 2: Body, Label"]);
    let preview = person.page(&format!("{url}?encoding=windows-1252&header_line=2&input=Body")).await.ok();
    preview.shows("I paid £4").shows("Some labels differ only in form: “billing”, “Billing.”");
    assert_eq!(preview.attributes("main [type=checkbox]", "name"), ["merge_labels"]);
    let imported = press(&person, &preview, "Import 3 rows", &[("merge_labels", "true")]).await;
    assert!(imported.status < 400, "{}", imported.text);
    assert_eq!(person.page(CASES).await.shows("I paid £4").select("td code"), ["billing"; 3]);
}
