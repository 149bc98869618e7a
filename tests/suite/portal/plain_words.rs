//! Pages leave the API's vocabulary to the API, and round their amounts.

use std::collections::{BTreeSet, HashMap, VecDeque};

use itertools::Itertools;
use regex::Regex;
use scraper::{Html, Selector};
use switchproof_domain::{providers::call::Reason, refusal::Code};
use tempfile::TempDir;

use crate::demo::Demo;

const JARGON: &str = r"(?i)\b(epochs?|bounds?|heads?|cells?|arms?)\b";
/// This is a third decimal from a dollar up, or a fourth significant digit below.
const FALSE_PRECISION: &str = r"\$([1-9][\d,]*\.\d{3}|0\.0*[1-9]\d{3})";
/// The demo has fewer runs than this, and each is graded in its own way.
const PAGES_OF_EACH_RUN_KIND: usize = 16;

/// Returns what a person reads or hears of a page, a piece at a time. A rounded amount's title is its exact figure.
fn wording(page: &Html) -> Vec<&str> {
    let mut pieces: Vec<_> = page.select(&selector("body")).flat_map(|body| body.text()).collect();
    for element in page.select(&selector("body :not(.rounded)")) {
        pieces.extend(
            ["title", "aria-label", "placeholder", "data-confirm"].map(|name| element.attr(name).unwrap_or("")),
        );
    }
    pieces
}

fn selector(css: &str) -> Selector {
    Selector::parse(css).unwrap()
}

#[tokio::test]
async fn no_page_of_the_demo_has_jargon_or_false_precision() {
    let dir = TempDir::new().unwrap();
    let demo = Demo::start(dir.path(), None).await;
    let owner = demo.owner().await;
    let unwanted = Regex::new(&format!("{JARGON}|{FALSE_PRECISION}")).unwrap();
    let particulars = Regex::new(r"\b([a-z]+_[a-z0-9]{10,}|\d+)\b|\?.*").unwrap();

    let mut waiting = VecDeque::from(owner.page("/e/{env}").await.attributes("a[href^='/e/']", "href"));
    let (mut seen, mut visits, mut found) = (BTreeSet::new(), HashMap::<String, usize>::new(), BTreeSet::new());
    while let Some(link) = waiting.pop_front() {
        let path = link.split('#').next().unwrap().to_owned();
        // Each environment has its own kinds of page, since only one of them has rollouts.
        let (environment, rest) = path[3..].split_once('/').unwrap_or((&path[3..], ""));
        let kind = format!("{environment}/{}", particulars.replace_all(rest, ""));
        let is_of_a_run = ["/runs/", "/report.html", "/rollouts/"].iter().any(|end| kind.ends_with(end));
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
        let page = Html::parse_document(&page.ok().text);
        let faulty = wording(&page).into_iter().filter(|piece| unwanted.is_match(piece));
        found.extend(faulty.map(|piece| format!("{kind}: {}", piece.split_whitespace().join(" "))));
        waiting
            .extend(page.select(&selector("a[href^='/e/']")).filter_map(|link| link.attr("href")).map(str::to_owned));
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
