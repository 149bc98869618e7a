//! The embedded styles, scripts and icon, each at an address that changes with its content.

use std::sync::LazyLock;

use axum::{Router, http::header, routing::get};
use itertools::Itertools;
use rust_embed::Embed;
use switchproof_domain::digest::Digest;

use crate::app::App;

#[derive(Embed)]
#[folder = "static"]
struct Files;

pub static STYLES: LazyLock<Asset> = LazyLock::new(|| Asset::join(".css", "text/css; charset=utf-8"));
pub static SCRIPTS: LazyLock<Asset> = LazyLock::new(|| Asset::join(".js", "text/javascript; charset=utf-8"));
pub static ICON: LazyLock<Asset> = LazyLock::new(|| Asset::join(".svg", "image/svg+xml"));

/// Every file of one kind, in the order of their paths.
pub struct Asset {
    pub url: String,
    content_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Asset {
    fn join(extension: &str, content_type: &'static str) -> Self {
        let paths = Files::iter().filter(|path| path.ends_with(extension)).sorted();
        let bytes = paths.filter_map(|path| Files::get(&path)).map(|file| file.data).collect_vec().join(&b'\n');
        Self { url: format!("/static/{}{extension}", Digest::of(&bytes).short()), content_type, bytes }
    }
}

pub fn routes() -> Router<App> {
    [&*STYLES, &*SCRIPTS, &*ICON].into_iter().fold(Router::new(), |router, bundle| {
        let headers =
            [(header::CONTENT_TYPE, bundle.content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&bundle.url, get((headers, bundle.bytes.as_slice())))
    })
}
