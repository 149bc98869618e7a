//! The one path by which any model call leaves.

mod vault;

pub use vault::Vault;

#[derive(Clone)]
pub struct Providers {
    pub vault: Vault,
}

impl Providers {
    pub fn new(vault: Vault, _private_hosts: &[String]) -> anyhow::Result<Self> {
        Ok(Self { vault })
    }
}
