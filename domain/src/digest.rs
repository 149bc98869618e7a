//! SHA-256 digests, written `sha256:` and 64 hex digits.

use std::{fmt, str::FromStr};

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use crate::refusal::Refusal;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Digests a value's compact JSON with sorted keys. Unlike RFC 8785, this keeps large integers exact.
    pub fn of_json(value: &impl Serialize) -> Self {
        let mut json = serde_json::json!(value);
        json.sort_all_objects();
        Self::of(json.to_string())
    }

    /// Finishes the digest of bytes that were hashed in parts.
    pub(crate) fn from_hasher(hasher: Sha256) -> Self {
        Self(hasher.finalize().into())
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Returns the first hex digits, which are enough for a person to tell two apart.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sha256:{}", hex::encode(self.0))
    }
}

impl FromStr for Digest {
    type Err = Refusal;

    /// Bare hex is taken too, since that is what `sha256sum` prints.
    fn from_str(text: &str) -> Result<Self, Refusal> {
        hex::FromHex::from_hex(text.strip_prefix("sha256:").unwrap_or(text))
            .map(Self)
            .map_err(|_| Refusal::invalid("A digest is sha256: followed by 64 hex digits."))
    }
}

written_as_string!(Digest, "^(sha256:)?[0-9a-fA-F]{64}$");
stored_as!(Digest, Vec<u8>, |digest| digest.0.to_vec(), |bytes| Ok(Digest(bytes.as_slice().try_into()?)));
