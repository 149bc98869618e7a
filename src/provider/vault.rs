//! The installation's key, which encrypts provider secrets at rest and signs what clients carry back.

use std::{io::Write, path::Path};

use anyhow::{Context, anyhow};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce, aead::Aead};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use switchproof_domain::{providers::headers::Headers, text::to_json};

pub const KEY_FILE: &str = "secret.key";
const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub struct Vault([u8; 32]);

impl Vault {
    /// Reads the data directory's key, making it on the first start.
    pub fn open(data_dir: &Path) -> anyhow::Result<Self> {
        let path = data_dir.join(KEY_FILE);
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
            writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
        }
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let key = hex::FromHex::from_hex(text.trim());
        key.map(Self).with_context(|| format!("{} must hold 64 hex digits", path.display()))
    }

    /// Makes a key that is written nowhere, so what it seals is unreadable once the process ends.
    pub fn ephemeral() -> Self {
        Self(rand::random())
    }

    /// Makes a key that takes both this one and the material, so what it seals stays shut to anyone who lacks either.
    pub fn derive(&self, purpose: &str, material: &[u8]) -> Self {
        Self(self.mac(purpose).chain_update(material).finalize().into_bytes().into())
    }

    pub fn seal(&self, secret: &str) -> Vec<u8> {
        let nonce = rand::random::<[u8; NONCE_BYTES]>();
        let sealed = self.cipher().encrypt(&nonce.into(), secret.as_bytes()).expect("a secret fits in memory");
        [nonce.as_slice(), &sealed].concat()
    }

    pub fn unseal(&self, sealed: &[u8]) -> anyhow::Result<String> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>().context("a stored secret is cut short")?;
        let secret = self.cipher().decrypt(&XNonce::from(*nonce), sealed);
        Ok(String::from_utf8(secret.map_err(|_| anyhow!("{KEY_FILE} is not the key that sealed this secret"))?)?)
    }

    pub fn seal_headers(&self, headers: &Headers) -> Option<Vec<u8>> {
        (!headers.is_empty()).then(|| self.seal(&to_json(headers)))
    }

    pub fn unseal_headers(&self, sealed: Option<&[u8]>) -> anyhow::Result<Headers> {
        let Some(sealed) = sealed else { return Ok(Headers::new()) };
        let unreadable = "The connection's extra headers were encrypted with another key. Enter them again.";
        self.unseal(sealed).ok().and_then(|json| serde_json::from_str(&json).ok()).context(unreadable)
    }

    /// Starts a MAC for one purpose, so that nothing signed for one use passes for another.
    pub fn mac(&self, purpose: &str) -> Hmac<Sha256> {
        let mac = <Hmac<Sha256> as KeyInit>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        mac.chain_update(purpose).chain_update([0])
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        let key: [u8; 32] = self.mac("provider secrets").finalize().into_bytes().into();
        XChaCha20Poly1305::new(&key.into())
    }
}
