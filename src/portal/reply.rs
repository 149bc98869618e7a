//! What a handler answers with: a page, a redirect with a message, a file or a failure.

use askama::Template;
use axum::{
    Extension,
    body::Body,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
};
use serde::{Deserialize, Serialize};
use switchproof_domain::refusal::{Code, Refusal};

use super::Form;
use crate::app;

pub type Reply = Result<Response, Failure>;

/// Carries a refusal to the middleware, which knows enough about the request to make a page of it.
#[derive(Clone, Debug)]
pub struct Failure(pub(super) Refusal);

impl<E: Into<app::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let mut refusal = error.into().into_refusal();
        if let Some(detail) = refusal.page_detail.take() {
            refusal.detail = detail;
        }
        Self(refusal)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (status_of(self.0.code), Extension(self)).into_response()
    }
}

pub(super) fn status_of(code: Code) -> StatusCode {
    StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl Form {
    /// Shows the form's page again under the refusal's status, with what was typed and the field at fault marked.
    pub async fn refused<F: Future<Output = Reply>>(
        self,
        error: impl Into<app::Error>,
        page: impl FnOnce(Self) -> F,
    ) -> Reply {
        let Failure(refusal) = Failure::from(error);
        let status = status_of(refusal.code);
        let mut response = page(self.with_refusal(refusal)).await?;
        *response.status_mut() = status;
        Ok(response)
    }
}

/// This message opens the next page.
#[derive(Clone, Serialize, Deserialize)]
pub struct Flash {
    pub tone: String,
    pub message: String,
}

pub fn render(page: impl Template) -> Reply {
    Ok(Html(page.render().map_err(anyhow::Error::from)?).into_response())
}

pub fn redirect(to: impl AsRef<str>) -> Reply {
    Ok(Redirect::to(to.as_ref()).into_response())
}

/// Goes to a page that opens with this good news. The message is stored, so it must hold no content or secret.
pub fn done(to: impl AsRef<str>, message: impl Into<String>) -> Reply {
    Ok((Extension(Flash { tone: "good".into(), message: message.into() }), redirect(to)).into_response())
}

/// Works like [`done`], for news that is not good.
pub fn warned(to: impl AsRef<str>, message: impl Into<String>) -> Reply {
    Ok((Extension(Flash { tone: "warn".into(), message: message.into() }), redirect(to)).into_response())
}

/// Answers with a file to save. Its name is ours, never something typed.
pub fn download(name: &str, content_type: &'static str, body: impl Into<Body>) -> Reply {
    let disposition = format!("attachment; filename=\"{name}\"");
    Ok(([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)], body.into())
        .into_response())
}
