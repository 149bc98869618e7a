use switchproof_domain::team::access::Role;

use super::{HOME, MEMBERS, is_signed_in};
use crate::support::TestApp;

#[tokio::test]
async fn pages_are_strict_and_uncached_and_assets_are_small_and_immutable() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    let page = viewer.page(HOME).await.ok();
    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    assert_eq!((page.header("cache-control"), page.header("x-content-type-options")), ("no-store", "nosniff"));

    let mut weight = 0;
    for asset in [page.attributes("link", "href"), page.attributes("script[defer]", "src")].concat() {
        let reply = t.anonymous().page(&asset).header("accept-encoding", "gzip").await.ok();
        assert!(reply.header("cache-control").contains("immutable"));
        weight += reply.bytes.len();
    }
    assert!((10_000..50_000).contains(&weight), "{weight} bytes");
}

#[tokio::test]
async fn every_section_of_the_navigation_opens_and_marks_itself() {
    let t = TestApp::with(|settings| settings.demo = true).await;
    let viewer = t.person(Role::Viewer, false).await;
    let sections = viewer.page(HOME).await.attributes(".side-inner > nav a", "href");
    assert_eq!(sections.len(), 7);
    for section in sections {
        let first = viewer.page(&section).await.ok();
        let marked = first.shows("simulated provider").attributes(".side-inner > nav [aria-current]", "href");
        assert_eq!(marked, [section.as_str()]);
        for tab in first.attributes(".tabs a", "href") {
            let page = viewer.page(&tab).await.ok();
            assert_eq!(page.attributes(".side-inner > nav [aria-current]", "href"), marked);
            assert_eq!(page.attributes(".tabs [aria-current]", "href"), [tab]);
        }
    }
    t.anonymous().page("/sign-in").await.shows("simulated provider");
}

#[tokio::test]
async fn a_form_from_another_site_is_not_carried_out() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    for (header, value) in [("sec-fetch-site", "cross-site"), ("origin", "https://example.com")] {
        assert_eq!(viewer.submit("/sign-out", &[]).header(header, value).await.shows("another site").status, 403);
    }
    assert!(is_signed_in(&viewer).await);
    viewer.submit("/sign-out", &[]).header("origin", &t.url).await.redirect();
}

#[tokio::test]
async fn mistakes_get_a_page_that_says_so() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    for path in ["/nowhere", "/e/not-an-id", "/e/env_000000000000", "/e/{env}/settings/members/not-an-id"] {
        assert_eq!(owner.page(path).await.shows("Nothing here").status, 404);
    }
    assert_eq!(owner.submit("/e/{env}/settings", &[]).await.shows("does not take that method").status, 405);
    assert_eq!(owner.page(&format!("{MEMBERS}?cursor=x")).await.shows("“x” is not a whole number").status, 422);
    let long = "x".repeat(2 * 1024 * 1024);
    assert_eq!(owner.submit("/e/{env}/account", &[("name", &long)]).await.shows("at most 2 MB").status, 413);

    let refused = t.person(Role::Viewer, false).await.page("/e/{env}/settings/audit").await;
    refused.shows("It takes the owner role").shows("See who holds what").shows(refused.header("x-request-id"));
}

#[tokio::test]
async fn a_message_shows_once_after_its_redirect() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    let next = viewer.submit("/e/{env}/account", &[("name", "Ada")]).await.redirect();
    assert_eq!(viewer.page(&next).await.select("#flash"), ["Your name is saved."]);
    assert_eq!(viewer.page(&next).await.select("#flash"), [""]);
}

#[tokio::test]
async fn htmx_gets_a_page_without_its_shell_and_errors_take_the_pages_place() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    let partial = viewer.page(MEMBERS).header("hx-request", "true").await.ok();
    assert_eq!((partial.select("main table").len(), partial.select(".side").len()), (1, 0));
    assert_eq!(
        viewer.page("/e/{env}/settings/audit").header("hx-request", "true").await.header("hx-retarget"),
        "#main"
    );
    assert_eq!(t.anonymous().page(MEMBERS).header("hx-request", "true").await.header("hx-refresh"), "true");
}
