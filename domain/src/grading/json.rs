//! Comparing JSON field by field. Numbers are exact, and an object's members have no order.

use std::{cmp::Ordering, collections::BTreeMap, str::FromStr};

use bigdecimal::{BigDecimal, Zero};
use serde_json::value::RawValue;

use super::finding::{FieldDifference, MOST_DIFFERENCES};
use crate::{
    refusal::Refusal,
    require,
    text::{folded, preview},
};

const DEEPEST_JSON: usize = 64;
const LONGEST_NUMBER: usize = 400;
const LARGEST_EXPONENT: u64 = 1400;
const MOST_IGNORED_FIELDS: usize = 50;
/// Up to this length, a list in any order is matched item against item. A longer one is matched in sorted order.
const LONGEST_FULLY_MATCHED_LIST: usize = 100;

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Says which differences do not count. The default lets none pass.
#[derive(Clone, Debug, Default)]
pub(super) struct Leniency {
    any_order: bool,
    ignore_case: bool,
    tolerance: BigDecimal,
    ignored: Vec<Vec<String>>,
}

/// Holds a value in the form in which it is compared, beside the text that it was written as.
#[derive(Debug)]
pub(super) struct Node<'a> {
    pub text: &'a str,
    value: Value<'a>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Value<'a> {
    /// This is `true`, `false`, `null`, or text that is not JSON at all.
    Literal(&'a str),
    Number(BigDecimal),
    Text(String),
    List(Vec<Item<'a>>),
    Object(BTreeMap<String, Node<'a>>),
}

/// An item remembers where it was written, since a list in any order is kept sorted.
#[derive(Debug)]
pub(super) struct Item<'a> {
    pub index: usize,
    pub node: Node<'a>,
}

/// Orders a type by one field alone, so that where and how a value was written play no part.
macro_rules! ordered_by {
    ($name:ident, $field:ident) => {
        impl Ord for $name<'_> {
            fn cmp(&self, other: &Self) -> Ordering {
                self.$field.cmp(&other.$field)
            }
        }

        impl PartialOrd for $name<'_> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.$field == other.$field
            }
        }

        impl Eq for $name<'_> {}
    };
}

ordered_by!(Node, value);
ordered_by!(Item, node);

impl<'a> Node<'a> {
    /// Stands for text that is not JSON, and so equals no JSON.
    pub fn unparsed(text: &'a str) -> Self {
        Self { text, value: Value::Literal(text) }
    }
}

impl Leniency {
    pub fn new(any_order: bool, ignore_case: bool, tolerance: Option<f64>, ignore: &[String]) -> Result<Self, Refusal> {
        let tolerance = Some(tolerance.unwrap_or(0.0)).filter(|tolerance| *tolerance >= 0.0);
        // Going through its text keeps 0.01 from becoming the binary fraction just below it.
        let tolerance = tolerance.and_then(|tolerance| BigDecimal::from_str(&tolerance.to_string()).ok());
        let tolerance =
            tolerance.ok_or_else(|| Refusal::invalid("A tolerance is a number from 0 up.").at("tolerance"))?;
        let too_many = format!("Ignore at most {MOST_IGNORED_FIELDS} fields.");
        require!(ignore.len() <= MOST_IGNORED_FIELDS, Refusal::invalid(too_many).at("ignore"));
        if let Some(field) = ignore.iter().find(|field| !field.starts_with('/')) {
            let detail = format!("Write the ignored field “{0}” as a JSON pointer, like /{0}.", preview(field));
            return Err(Refusal::invalid(detail).at("ignore"));
        }
        let everything = "Ignoring /* would leave nothing to compare, so every answer would pass.";
        require!(ignore.iter().all(|field| field != "/*"), Refusal::invalid(everything).at("ignore"));
        let ignored = ignore.iter().map(|pointer| steps(pointer).collect()).collect();
        Ok(Self { any_order, ignore_case, tolerance, ignored })
    }

