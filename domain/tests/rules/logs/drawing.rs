//! Drawing from a log while it streams past.

use std::io::{self, Read, Write};

use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    cases::import::{self, Mapping, Source},
    limits,
    refusal::Code,
};

use super::{lines, mapping, pair, questions, read, read_with};
use crate::support::seeded;

fn numbered(numbers: impl Iterator<Item = usize>) -> String {
    lines(numbers.map(|number| pair(if number % 4 == 0 { "small-1" } else { "big-1" }, &number.to_string(), "Yes.")))
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_seed_decides_a_draw_from_the_whole_log_in_any_order() {
    let drawn = |file: &str, size: u32, seed: u32| {
        let mut drawn = questions(&read_with(file, json!({"draw": size, "seed": seed})));
        drawn.sort();
        drawn
    };
    let file = numbered(0..300);
    let sixty = drawn(&file, 60, 1);
    assert_eq!(sixty, drawn(&numbered((0..300).rev().chain(0..50)), 60, 1));
    assert_ne!(sixty, drawn(&file, 60, 2));
    assert!(drawn(&file, 20, 1).iter().all(|question| sixty.contains(question)));
    let late = sixty.iter().filter(|number| number.parse::<usize>().unwrap() >= 150).count();
    assert!(sixty.len() == 60 && (20..=40).contains(&late), "{late}");
}

#[test]
fn one_model_can_be_taken_from_a_log_of_several() {
    let import = read_with(numbered(0..20), json!({"model": "small-1"}));
    assert_eq!(questions(&import), ["0", "4", "8", "12", "16"]);
    assert_eq!((import.lines[1], import.log.unwrap().other_models), (5, 15));
    let refusal = import::read(numbered(0..2).as_bytes(), "", &mapping(json!({"model": "other"}))).unwrap_err();
    assert!(refusal.detail.ends_with("Its answers are from “big-1”, “small-1”."), "{refusal}");
}

#[test]
fn gzip_is_read_in_parts_and_refused_when_cut_short() {
    let parts = [gzipped(&numbered(0..3)), gzipped(&numbered(3..5))].concat();
    assert_eq!(read(&parts).cases, read(numbered(0..5)).cases);
    assert_eq!(questions(&import::read(&gzipped("input\n[a]"), "a.csv.gz", &Mapping::default()).unwrap()), ["[a]"]);
    let refusal = import::read(&parts[..parts.len() - 20], "", &Mapping::default()).unwrap_err();
    assert!(refusal.detail.starts_with("The file is damaged or cut short"), "{refusal}");
}

#[test]
fn only_a_log_may_be_larger_than_an_upload_and_little_of_it_is_kept() {
    let large = |start: String| {
        let padding = io::repeat(b' ').take(limits::UPLOAD.bytes as u64);
        let file = io::Cursor::new(start).chain(padding).chain(io::Cursor::new(numbered(5..9)));
        Source::read(file, &Mapping::default(), |_| Ok(()))
    };
    assert_eq!(large("input\nHello\n".into()).err().unwrap().code, Code::LimitExceeded);
    let (held, is_drawn) = large(numbered(0..5)).unwrap().into_held();
    assert!(held.len() < 10_000);
    let (source, mapping) = (Source::from_held(held, is_drawn).unwrap(), Mapping::default());
    assert_eq!(source.table("", &mapping).unwrap().into_cases(&mapping).unwrap().cases, read(numbered(0..9)).cases);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_text_survives_each_envelope(text in r#"x[{}\[\]",:\\ é\n]{0,12}"#) {
        let records = [pair("big-1", &text, &text), pair("big-1", "Next", "Yes.")];
        let enveloped = json!({"note": text, "data": records});
        for file in [lines(records.clone()), json!(records).to_string(), format!("{enveloped:#}")] {
            prop_assert_eq!(questions(&read(file)), [text.as_str(), "Next"]);
        }
    }

    #[test]
    fn a_line_that_is_cut_anywhere_costs_only_itself(kept in 1..200_usize) {
        let damaged = format!("{}{}\n{}", numbered(1..2), &numbered(2..3)[..kept], numbered(3..4));
        let import = read(damaged);
        prop_assert_eq!(questions(&import), ["1", "3"]);
        prop_assert_eq!(import.log.unwrap().unreadable, 1);
    }
}
