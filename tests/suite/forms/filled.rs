//! A form as a browser holds it, which can be sent more than once and by anyone.

use itertools::Itertools;
use scraper::{ElementRef, Html, Selector};

use crate::support::{Call, Caller, Reply};

#[derive(Clone, Debug, PartialEq)]
pub struct Filled {
    pub address: String,
    pub fields: Vec<(String, String)>,
}

impl Filled {
    /// Finds the form that posts to a route, with its main button pressed. `here` is the page's own address.
    pub fn find(page: &Reply, here: &str, route: &str) -> Self {
        let document = Html::parse_document(&page.text);
        let buttons = document.select(&selector("button:not([type=button], [disabled])")).collect_vec();
        let is_primary = |button: &ElementRef<'_>| button.value().classes().contains(&"primary");
        let main_first =
            buttons.into_iter().sorted_by_key(|button| (!is_primary(button), button.attr("formnovalidate").is_some()));
        let found =
            main_first.filter_map(|button| Self::pressing(&document, button, here)).find(|form| form.posts_to(route));
        found.unwrap_or_else(|| panic!("status {}, and no form for {route} in: {:?}", page.status, page.select("main")))
    }

    fn pressing(document: &Html, button: ElementRef<'_>, here: &str) -> Option<Self> {
        let form = match button.attr("form") {
            Some(id) => document.select(&selector(&format!("form#{id}"))).next()?,
            None => button.ancestors().filter_map(ElementRef::wrap).find(|parent| parent.value().name() == "form")?,
        };
        button.attr("formmethod").or(form.attr("method")).filter(|method| *method == "post")?;
        let controls = selector("input:not([type=checkbox], [type=radio]), input[checked], select, textarea");
        let field = |control: ElementRef<'_>| Some((control.attr("name")?.to_owned(), value_of(control)));
        let address = button.attr("formaction").or(form.attr("action")).unwrap_or(here).to_owned();
        Some(Self { address, fields: form.select(&controls).chain([button]).filter_map(field).collect() })
    }

    fn posts_to(&self, route: &str) -> bool {
        let path = self.address.split('?').next().unwrap();
        path.split('/')
            .zip_longest(route.split('/'))
            .all(|pair| pair.both().is_some_and(|(segment, pattern)| segment == pattern || pattern.starts_with('{')))
    }

    /// Types a query string's values over the form's own. A blank one unticks a box.
    pub fn typing(mut self, typed: &str) -> Self {
        let typed = pairs(typed);
        self.fields.retain(|(name, _)| typed.iter().all(|(typed, _)| typed != name));
        self.fields.extend(typed.into_iter().filter(|(_, value)| !value.is_empty()));
        self
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        self.fields.iter().filter(|(field, _)| field == name).map(|(_, value)| value.as_str()).collect()
    }

    #[track_caller]
    pub fn assert_holds(&self, typed: &str) {
        let wanted = self.clone().typing(typed);
        for (name, _) in pairs(typed) {
            assert_eq!(self.values(&name), wanted.values(&name), "{name} was not kept");
        }
    }

    pub fn send(&self, caller: &Caller) -> Call {
        caller.submit(&self.address, &self.fields.iter().map(|(name, value)| (&**name, &**value)).collect_vec())
    }
}

pub fn pairs(query: &str) -> Vec<(String, String)> {
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn selector(css: &str) -> Selector {
    Selector::parse(css).unwrap()
}

fn value_of(control: ElementRef<'_>) -> String {
    let option = |css| control.select(&selector(css)).next();
    let holder = option("option[selected]").or_else(|| option("option")).unwrap_or(control);
    holder.attr("value").map_or_else(|| holder.text().collect(), str::to_owned)
}

/// Opens an address and follows its redirects. Returns the page and where it is.
pub async fn open(caller: &Caller, address: &str) -> (Reply, String) {
    let mut address = address.to_owned();
    loop {
        let page = caller.page(&address).await;
        if page.status != 303 {
            return (page, address);
        }
        address = page.redirect();
    }
}

/// Opens a page, and finds the form on it that posts to a route.
pub async fn form_on(caller: &Caller, address: &str, route: &str) -> Filled {
    let (page, here) = open(caller, address).await;
    Filled::find(&page, &here, route)
}