    /// Returns `None` for text that is not JSON.
    pub fn parse<'a>(&self, text: &'a str) -> Option<Node<'a>> {
        let ignored: Vec<_> = self.ignored.iter().map(Vec::as_slice).collect();
        self.node(serde_json::from_str(text).ok()?, &ignored, 0)
    }

    /// Walks raw JSON, because parsing it to values would round long numbers.
    fn node<'a>(&self, raw: &'a RawValue, ignored: &[&[String]], depth: usize) -> Option<Node<'a>> {
        let text = Some(raw.get()).filter(|_| depth < DEEPEST_JSON)?;
        let value = match text.as_bytes().first()? {
            b'[' => {
                let mut items = Vec::new();
                for (index, raw) in serde_json::from_str::<Vec<&RawValue>>(text).ok()?.into_iter().enumerate() {
                    if let Some(ignored) = ignored_within(ignored, |step| step.parse() == Ok(index)) {
                        items.push(Item { index, node: self.node(raw, &ignored, depth + 1)? });
                    }
                }
                if self.any_order {
                    items.sort();
                }
                Value::List(items)
            }
            b'{' => {
                let mut members = BTreeMap::new();
                for (name, raw) in serde_json::from_str::<Members>(text).ok()? {
                    if let Some(ignored) = ignored_within(ignored, |step| step == name) {
                        members.insert(name, self.node(raw, &ignored, depth + 1)?);
                    }
                }
                Value::Object(members)
            }
            b'"' => {
                let string: String = serde_json::from_str(text).ok()?;
                Value::Text(if self.ignore_case { folded(&string) } else { string })
            }
            b'-' | b'0'..=b'9' => Value::Number(exact_number(text)?),
            _ => Value::Literal(text),
        };
        Some(Node { text, value })
    }

    pub fn same(&self, expected: &Node, got: &Node) -> bool {
        match (&expected.value, &got.value) {
            (expected, got) if self.tolerance.is_zero() => expected == got,
            (Value::Number(expected), Value::Number(got)) => (expected - got).abs() <= self.tolerance,
            (Value::List(expected), Value::List(got)) if expected.len() != got.len() => false,
            (Value::List(expected), Value::List(got)) if self.any_order => self.unmatched(expected, got)[0].is_empty(),
            (Value::List(expected), Value::List(got)) => {
                expected.iter().zip(got).all(|(expected, got)| self.same(&expected.node, &got.node))
            }
            (Value::Object(expected), Value::Object(got)) => {
                expected.keys().eq(got.keys())
                    && expected.values().zip(got.values()).all(|(expected, got)| self.same(expected, got))
            }
            (expected, got) => expected == got,
        }
    }

    /// Adds the fields under `field` that differ. `None` is a value that one side lacks.
    pub fn differences(
        &self,
        field: &str,
        expected: Option<&Node>,
        got: Option<&Node>,
        found: &mut Vec<FieldDifference>,
    ) {
        if found.len() >= MOST_DIFFERENCES || expected.zip(got).is_some_and(|(expected, got)| self.same(expected, got))
        {
            return;
        }
        match (expected.map(|node| &node.value), got.map(|node| &node.value)) {
            (Some(Value::Object(expected)), Some(Value::Object(got))) => {
                let unexpected = got.keys().filter(|name| !expected.contains_key(*name));
                for name in expected.keys().chain(unexpected) {
                    let step = name.replace('~', "~0").replace('/', "~1");
                    self.differences(&format!("{field}/{step}"), expected.get(name), got.get(name), found);
                }
            }
            (Some(Value::List(expected)), Some(Value::List(got))) => {
                let [expected, got] = match self.any_order {
                    true => self.unmatched(expected, got),
                    false => [expected.iter().collect(), got.iter().collect()],
                };
                for (index, expected, got) in side_by_side(&expected, &got) {
                    self.differences(&format!("{field}/{index}"), expected, got, found);
                }
            }
            _ => found.push(FieldDifference {
                field: if field.is_empty() { "/".to_owned() } else { preview(field) },
                expected: expected.map(|node| preview(node.text)),
                got: got.map(|node| preview(node.text)),
            }),
        }
    }

    /// Pairs as many items of two sorted lists as it can, and returns what is left of each.
    pub fn unmatched<'i, 'a>(&self, expected: &'i [Item<'a>], got: &'i [Item<'a>]) -> [Vec<&'i Item<'a>>; 2] {
        let is_short = expected.len().max(got.len()) <= LONGEST_FULLY_MATCHED_LIST;
        // Within a tolerance, values that match need not sort alike.
        let partners = match is_short && !self.tolerance.is_zero() {
            true => self.best_partners(expected, got),
            false => self.partners_in_order(expected, got),
        };
        let mut is_paired = vec![false; expected.len()];
        for partner in partners.iter().flatten() {
            is_paired[*partner] = true;
        }
        [
            expected.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired).map(|(item, _)| item).collect(),
            got.iter().zip(partners).filter(|(_, partner)| partner.is_none()).map(|(item, _)| item).collect(),
        ]
    }

    /// Gives, for each item that was got, the place of the expected one that it matches.
    fn partners_in_order(&self, expected: &[Item], got: &[Item]) -> Vec<Option<usize>> {
        let mut waiting = expected.iter().enumerate().peekable();
        let partner = |got: &Item| loop {
            let &(place, next) = waiting.peek()?;
            if self.same(&next.node, &got.node) {
                waiting.next();
                return Some(place);
            }
            if next.node > got.node {
                return None;
            }
            waiting.next();
        };
        got.iter().map(partner).collect()
    }

    /// Finds a largest matching by augmenting paths (Kuhn's algorithm).
    fn best_partners(&self, expected: &[Item], got: &[Item]) -> Vec<Option<usize>> {
        let matches_of =
            |expected: &Item| (0..got.len()).filter(|at| self.same(&expected.node, &got[*at].node)).collect();
        let matches: Vec<Vec<usize>> = expected.iter().map(matches_of).collect();
        let mut partners = vec![None; got.len()];
        for place in 0..expected.len() {
            assign(place, &matches, &mut partners, &mut vec![false; got.len()]);
        }
        partners
    }
}

