//! The kinds of personal data and secrets that can be told by their shape.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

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
            Self::BankAccount | Self::Card | Self::Phone => found.chars().filter(char::is_ascii_alphanumeric).collect(),
        }
    }
}

/// Returns how much of a match is really of its kind, if any of it is.
type Confirm = fn(&str) -> Option<usize>;

pub(super) struct Pattern {
    pub kind: MaskKind,
    /// If it has a group, only that is masked.
    pub regex: Regex,
    pub confirm: Confirm,
}

/// The more particular shapes come first, so that a card's digits are not taken for a phone number.
const SHAPES: [(MaskKind, &str, Confirm); 10] = [
    (MaskKind::Secret, r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----", whole),
    (
        MaskKind::Secret,
        r"(?-u)\b(?:sk-|[sr]k_live_|sk_test_|gh[pousr]_|github_pat_|xox[abprs]-|AIza|A[KS]IA|sp[mr]_|whsec_)[\w-]{16,}",
        has_a_digit,
    ),
    (MaskKind::Secret, r"(?-u)\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+", whole),
    (
        MaskKind::Secret,
        r#"(?i-u)\b(?:bearer |(?:password|passwd|api[_ ]?key) ?(?:[:=]|is) ?)([[:graph:]--["',]]{6,})"#,
        has_a_digit,
    ),
    (MaskKind::Email, r"[\p{Latin}0-9._%+-]+@[\p{Latin}0-9-]+(?:\.[\p{Latin}0-9-]+)*\.[A-Za-z]{2,}", whole),
    (MaskKind::BankAccount, r"(?-u)\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", iban),
    (MaskKind::BankAccount, r"(?i-u)\b(?:account|routing) (?:number|no\.?)(?::| is)? ?(\d{6,17})\b", whole),
    (MaskKind::Card, r"(?-u)\b(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})\b", card),
    (MaskKind::Phone, r"(?-u:\B)\+[0-9]{1,3}(?:[ .-]?\(?[0-9]{1,4}\)?){1,5}[0-9]", phone),
    (
        MaskKind::Phone,
        r"(?-u)(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b|\b0\d{1,4}(?: \d{2,8}){1,4}\b|\b0\d{1,4}(?:-\d{3,8}){1,2}\b",
        phone,
    ),
];

pub(super) static BUILT_IN: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let compile =
        |(kind, shape, confirm)| Pattern { kind, regex: Regex::new(shape).expect("it is a constant"), confirm };
    SHAPES.into_iter().map(compile).collect()
});

/// Most texts hold nothing, which this finds out in one pass.
pub(super) static ANY_BUILT_IN: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SHAPES.map(|(_, shape, _)| shape)).expect("they are constants"));

pub(super) fn whole(found: &str) -> Option<usize> {
    Some(found.len())
}

/// This spares words, as in “my password is wrong”.
fn has_a_digit(found: &str) -> Option<usize> {
    let found = found.trim_end_matches(['.', '!', '?', ';']);
    found.contains(|character: char| character.is_ascii_digit()).then_some(found.len())
}

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.chars().filter_map(|character| character.to_digit(10))
}

fn phone(found: &str) -> Option<usize> {
    (9..=15).contains(&digits(found).count()).then_some(found.len())
}

/// Applies Luhn's check, which nine in ten other numbers fail.
fn card(found: &str) -> Option<usize> {
    let weighted = |(place, digit): (usize, u32)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
    digits(found).rev().enumerate().map(weighted).sum::<u32>().is_multiple_of(10).then_some(found.len())
}

/// A word in capitals may follow the number, so each shorter run of its groups is tried too.
fn iban(found: &str) -> Option<usize> {
    let is_valid = |end: &usize| {
        let (start, rest) = found[..*end].split_at(4);
        let values = rest.chars().chain(start.chars()).filter_map(|character| character.to_digit(36));
        values.fold(0, |sum, value| (sum * if value < 10 { 10 } else { 100 } + value) % 97) == 1
    };
    [found.len()]
        .into_iter()
        .chain(found.rmatch_indices(' ').map(|(end, _)| end))
        .filter(|end| *end >= 15)
        .find(is_valid)
}
