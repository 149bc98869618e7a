use switchproof::app::{Paging, providers::connections, releases::drafts};
use switchproof_domain::team::access::Role;

use crate::support::{Answer, Caller, MockProvider, Reply, TestApp};

const PAIR: &str = "form#pair";
const SAVE: (&str, &str) = ("action", "save");

async fn open(t: &TestApp) -> (Caller, Reply) {
    let admin = t.person(Role::Admin, true).await;
    let page = admin.page("/e/{env}/configuration/first").await.ok();
    (admin, page)
}

async fn draft_names(t: &TestApp) -> Vec<String> {
    drafts::list(&t.app, &t.owner, Paging::default()).await.unwrap().items.into_iter().map(|draft| draft.name).collect()
}

#[tokio::test]
async fn prices_are_seen_before_they_are_confirmed_and_a_mistake_buys_no_test_twice() {
    let provider =
        MockProvider::start(|sent| if sent.model() == "typo" { Answer::error(404) } else { Answer::text("Hi") }).await;
    let t = TestApp::start().await;
    let connection = t.connection(&provider).await;
    let (admin, page) = open(&t).await;
    let tested = |model: &str| provider.sent().iter().filter(|sent| sent.model() == model).count();

    let page =
        admin.send_form(&page, PAIR, &[("baseline_model", "large"), ("candidate_model", "typo"), SAVE]).await.ok();
    assert_eq!(tested("large"), 0);
    let rates = [
        ("baseline_input", "2"),
        ("baseline_output", "8"),
        ("candidate_input", "1,5"),
        ("candidate_output", "2"),
        SAVE,
    ];
    let page = admin.send_form(&page, PAIR, &rates).await;
    assert_eq!(page.attributes("[aria-invalid]", "name"), ["candidate_input"]);
    let page =
        admin.send_form(&page, PAIR, &[("candidate_input", "1"), ("candidate_max_output_tokens", "77"), SAVE]).await;
    assert_eq!(page.shows("typo did not answer").attributes("[aria-invalid]", "name"), ["candidate_model"]);
    assert!(draft_names(&t).await.is_empty());

    let page = admin.send_form(&page, PAIR, &[("candidate_model", "")]).await.ok();
    let page = admin.send_form(&page, PAIR, &[("candidate_model", "little"), SAVE]).await.ok();
    assert_eq!(page.attributes("[name$=_input][required]", "value"), ["2", "1"]);
    assert_eq!(page.attributes("[name=candidate_max_output_tokens]", "value"), ["77"]);
    let rates = [("candidate_input", "0.5"), ("candidate_output", "2"), SAVE];
    admin.follow_form(&page, PAIR, &rates).await.shows("little answered in").shows("step 3 of 4: add test cases");
    let from_another_tab = [&rates[..], &[("_once", "another tab")]].concat();
    admin.follow_form(&page, PAIR, &from_another_tab).await.shows("large Live");
    assert_eq!(draft_names(&t).await, ["little", "large"]);
    assert_eq!([tested("large"), tested("little")], [1, 1]);
    let bounds = connections::get(&t.app, &t.owner, connection).await.unwrap().bounds;
    assert!(bounds.iter().all(|bound| bound.model != "typo"));
    let little = bounds.into_iter().find(|bound| bound.model == "little").unwrap();
    assert_eq!(little.price.unwrap().input.to_string(), "0.50");
}

#[tokio::test]
async fn a_candidate_may_change_only_the_prompt_but_must_change_something() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(|_| Answer::text("Hi")).await);
    t.connection(&provider).await;
    let (admin, page) = open(&t).await;
    let models = [("baseline_model", "big-1"), ("candidate_model", "big-1"), ("baseline_system", "Think it through.")];
    let page = admin.send_form(&page, PAIR, &models).await.ok();
    admin.send_form(&page, PAIR, &[SAVE]).await.shows("another model or another prompt");
    admin.follow_form(&page, PAIR, &[("candidate_system", "Be brief."), SAVE]).await;
    let changes = drafts::get(&t.app, &t.owner, 2).await.unwrap().changes;
    assert_eq!(changes.iter().map(|change| change.after.as_deref()).collect::<Vec<_>>(), [Some("Be brief.")]);
}

#[tokio::test]
async fn a_second_provider_leads_back_to_the_pair_with_its_catalog_prices() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(|_| Answer::text("Hi")).await);
    t.connection(&provider).await;
    let (admin, page) = open(&t).await;
    let so_far = [("baseline_model", "big-1"), ("baseline_system", "Be kind."), ("connect_another", "true")];
    let form = admin.follow_form(&page, PAIR, &so_far).await;
    let page = admin.follow_form(&form, "main form", &[("base_url", &provider.url), ("secret", "sk-test")]).await;
    assert_eq!(page.attributes("[name=baseline_model]", "value"), ["big-1"]);
    assert_eq!(page.select("[name=baseline_system]"), ["Be kind."]);
    let (names, ids) =
        (page.select("#f-candidate_connection option"), page.attributes("#f-candidate_connection option", "value"));
    let added = &ids[names.iter().position(|name| name == "OpenAI").unwrap()];
    let page =
        admin.send_form(&page, PAIR, &[("candidate_connection", added), ("candidate_model", "gpt-4o-mini")]).await.ok();
    assert_eq!(page.shows("These are the list prices").attributes("[name=candidate_input]", "value"), ["0.15"]);
}

#[tokio::test]
async fn an_old_form_does_not_restore_a_price_that_was_corrected_meanwhile() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(|_| Answer::text("Hi")).await);
    let connection = t.connection(&provider).await;
    let (admin, page) = open(&t).await;
    let old = admin.send_form(&page, PAIR, &[("baseline_model", "big-1"), ("candidate_model", "small-1")]).await.ok();
    t.bound(connection, "small-1", "0.77", "3").await;

    let refused = admin.send_form(&old, PAIR, &[SAVE]).await;
    assert_eq!(refused.status, 409);
    assert_eq!(refused.attributes("[name=candidate_input]", "value"), ["0.77"]);
    admin.follow_form(&refused, PAIR, &[SAVE]).await;
    assert_eq!(draft_names(&t).await, ["small-1", "big-1"]);
}