/// Finds the expected item at `place` a partner, moving earlier ones on to other partners where that frees one.
fn assign(place: usize, matches: &[Vec<usize>], partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    for &candidate in &matches[place] {
        if std::mem::replace(&mut tried[candidate], true) {
            continue;
        }
        let holder = partners[candidate];
        if holder.is_none_or(|holder| assign(holder, matches, partners, tried)) {
            partners[candidate] = Some(place);
            return true;
        }
    }
    false
}

/// Lines two lists up, with the index that each pair is known by. The shorter one runs out into `None`.
pub(super) fn side_by_side<'i, 'a>(
    expected: &[&'i Item<'a>],
    got: &[&'i Item<'a>],
) -> impl Iterator<Item = (usize, Option<&'i Node<'a>>, Option<&'i Node<'a>>)> {
    (0..).map_while(|at| {
        let (expected, got) = (expected.get(at).copied(), got.get(at).copied());
        Some((expected.or(got)?.index, expected.map(|item| &item.node), got.map(|item| &item.node)))
    })
}

/// Returns what remains to ignore inside a member or item, or `None` if it is itself ignored.
fn ignored_within<'p>(ignored: &[&'p [String]], is_named_by: impl Fn(&str) -> bool) -> Option<Vec<&'p [String]>> {
    let paths = ignored.iter().filter_map(|path| path.split_first());
    let remaining: Vec<_> = paths.filter(|(step, _)| *step == "*" || is_named_by(step)).map(|(_, rest)| rest).collect();
    remaining.iter().all(|rest| !rest.is_empty()).then_some(remaining)
}

/// Refuses an enormous exponent, since comparing such a number would spell out all its digits.
fn exact_number(text: &str) -> Option<BigDecimal> {
    let text = Some(text).filter(|text| text.len() <= LONGEST_NUMBER)?;
    BigDecimal::from_str(text).ok().filter(|number| number.fractional_digit_count().unsigned_abs() <= LARGEST_EXPONENT)
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// Returns what a JSON pointer names, as it was written.
pub(super) fn point<'a>(document: &'a str, pointer: &str) -> Option<&'a str> {
    let mut value: &RawValue = serde_json::from_str(document).ok()?;
    for step in steps(pointer) {
        value = match serde_json::from_str::<Members>(value.get()) {
            Ok(members) => members.get(&step).copied()?,
            Err(_) => *serde_json::from_str::<Vec<&RawValue>>(value.get()).ok()?.get(step.parse::<usize>().ok()?)?,
        };
    }
    Some(value.get())
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}
