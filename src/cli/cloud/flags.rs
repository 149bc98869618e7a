//! Flags and files that several commands share.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use serde::{Serialize, de::DeserializeOwned};

use crate::strict_json;

#[derive(Args, Serialize)]
pub struct PageFlags {
    /// How many to list, up to 200
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Go on from where the page before ended
    #[arg(long)]
    cursor: Option<u32>,
}

/// A text file, unchanged.
pub fn read_text(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

/// A JSON file, read as strictly as the server reads a request.
pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    strict_json::parse(read_text(file)?.as_bytes()).with_context(|| format!("cannot use {}", file.display()))
}
