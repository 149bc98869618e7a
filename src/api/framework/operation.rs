//! Declares an operation once, as both a route and an entry of the OpenAPI document.

use std::sync::{Arc, OnceLock};

use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
    routing::on,
};
use futures_util::future::BoxFuture;
use switchproof_domain::refusal::Refusal;
use utoipa::openapi::{HttpMethod, Paths};
use utoipa_axum::PathItemExt;

use super::{
    caller,
    declaration::Declaration,
    document::{Entry, Schemas},
    incoming::Incoming,
    input::Input,
    reply::{self, Envelope, Output},
};
use crate::app::{Access, App, Result};

macro_rules! methods {
    ($($function:ident $method:ident),*) => {$(
        pub fn $function(path: &'static str, id: &'static str, kind: &'static str) -> Declaration {
            let (method, status) = (HttpMethod::$method, StatusCode::OK);
            Declaration { method, path, id, kind, status, about: "", refusals: Vec::new(), scoped: true }
        }
    )*};
}

methods!(get Get, post Post, put Put, patch Patch, delete Delete);

impl Declaration {
    pub fn to<Inputs, H: Handler<Inputs>>(self, handler: H) -> Operation {
        let run = Box::new(move |app, access, incoming, envelope| handler.run(app, access, incoming, envelope));
        Operation { declaration: self, describe: H::describe, query_names: OnceLock::new(), run }
    }
}

type BoxedHandler = Box<dyn Fn(App, Access, Incoming, Envelope) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

/// An operation is described only when asked, since building every schema would take most of a start's time and memory.
pub struct Operation {
    declaration: Declaration,
    describe: fn(&mut Entry),
    query_names: OnceLock<Vec<String>>,
    run: BoxedHandler,
}

impl Operation {
    fn entry(&self) -> Entry {
        let mut entry = Entry::new(&self.declaration);
        (self.describe)(&mut entry);
        entry
    }

    /// Returns its part of the OpenAPI document.
    pub fn document(&self) -> (Schemas, Paths) {
        self.entry().finish(&self.declaration)
    }

    /// Adds its route. This is not generic, so that axum's routing is compiled once and not for every handler.
    pub fn add_to(self, router: Router<App>) -> Router<App> {
        let (path, filter) = (self.declaration.full_path(), self.declaration.method.to_method_filter());
        let operation = Arc::new(self);
        let handler = move |State(app), request| async move {
            operation.answer(app, request).await.unwrap_or_else(|error| reply::problem(error.into_refusal()))
        };
        router.route(&path, on(filter, handler))
    }

    async fn answer(&self, app: App, request: Request) -> Result<Response> {
        let mut incoming = Incoming::new(request, self.declaration.not_found()).await;
        let access = caller::verify(&app, &mut incoming, self.declaration.scoped).await?;
        self.require_known_parameters(incoming.query())?;
        let Declaration { kind, status, .. } = self.declaration;
        (self.run)(app, access, incoming, Envelope { kind, status }).await
    }

    fn require_known_parameters(&self, query: &str) -> Result<()> {
        for (name, _) in url::form_urlencoded::parse(query.as_bytes()) {
            let known = self.query_names.get_or_init(|| self.entry().query_names());
            if !known.iter().any(|known| *known == name) {
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                let detail = format!("Unknown query parameter `{name}`. This operation takes: {known}.");
                return Err(Refusal::invalid(detail).at(&name).into());
            }
        }
        Ok(())
    }
}

/// An `async fn(App, Access, inputs…) -> app::Result<impl Output>`.
pub trait Handler<Inputs>: Copy + Send + Sync + 'static {
    fn describe(entry: &mut Entry);
    fn run(self, app: App, access: Access, from: Incoming, to: Envelope) -> BoxFuture<'static, Result<Response>>;
}

macro_rules! handler {
    ($($input:ident)*) => {
        impl<F, Answer, Data, $($input: Input),*> Handler<($($input,)*)> for F
        where
            F: Fn(App, Access, $($input),*) -> Answer + Copy + Send + Sync + 'static,
            Answer: Future<Output = Result<Data>> + Send,
            Data: Output,
        {
            fn describe(entry: &mut Entry) {
                $($input::describe(entry);)*
                Data::describe(entry);
            }

            #[allow(unused_mut, unused_variables, reason = "a handler may take no input")]
            fn run(self, app: App, access: Access, mut from: Incoming, to: Envelope) -> BoxFuture<'static, Result<Response>> {
                Box::pin(async move { Ok(self(app, access, $($input::read(&mut from).await?),*).await?.reply(to)) })
            }
        }
    };
}

handler!();
handler!(A);
handler!(A B);
handler!(A B C);
