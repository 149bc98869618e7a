//! What a released version stored opens whole in this one. The data is in `tests/frozen/`, and never changes.
//!
//! A failure here means that an upgrade would damage someone's evidence. Mend the code or add a migration.

mod answers;
mod bundles;
mod erasure;
mod installation;
mod postgres;
mod usage;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

/// The name and evidence digest of every run.
const EVIDENCE_DIGESTS: [(&str, &str); 11] = [
    ("adopted", "sha256:25be6e091a2549876eff5f090bb539583f4f156f79c811f5752ffc12dc959489"),
    ("kept", "sha256:32698af3d00edbdbc29935f02a111f8c44c7a6c23dffb6c9686038e70a320382"),
    ("margin", "sha256:838953961ae4e30f376d1deea5ea517b0104581c51725c626cd54217fb0cfbe3"),
    ("cancelled", "sha256:0b34c5e9e34c0e15bf01c9d8a21b94eb1d40db574970937b8f9f1fd655e58970"),
    ("pattern", "sha256:7b408f08e69b93e4eb3bb03bb47480827e1144afacffbf26572423a9ae479656"),
    ("pointer", "sha256:08fccacfd57bf6b37715d40d14044678f6213ee7b99591f8513364e3c55fef63"),
    ("tool", "sha256:0b32cfc381fcd8632412717e47b32642a0185d60d1a16ac1178e4bb11589ce2b"),
    ("judged", "sha256:59358f465c58bd2331447a1bcdf247a4629d1b60a4eaba270ffb5ff6626907b4"),
    ("gaps", "sha256:1c7532c01de4e7349400aabfc9579af9357aa152da0cfd495d6a6f9dc5d9f58a"),
    ("definition", "sha256:2dff4d98d6242f91e5e815cf27eb2af7475b51fb118da7a39ec9839140c3777e"),
    ("unadopted", "sha256:966105321102d2f55e46c14492c1f9fe70d3dc4c5ad9b2250a784e9e413130b9"),
];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen/v1").join(name)
}

fn read_fixture<T: DeserializeOwned>(name: &str) -> T {
    let text = fs::read_to_string(fixture(name)).unwrap();
    serde_json::from_str(&text).unwrap()
}
