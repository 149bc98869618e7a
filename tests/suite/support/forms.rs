//! Forms sent as a browser sends them: with the fields that the page put in them.

use scraper::{ElementRef, Html, Selector};
use switchproof::app::runs::RunRef;

use super::{Caller, Reply, caller::Call, path_of};

/// A page of a run.
pub fn page_of(run: RunRef, rest: &str) -> String {
    format!("/e/{{env}}{}", path_of(run, rest))
}

/// Presses the button with these words.
pub fn press(caller: &Caller, page: &Reply, words: &str, typed: &[(&str, &str)]) -> Call {
    let document = Html::parse_document(&page.text);
    let button = document.select(&selector("main button")).find(|button| text_of(*button).contains(words));
    let button = button.unwrap_or_else(|| panic!("no button “{words}” in {}", page.text));
    let form = button.ancestors().filter_map(ElementRef::wrap).find(|parent| parent.value().name() == "form").unwrap();
    caller.send(form, Some(button), typed)
}

fn selector(css: &str) -> Selector {
    Selector::parse(css).unwrap()
}

fn text_of(element: ElementRef<'_>) -> String {
    element.text().collect()
}

fn value_of(control: ElementRef<'_>) -> String {
    let option = |css| control.select(&selector(css)).next();
    let holder = option("option[selected]").or_else(|| option("option")).unwrap_or(control);
    holder.attr("value").map_or_else(|| text_of(holder), str::to_owned)
}

impl Caller {
    /// Sends the first form that matches.
    pub fn send_form(&self, page: &Reply, css: &str, typed: &[(&str, &str)]) -> Call {
        let document = Html::parse_document(&page.text);
        let form = document.select(&selector(css)).next().unwrap_or_else(|| panic!("no {css} in {}", page.text));
        self.send(form, None, typed)
    }

    /// What is `typed` replaces the page's own fields of that name.
    fn send(&self, form: ElementRef<'_>, button: Option<ElementRef<'_>>, typed: &[(&str, &str)]) -> Call {
        let controls = selector("input:not([type=checkbox], [type=radio]), input[checked], select, textarea");
        let named = |control| ElementRef::attr(&control, "name").map(|name| (name, value_of(control)));
        let own: Vec<_> = form.select(&controls).chain(button).filter_map(named).collect();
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
