//! From the one form to the one sentence.

use switchproof::app::{
    providers::connections,
    releases::drafts,
    traffic::{metering, serving},
};
use switchproof_domain::team::access::Role;

use super::*;
use crate::support::{BIG, eventually, press};

#[tokio::test]
async fn ticked_models_become_drafts_and_the_answer_is_one_sentence() {
    let rig = Rig::labeled(CASES, script).await;
    rig.t.bound(rig.connection, TINY, "0.1", "0.4").await;
    rig.t.bound(rig.connection, WORDY, "0.2", "1").await;
    let application = rig.t.runtime_key().await;
    serving::refresh(&rig.t.app).await.unwrap();
    application.chat(json!({"model": "any", "messages": [{"role": "user", "content": "Hello"}]})).await.ok();

    let admin = rig.t.person(Role::Admin, true).await;
    let form = admin.page(&format!("/e/{{env}}{}", rig.path("/shortlists/new"))).await.ok();
    let (draft, models) = (rig.draft.to_string(), [TINY, WORDY].map(|model| format!("{} {model}", rig.connection)));
    assert_eq!(form.attributes("[name=candidates]", "value"), [draft.as_str()]);
    assert_eq!(form.attributes("[name=models]", "value")[..2], models, "from the cheapest up, without what is live");
    press(&admin, &form, "Review the shortlist", &[("candidates", &draft)]).await.shows("2 to 12 candidates");

    let ticked = [("candidates", &*draft), ("models", &*models[0]), ("models", &*models[1])];
    let bar = [("max_drop_points", "25"), ("min_pass_count", ""), ("match_baseline", "false")];
    let typed = [&ticked[..], &bar].concat();
    press(&admin, &form, "Review the shortlist", &[&typed[..], &[("concurrency", "3")]].concat()).await.redirect();
    let review = press(&admin, &form, "Review the shortlist", &typed).await.redirect();
    assert_eq!(drafts::list(&rig.t.app, &rig.t.owner, Default::default()).await.unwrap().items.len(), 4);
    let (one_tab, other_tab) = (admin.page(&review).await.ok(), admin.page(&review).await.ok());
    let address = admin.send_form(&one_tab, "#start", &[]).await.redirect();
    assert_eq!(admin.send_form(&other_tab, "#start", &[]).await.redirect(), address);
    admin.page(&review).await.shows("Already bought");

    let page = eventually(async || {
        metering::flush(&rig.t.app).await.ok();
        Some(admin.page(&address).await).filter(|page| page.text.contains("a month"))
    })
    .await;
    // One request in under a day saves 210,000 nano-USD, and a month is thirty of those.
    let sentence = page.select("#answer-sentence").remove(0);
    assert!(sentence.starts_with(&format!("{SMALL} meets your bar and costs 75.0% less than {BIG}, which saves")));
    assert!(sentence.contains("about $0.0063 a month on today’s traffic. It is at most"), "{sentence}");
    page.shows("Worse by more than 25 points").shows("Not needed").shows("chosen from 3 candidates");
    assert_eq!(page.select(".shortlist-chart .plot-number").len(), 3);
    for list in ["", "/comparisons", &rig.path("")] {
        assert!(admin.page(&format!("/e/{{env}}{list}")).await.attributes("a", "href").contains(&address), "{list}");
    }
    assert!(!rig.t.person(Role::Viewer, false).await.page(&address).await.ok().text.contains("Try the rest"));

    press(&admin, &page, "Try the rest", &[]).await.redirect();
    eventually(async || {
        (admin.page(&address).await.select("#answer tbody .badge")[2] == "Meets the bar").then_some(())
    })
    .await;
}

#[tokio::test]
async fn cheaper_models_come_from_the_catalog_and_ticking_one_confirms_its_price() {
    let listed = ["gpt-6-luna", "gpt-4.1-mini", "text-embedding-3-small", "o1-pro", "unknown-1"];
    let models = json!({"data": listed.map(|id| json!({"id": id}))});
    let rig = Rig::labeled(4, move |_| Answer::raw(200, &models)).await;
    let new = json!({"name": "OpenAI", "dialect": "openai", "base_url": rig.provider.url, "secret": "sk-x", "grants": ["comparison"]});
    let openai = connections::create(&rig.t.app, &rig.t.owner, typed(new)).await.unwrap().connection_id;

    let admin = rig.t.person(Role::Admin, true).await;
    let form = admin.page(&format!("/e/{{env}}{}", rig.path("/shortlists/new"))).await.ok();
    let offered = form.attributes(&format!("[name=models][value^={openai}]"), "value");
    assert_eq!(offered, [format!("{openai} gpt-6-luna")], "not one that shuts down, embeds, or costs more");
    let price =
        form.shows("Ticking confirms this").select(&format!("tr:has([value^={openai}]) .narrow-only")).remove(0);
    let ticked = [("candidates", &*rig.draft.to_string()), ("models", &*offered[0])];
    let review = press(&admin, &form, "Review the shortlist", &ticked).await.redirect();
    admin.page(&review).await.shows("Ready to start").shows(&format!("gpt-6-luna {price}"));
}
