//! Flags and files that several commands share.

use std::{
    error::Error,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use switchproof_domain::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    id::{ComparisonId, RunId},
};

use super::client::Call;
use crate::strict_json;

#[derive(Args, Clone, Copy)]
pub struct ComparisonFlag {
    /// The comparison
    #[arg(long, value_name = "ID")]
    pub comparison: ComparisonId,
}

impl ComparisonFlag {
    pub fn path(self, rest: &str) -> String {
        format!("/comparisons/{}{rest}", self.comparison)
    }
}

#[derive(Args, Clone, Copy)]
pub struct RunFlags {
    #[command(flatten)]
    pub comparison: ComparisonFlag,
    /// The run
    #[arg(long, value_name = "ID")]
    pub run: RunId,
}

impl RunFlags {
    pub fn path(self, rest: &str) -> String {
        self.comparison.path(&format!("/runs/{}{rest}", self.run))
    }
}

#[derive(Args)]
pub struct RunCaseFlags {
    #[command(flatten)]
    pub run: RunFlags,
    /// The case's place in the sample, from 1
    #[arg(long, value_name = "N")]
    pub ordinal: i64,
}

#[derive(Args)]
pub struct VerdictFlags {
    /// Your verdict
    #[arg(long, value_parser = one_of(&[VerdictOutcome::Pass, VerdictOutcome::Fail]))]
    pub outcome: VerdictOutcome,
    /// A note, stored unchanged
    #[arg(long, value_name = "FILE")]
    note_file: Option<PathBuf>,
    /// The digest of the source that you read
    #[arg(long, value_name = "DIGEST")]
    pub read_source_sha256: Option<Digest>,
    /// The digest of the output that you read, if there is one
    #[arg(long, value_name = "DIGEST")]
    pub read_output_sha256: Option<Digest>,
}

impl VerdictFlags {
    pub fn note(&self) -> Result<Option<String>> {
        self.note_file.as_deref().map(read_text).transpose()
    }
}

#[derive(Args, Serialize)]
pub struct PageFlags {
    /// How many to list, up to 200
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Go on from where the page before ended
    #[arg(long)]
    cursor: Option<u32>,
}

/// Consent to spend what a preflight priced.
#[derive(Args)]
pub struct ApprovalFlags {
    /// The number that the preflight printed (authority_epoch under --json); it proves that nothing has changed since
    #[arg(long, value_name = "N")]
    approved_epoch: i64,
    /// Names this attempt: the same key never pays twice, and another key buys another attempt
    #[arg(long, value_name = "KEY")]
    idempotency_key: String,
}

impl ApprovalFlags {
    pub fn approve(&self, call: Call, mut request: Value) -> Call {
        request["approved_epoch"] = self.approved_epoch.into();
        call.idempotency_key(&self.idempotency_key).body(&request)
    }
}

/// Parses a word of a closed vocabulary, which help and completions then list.
pub fn one_of<T>(words: &[T]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Into<&'static str> + FromStr<Err: Error + Send + Sync> + Send + Sync + 'static,
{
    PossibleValuesParser::new(words.iter().map(|word| (*word).into())).try_map(|word| word.parse::<T>())
}

/// Reads a text file, unchanged.
pub fn read_text(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

/// Reads a JSON file as strictly as the server reads a request.
pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    strict_json::parse(read_text(file)?.as_bytes()).with_context(|| format!("cannot use {}", file.display()))
}

#[derive(Args, Serialize)]
#[group(required = true)]
pub struct FilingFlags {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// true takes it off the list, and false puts it back; what uses its versions goes on working
    #[arg(long, value_name = "BOOL")]
    archived: Option<bool>,
}
