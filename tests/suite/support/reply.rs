//! A whole response, with the assertions that tests make about it.

use bytes::Bytes;
use itertools::Itertools;
use reqwest::{Response, header::HeaderMap};
use scraper::{ElementRef, Html, Selector};
use serde_json::Value;
use switchproof_domain::refusal::Code;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub text: String,
}

impl Reply {
    pub async fn read(response: Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap();
        Self { status, headers, text: String::from_utf8_lossy(&bytes).into_owned(), bytes }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.status), "status {}: {}", self.status, self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("status {}, not JSON: {}", self.status, self.text))
    }

    /// The envelope's data, of an answer that must have succeeded.
    #[track_caller]
    pub fn data(self) -> Value {
        self.ok().json()["data"].take()
    }

    /// Asserts an API refusal with this code and its status, and returns its sentence.
    #[track_caller]
    pub fn refused(&self, code: Code) -> String {
        let problem = self.json();
        assert_eq!((problem["type"].as_str(), self.status), (Some(code.as_str()), code.status()), "{problem}");
        assert_eq!(self.header("content-type"), "application/problem+json");
        problem["detail"].as_str().unwrap().to_owned()
    }

    /// Empty when absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Asserts a redirect, and returns where it leads.
    #[track_caller]
    pub fn redirect(&self) -> String {
        assert!((300..400).contains(&self.status), "status {}: {}", self.status, self.text);
        self.header("location").to_owned()
    }

    /// The text of each element that matches, with its white space collapsed.
    pub fn select(&self, css: &str) -> Vec<String> {
        self.elements(css, |element| Some(element.text().collect::<String>().split_whitespace().join(" ")))
    }

    /// An attribute of each element that matches and has it.
    pub fn attributes(&self, css: &str, name: &str) -> Vec<String> {
        self.elements(css, |element| element.attr(name).map(str::to_owned))
    }

    /// Asserts that a person reading the page would see this.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        let page = self.select("body").concat();
        assert!(page.contains(text), "status {}, and no “{text}” in: {page}", self.status);
        self
    }

    fn elements(&self, css: &str, read: impl Fn(ElementRef<'_>) -> Option<String>) -> Vec<String> {
        Html::parse_document(&self.text).select(&Selector::parse(css).unwrap()).filter_map(read).collect()
    }
}
