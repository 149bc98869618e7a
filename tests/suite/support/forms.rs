//! Forms sent as a browser sends them: with the fields that the page put in them.

use scraper::{ElementRef, Html, Selector};
use switchproof::app::runs::RunRef;

use super::{Caller, Reply, caller::Call, path_of};

/// A page of a run.
pub fn page_of(run: RunRef, rest: &str) -> String {
    format!("/e/{{env}}{}", path_of(run, rest))
}

impl Caller {
    /// Sends the first form that matches. What is `typed` replaces the page's own fields of that name.
    pub fn send_form(&self, page: &Reply, css: &str, typed: &[(&str, &str)]) -> Call {
        let select = |css| Selector::parse(css).unwrap();
        let document = Html::parse_document(&page.text);
        let form = document.select(&select(css)).next().unwrap_or_else(|| panic!("no {css} in {}", page.text));
        let value = |field: ElementRef<'_>| match field.value().name() {
            "textarea" => Some(field.text().collect()),
            "select" => field.select(&select("[selected]")).next()?.attr("value").map(str::to_owned),
            _ => field.attr("value").map(str::to_owned),
        };
        let controls = select("textarea, select, input:not([type=radio]):not([type=checkbox]), input[checked]");
        let own: Vec<_> = form.select(&controls).filter_map(|field| field.attr("name").zip(value(field))).collect();
        let kept = own.iter().filter(|field| typed.iter().all(|typed| typed.0 != field.0));
        let fields: Vec<_> = kept.map(|(name, value)| (*name, value.as_str())).chain(typed.iter().copied()).collect();
        self.submit(form.attr("action").unwrap(), &fields)
    }

    /// Sends a form that must be taken, and gets the page that it leads to.
    pub async fn follow_form(&self, page: &Reply, css: &str, typed: &[(&str, &str)]) -> Reply {
        self.page(&self.send_form(page, css, typed).await.redirect()).await.ok()
    }

    /// Follows the first link that matches.
    pub async fn follow_link(&self, page: &Reply, css: &str) -> Reply {
        self.page(&page.attributes(css, "href")[0]).await.ok()
    }
}
