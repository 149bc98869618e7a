//! The kinds of personal data and secrets that can be told by their shape.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::{Captures, Regex, RegexSet};

use super::look_alikes::{self, Confirm};

words! {
    pub enum MaskKind { Secret, Email, BankAccount, Card, Phone, Custom }
}

impl MaskKind {
    pub fn counted(self, count: usize) -> String {
        let (one, several) = match self {
            Self::Secret => ("secret", "secrets"),
            Self::Email => ("email address", "email addresses"),
            Self::BankAccount => ("bank account number", "bank account numbers"),
            Self::Card => ("card number", "card numbers"),
            Self::Phone => ("phone number", "phone numbers"),
            Self::Custom => ("match of your own patterns", "matches of your own patterns"),
        };
        format!("{} {}", crate::text::grouped(count), if count == 1 { one } else { several })
    }

    /// One number is written in many ways, and should get one placeholder.
    pub(super) fn identity(self, found: &str) -> String {
        match self {
            Self::Secret | Self::Custom => found.to_owned(),
            Self::Email => found.to_lowercase(),
            Self::BankAccount | Self::Card | Self::Phone => {
                found.to_uppercase().chars().filter(char::is_ascii_alphanumeric).collect()
            }
        }
    }
}

/// In a shape, `~` stands for what leads from a name to its value, as in `phone: `, `phone is ` or `"phone":"`.
const LEADS_TO: &str = r#" {0,3}["']? ?(?:is\b|[:=#])? {0,4}["']?"#;

/// If a shape has a group, only that is masked. The more particular shapes come first, so that a card's digits are not
/// taken for a phone number.
const SHAPES: [(MaskKind, &str, Confirm); 18] = {
    use MaskKind::{BankAccount, Card, Email, Phone, Secret};
    use look_alikes::{card, has_a_digit, iban, international_phone, named_phone, national_phone, whole};
    [
        (Secret, r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?su:.)*?-----END [A-Z ]*PRIVATE KEY-----", whole),
        (
            Secret,
            r"\b(?:sk-|[sr]k_live_|sk_test_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16,}",
            has_a_digit,
        ),
        (Secret, r"\b(?:A[KS]IA[A-Z0-9]{16}\b|(?:hf_|gsk_|npm_|xai-|pplx-)[A-Za-z0-9]{30,})", whole),
        (Secret, r"\b(?:sp[mr]_|whsec_)[\w+/=-]{32,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+", whole),
        (Secret, r"://[\w.-]{0,64}:([[:graph:]--[/@]]{3,128})@", whole),
        (Secret, r"(?i)authorization~basic ([a-z0-9+/=]{8,})", whole),
        (
            Secret,
            r#"(?i)(?:password|passwd|secret|(?:api|access|secret)[_-]?key|(?:access|refresh|auth|api)[_-]?token) {0,3}["']? ?[:=] {0,4}["']((?u:[^"'\[\x00-\x20][^"'\x00-\x1f]{2,}[^"'\x00-\x20]))"#,
            whole,
        ),
        (
            Secret,
            r#"(?i)(?:\bbearer |(?:password|passwd|secret|token|(?:api|access|secret)[_ -]?key) ?(?:[:=]|is:?) {0,2})([[:graph:]--["',&\[{]][[:graph:]--["',&]]{5,})"#,
            has_a_digit,
        ),
        (
            Email,
            r"(?u)[\p{Latin}0-9._%+-]+(?:@|%40|\\+u0040)[\p{Latin}0-9-]+(?:\.[\p{Latin}0-9-]+)*\.[A-Za-z]{2,}",
            look_alikes::email,
        ),
        (BankAccount, r"(?i)\b[A-Z]{2}\d{2}(?: {0,3}[A-Z0-9]{4}){2,7}(?: {0,3}[A-Z0-9]{1,3})?\b", iban),
        (
            BankAccount,
            r"(?i)(?:(?:account|acct\.?|routing)[ _]?(?:number|no\.?|#)|sort[ _]?code)~(\d(?:[ -]?\d){5,16})\b",
            whole,
        ),
        (Card, r"\b[2-6]\d{3}(?:[ .-]{1,3}\d{4}){3}(?:[ -]\d{3})?\b|\b3\d{3}[ .-]{1,3}\d{6}[ .-]{1,3}\d{4,5}\b", card),
        (Card, r"\b[2-6]\d{12,18}\b", card),
        (Phone, r"\(?\+\(?[1-9](?:[ ()/.-]{0,3}\d){8,14}\b", international_phone),
        (
            Phone,
            r"(?i)(?:(?:phone|telefon|mobile|whatsapp|\btel\.?|\bcell|\bfax)(?:[ _]?(?:number|no\.?))?|call me (?:at|on))~(\(?\d(?:[ ()/.-]{0,2}\d){6,12})\b",
            named_phone,
        ),
        (Phone, r"(?:\b1[ .-])?(?:\(\d{2,3}\) ?\d{3,5}|\b[2-9]\d\d[ .-][2-9]\d\d)[ .-]\d{4}\b", national_phone),
        (
            Phone,
            r"(?:\(0[1-9]\d{0,3}\) ?|\b00?[1-9]\d{0,3}[ /-]{1,3})\d{2,8}(?:[ -]{1,3}\d{2,8}){0,3}\b",
            national_phone,
        ),
        (Phone, r"\b0[1-9](?:\.\d\d){4}\b", national_phone),
    ]
};

