//! Pages leave the API's vocabulary to the API, and round their amounts.

use std::collections::{BTreeSet, HashMap, VecDeque};

use itertools::Itertools;
use regex::Regex;
use scraper::{Html, Selector};
use switchproof_domain::{providers::call::Reason, refusal::Code};
use tempfile::TempDir;

use crate::{demo::Demo, support::Reply};

const JARGON: &str = r"(?i)\b(epochs?|bounds?|heads?|cells?|arms?)\b";
/// This is a third decimal from a dollar up, or a fourth significant digit below.
const FALSE_PRECISION: &str = r"\$([1-9][\d,]*\.\d{3}|0\.0*[1-9]\d{3})";
/// The demo has fewer runs than this, and each is graded in its own way.
const PAGES_OF_EACH_RUN_KIND: usize = 16;

/// Returns what a person reads or hears of a page, a piece at a time. A rounded amount's title is its exact figure.
fn wording(page: &Reply) -> Vec<String> {
    let (document, body) = (Html::parse_document(&page.text), Selector::parse("body").unwrap());
    let text = document.select(&body).flat_map(|body| body.text()).map(str::to_owned);
    let attributes = ["title", "aria-label", "placeholder", "data-confirm"];
    text.chain(attributes.into_iter().flat_map(|name| page.attributes(":not(.rounded)", name))).collect()
}

#[tokio::test]
async fn no_page_of_the_demo_has_jargon_or_false_precision() {
    let dir = TempDir::new().unwrap();
    let demo = Demo::start(dir.path(), None).await;
    let owner = demo.owner().await;
    let unwanted = Regex::new(&format!("{JARGON}|{FALSE_PRECISION}")).unwrap();
    let particulars = Regex::new(r"/([a-z]+_[a-z0-9]{10,}|\d+)\b|=[^&]*").unwrap();

    let mut waiting = VecDeque::from(owner.page("/e/{env}").await.attributes("a[href^='/e/']", "href"));
    let (mut seen, mut visits, mut found) = (BTreeSet::new(), HashMap::<String, usize>::new(), BTreeSet::new());
    while let Some(link) = waiting.pop_front() {
        let path = link.split('#').next().unwrap().to_owned();
        // Each environment has its own kinds of page, since only one of them has rollouts.
        let (environment, rest) = path[3..].split_once('/').unwrap_or((&path[3..], ""));
        let kind = format!("{environment}/{}", particulars.replace_all(rest, ""));
        let is_of_a_run = kind.ends_with("/runs") || kind.ends_with("/report.html") || kind.ends_with("/rollouts");
        let is_page = !rest.starts_with("api") && (!rest.contains("export") || rest.ends_with("report.html"));
        let count = visits.entry(kind.clone()).or_default();
        if !is_page || *count >= if is_of_a_run { PAGES_OF_EACH_RUN_KIND } else { 1 } || !seen.insert(path.clone()) {
            continue;
        }
        *count += 1;
        let page = owner.page(&path).await;
        if page.status == 303 {
            waiting.push_back(page.redirect());
            continue;
        }
        let page = page.ok();
        let faulty = wording(&page).into_iter().filter(|piece| unwanted.is_match(piece));
        found.extend(faulty.map(|piece| format!("{kind}: {}", piece.split_whitespace().join(" "))));
        waiting.extend(page.attributes("a[href^='/e/']", "href"));
    }
    assert!(seen.len() > 80, "only {} pages were reached", seen.len());
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn no_refusal_or_reason_has_jargon() {
    let jargon = Regex::new(JARGON).unwrap();
    let refusals = Code::ALL.iter().map(|code| code.sentence());
    for sentence in refusals.chain(Reason::ALL.iter().map(|reason| reason.sentence())) {
        assert!(!jargon.is_match(sentence), "{sentence}");
    }
}
