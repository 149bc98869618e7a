//! Salts keep a digest that covers content from confirming a guess at that content.

use serde::{Deserialize, Serialize};

use crate::{digest::Digest, text::to_json};

/// Goes into a case's fingerprint and the digest of a sample, dataset or configuration. It is withheld like content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Salt(Digest);

impl Salt {
    /// Nobody is shown the `secret`, so nobody can work a digest out from a guess. The `guesser` is whoever gave the
    /// content without holding the grant: what they give then matches only what they gave before, and never what is
    /// hidden.
    pub fn new(secret: &str, subject: &str, guesser: Option<&str>) -> Self {
        Self(Digest::of(to_json(&(secret, subject, guesser))))
    }
}
