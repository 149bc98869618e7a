//! The sizes past which input is refused.

use crate::{
    refusal::{Code, Refusal},
    require,
};

const KB: usize = 1024;
pub const MB: usize = 1024 * KB;
const GB: usize = 1024 * MB;

pub const UPLOAD: Limit = Limit { what: "An upload", bytes: 50 * MB };
/// A log is drawn from as it streams past, so it is never held whole.
pub const LOG: Limit = Limit { what: "A log, once it is unpacked,", bytes: 2 * GB };
pub const CASE: Limit = Limit { what: "A test case", bytes: MB };
pub const ANSWER: Limit = Limit { what: "An answer", bytes: 4 * MB };
pub const LABEL: Limit = Limit { what: "A label", bytes: 120 };
pub const EXPECTED: Limit = Limit { what: "An expected answer", bytes: 256 * KB };
pub const NAME: Limit = Limit { what: "A name", bytes: 200 };
pub const NOTE: Limit = Limit { what: "A note or rationale", bytes: 16 * KB };
pub const GATEWAY_REQUEST: Limit = Limit { what: "A gateway request", bytes: 20 * MB };
pub const EMBEDDINGS: Limit = Limit { what: "A reply of embeddings", bytes: 96 * MB };
/// This leaves room to keep what someone typed before their session ended.
pub const SIGNED_OUT_FORM: Limit = Limit { what: "A form sent while signed out", bytes: 128 * KB };
/// Signing in can carry such a form along, encoded once more.
pub const SIGN_IN_FORM: Limit = Limit { what: "This form", bytes: 2 * SIGNED_OUT_FORM.bytes };
pub const REQUEST: Limit = Limit { what: "A request body", bytes: 2 * MB };

/// A parsed JSON value takes about 100 bytes, however few it was written in.
pub const CHAT_REQUEST_VALUES: usize = 1_000_000;
pub const UPLOAD_ROWS: usize = 100_000;
pub const AUDIT_EXPORT_ROWS: usize = 100_000;
pub const FAILED_SIGN_INS_PER_MINUTE: u32 = 10;
pub const SMALLEST_SAMPLE: usize = 2;
pub const DEFAULT_SAMPLE_LIMIT: i64 = 50;
pub const HIGHEST_SAMPLE_LIMIT: i64 = 10_000;

/// Each value follows one of these marks. Counting those inside text too only errs past any model's context.
pub(crate) fn most_json_values(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count()
}

/// Checks a live request or a case before it is parsed.
pub(crate) fn check_json_values(bytes: &[u8]) -> Result<(), Refusal> {
    require!(
        bytes.len() <= CHAT_REQUEST_VALUES || most_json_values(bytes) <= CHAT_REQUEST_VALUES,
        Refusal::new(Code::LimitExceeded, "A request can hold at most a million commas and opening brackets.")
    );
    Ok(())
}

/// Checks an output or context limit, where one is given.
pub(crate) fn check_tokens(field: &str, tokens: Option<i64>) -> Result<(), Refusal> {
    let in_range = tokens.is_none_or(|tokens| (1..=i32::MAX.into()).contains(&tokens));
    require!(in_range, Refusal::invalid("A limit is a positive number of tokens.").at(field));
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    what: &'static str,
    pub bytes: usize,
}

impl Limit {
    pub fn check(self, bytes: usize) -> Result<(), Refusal> {
        if bytes <= self.bytes { Ok(()) } else { Err(self.refusal()) }
    }

    pub fn refusal(self) -> Refusal {
        let size = match self.bytes {
            bytes if bytes >= GB => format!("{} GB", bytes / GB),
            bytes if bytes >= MB => format!("{} MB", bytes / MB),
            bytes if bytes >= KB => format!("{} KB", bytes / KB),
            bytes => format!("{bytes} bytes"),
        };
        Refusal::new(Code::LimitExceeded, format!("{} can hold at most {size}.", self.what))
    }
}
