//! Tells a value from what only has its shape, such as an order's number or a date.

use std::sync::LazyLock;

use regex::Regex;

/// Takes the text before a match, and the match. Returns how much of that is really of its kind, if any of it is.
pub(super) type Confirm = fn(&str, &str) -> Option<usize>;

/// This is enough for the longest name that a number is given.
const BYTES_LOOKED_BACK: usize = 32;

static NAMES_ANOTHER_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:\b|_)(?:order|invoice|tracking|ticket|ref|reference|sku|serial|imei|isbn|id)";
    let rest = r#"(?:[ _]?(?:number|no\.?|id))?(?: is)?[ "':=#]{0,8}$"#;
    Regex::new(&format!("(?i-u){name}{rest}")).expect("it is a constant")
});
static CONTINUES_A_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:\d[./:-]|[A-Z]-|\b\d{4} )$").expect("it is a constant"));
static STARTS_WITH_A_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let (day_first, year_first) = (r"[0-3]?\d[ /.-][0-3]?\d[ /.-](?:19|20)\d\d", r"(?:19|20)\d\d-[01]\d-[0-3]\d");
    Regex::new(&format!(r"(?-u)^(?:{day_first}|{year_first})\b")).expect("it is a constant")
});

fn just_before(before: &str) -> &str {
    &before[before.ceil_char_boundary(before.len().saturating_sub(BYTES_LOOKED_BACK))..]
}

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.chars().filter_map(|character| character.to_digit(10))
}

/// Other figures may follow a number, so this gives its whole length and then each shorter run of its groups.
fn group_ends(found: &str) -> impl Iterator<Item = usize> {
    let shorter = found.rmatch_indices(' ').map(|(end, _)| found[..end].trim_end_matches([' ', '-']).len());
    [found.len()].into_iter().chain(shorter)
}

pub(super) fn whole(_: &str, found: &str) -> Option<usize> {
    Some(found.len())
}

/// This spares words, as in “my password is wrong”.
pub(super) fn has_a_digit(_: &str, found: &str) -> Option<usize> {
    let found = found.trim_end_matches(['.', '!', '?', ';', ')', '}', '`']);
    digits(found).next().map(|_| found.len())
}

/// This spares pictures, as in `logo@2x.png`.
pub(super) fn email(_: &str, found: &str) -> Option<usize> {
    let is_a_picture = [".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"].iter().any(|ending| found.ends_with(ending));
    (!is_a_picture).then_some(found.len())
}

pub(super) fn international_phone(before: &str, found: &str) -> Option<usize> {
    let is_a_sum = before.ends_with(|last: char| last.is_ascii_digit());
    let is_an_amount = found.contains('.') && found[1..].parse::<f64>().is_ok();
    // Numbers that start with +1 or +7 have one length.
    let lengths = if matches!(digits(found).next(), Some(1 | 7)) { 11..=11 } else { 9..=15 };
    group_ends(found).find(|end| !is_a_sum && !is_an_amount && lengths.contains(&digits(&found[..*end]).count()))
}

pub(super) fn named_phone(_: &str, found: &str) -> Option<usize> {
    (!STARTS_WITH_A_DATE.is_match(found)).then_some(found.len())
}

pub(super) fn national_phone(before: &str, found: &str) -> Option<usize> {
    let before = just_before(before);
    if NAMES_ANOTHER_NUMBER.is_match(before)
        || CONTINUES_A_NUMBER.is_match(before)
        || STARTS_WITH_A_DATE.is_match(found)
    {
        return None;
    }
    let most = if found.starts_with("00") { 15 } else { 12 };
    group_ends(found).find(|end| (9..=most).contains(&digits(&found[..*end]).count()))
}

/// One other number in ten passes Luhn's check, so one that is not grouped as a card's must not look like any other.
pub(super) fn card(before: &str, found: &str) -> Option<usize> {
    let before = just_before(before);
    let is_a_fraction = before.strip_suffix('.').is_some_and(|rest| rest.ends_with(|last: char| last.is_ascii_digit()));
    let is_grouped = digits(found).count() < found.len();
    if !is_grouped && (is_a_fraction || NAMES_ANOTHER_NUMBER.is_match(before)) {
        return None;
    }
    let weighted = |(place, digit): (usize, u32)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit };
    let passes = |number: &str| digits(number).rev().enumerate().map(weighted).sum::<u32>().is_multiple_of(10);
    group_ends(found).find(|end| is_issued(&found[..*end]) && passes(&found[..*end]))
}

/// Says whether any card scheme gives out numbers with this start and length.
fn is_issued(number: &str) -> bool {
    let start = digits(number).take(2).fold(0, |start, digit| start * 10 + digit);
    matches!(
        (start, digits(number).count()),
        (34 | 37, 15)
            | (30 | 36 | 38 | 39, 14 | 16)
            | (22..=27 | 35, 16)
            | (40..=49, 13 | 16 | 19)
            | (50..=69, 16..=19)
    )
}

pub(super) fn iban(_: &str, found: &str) -> Option<usize> {
    const SHORTEST: usize = 15;
    let is_valid = |number: &str| {
        let (start, rest) = number.split_at(4);
        let values = rest.chars().chain(start.chars()).filter_map(|character| character.to_digit(36));
        values.fold(0, |sum, value| (sum * if value < 10 { 10 } else { 100 } + value) % 97) == 1
    };
    // Words that follow a code such as “BA12” would otherwise pass now and then.
    let is_mostly_digits = |number: &str| digits(number).count() >= 10;
    group_ends(found).find(|end| *end >= SHORTEST && is_mostly_digits(&found[..*end]) && is_valid(&found[..*end]))
}
