use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::multipart::{Form, Part};
use serde_json::json;
use switchproof::app::runs::plans;
use switchproof_domain::{refusal::Code, team::access::Role};

use super::{calls_to, fair, pairwise_rig, results, save_judge};
use crate::support::{Answer, JUDGE, Sent, page_of, press};

/// The judge catches the first wrong answer, and passes the second.
pub const KNOWN: &str = "input,answer,other,verdict
question 7.,answer 7. Truly.,answer 7.,pass
question 8.,No.,answer 8.,fail
question 9.,answer 9. And a lie.,answer 9.,FAIL
";

#[tokio::test]
async fn a_judges_page_takes_known_verdicts_and_a_bar_can_hold_the_judge_to_them() {
    let has_failed = AtomicBool::new(false);
    let fails_once = move |sent: &Sent| sent.is(JUDGE, 8) && !has_failed.swap(true, Ordering::Relaxed);
    let mut rig = pairwise_rig(4, move |sent| if fails_once(sent) { Answer::error(400) } else { fair(sent) }).await;
    rig.plan.rule.as_mut().unwrap().max_wrong_passed_percent = Some(25);
    let blockers = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().blockers;
    assert!(blockers[0].detail.contains("file of known verdicts"));

    let id = save_judge(&rig, json!({"mode": "pairwise"}), json!([])).await.id.unwrap();
    let (admin, address) = (rig.t.person(Role::Admin, true).await, format!("/e/{{env}}/scorers/{id}"));
    let upload = |text: String| {
        admin.upload(
            &format!("{address}/known-verdicts/file"),
            Form::new().part("file", Part::text(text).file_name("known.csv")),
        )
    };
    for (old, new, complaint) in [
        ("FAIL", "maybe", "Line 4: its verdict is neither pass nor fail"),
        ("other", "another", "Answer 1 has no"),
        ("verdict", "grade", "The file has no"),
    ] {
        upload(KNOWN.replace(old, new)).await.shows(complaint);
    }
    upload(KNOWN.to_owned()).await.redirect();
    assert_eq!(rig.provider.count(), 0);
    for (offer, calls) in [("6 paid calls", 6), ("1 paid call", 7)] {
        let page = admin.page(&address).await.ok();
        press(&admin, page.shows(offer), "Ask the judge about them", &[]).await.redirect();
        assert_eq!(calls_to(&rig, JUDGE), calls);
    }
    admin.page(&address).await.ok().shows("1 of 2").shows("95% interval 9% to 91%");

    let run = rig.run().await;
    assert_eq!((results(&rig, run).await["outcome"].take(), rig.provider.count()), (json!("not_enough_evidence"), 7));
    admin.page(&page_of(run, "")).await.ok().shows("The judge passed 1 of 2 known wrong answers");
    rig.plan.rule.as_mut().unwrap().max_wrong_passed_percent = Some(50);
    assert_eq!(results(&rig, rig.run().await).await["outcome"], "meets_bar");

    let all_right = json!({"answers": [{"input": "q", "answer": "a", "other": "b", "verdict": "pass"}]});
    admin.put(&format!("/scorers/{id}/known-verdicts"), all_right).await.refused(Code::InvalidRequest);
}