fn source(shape: &str) -> String {
    format!("(?-u){}", shape.replace('~', LEADS_TO))
}

static EACH: LazyLock<[Regex; SHAPES.len()]> =
    LazyLock::new(|| SHAPES.map(|(_, shape, _)| Regex::new(&source(shape)).expect("it is a constant")));

/// Most texts hold nothing, which this finds out in one pass.
static ALL: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SHAPES.map(|(_, shape, _)| source(shape))).expect("they are constants"));

static DISGUISES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\\+[nrt"]|[\u{a0}\u{2009}\u{202f}\u{2011}\u{2013}]"#).expect("it is a constant"));

/// Undoes JSON's escapes and a word processor's spaces and dashes, and leaves every other byte in its place.
fn plainly(text: &str) -> Cow<'_, str> {
    DISGUISES.replace_all(text, |found: &Captures| match found[0].chars().next_back() {
        Some('"') => format!("{}\"", " ".repeat(found[0].len() - 1)),
        Some('n' | 'r' | 't') => "\n".repeat(found[0].len()),
        Some('\u{2011}' | '\u{2013}') => " - ".to_owned(),
        _ => " ".repeat(found[0].len()),
    })
}

pub(super) fn may_be_in(text: &str) -> bool {
    ALL.is_match(&plainly(text))
}

/// Returns each value's place, in no order.
pub(super) fn find_in(text: &str) -> Vec<(Range<usize>, MaskKind)> {
    let (mut unclaimed, mut found) = (plainly(text), Vec::new());
    for index in ALL.matches(&unclaimed) {
        let (kind, _, confirm) = SHAPES[index];
        let mut from = 0;
        while let Some(groups) = EACH[index].captures_at(&unclaimed, from) {
            let value = groups.get(1).unwrap_or_else(|| groups.get_match());
            let Range { start, end } = value.range();
            match confirm(&unclaimed[..start], value.as_str()) {
                Some(length) => {
                    from = start + length;
                    unclaimed.to_mut().replace_range(start..from, &"\0".repeat(length));
                    found.push((text.floor_char_boundary(start)..text.ceil_char_boundary(from), kind));
                }
                None if matches!(kind, MaskKind::Secret | MaskKind::Email) => from = end,
                // A number may begin inside the digits that were not one. Those shapes are short, so this stays linear.
                None => from = start + 1,
            }
        }
    }
    found
}
