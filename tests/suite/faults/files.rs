//! Files that are built to cost far more than their size, and large honest ones, against the real binary.
//!
//! Run with `--nocapture` to see how long each takes and how much memory.

use std::{
    io::{Cursor, Write},
    time::Instant,
};

use reqwest::Method;
use switchproof_domain::{cases::sample::ComparisonKind, refusal::Code};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{Process, rig};
use crate::support::{Caller, Reply, right_answer};

const MB: usize = 1024 * 1024;

async fn import(key: &Caller, name: &str, file: impl Into<Vec<u8>>) -> Reply {
    key.api(Method::POST, &format!("/test-cases/import?file_name={name}")).body(file.into()).await
}

/// Makes a workbook in which every cell names the first of these shared strings.
fn workbook(shared_strings: &str, rows: usize, columns: usize) -> Vec<u8> {
    let relationship = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let rows = format!("<row>{}</row>", r#"<c t="s"><v>0</v></c>"#.repeat(columns)).repeat(rows);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in [
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="Cases" r:id="r1"/></sheets></workbook>"#.to_owned()),
        ("xl/sharedStrings.xml", format!("<sst>{shared_strings}</sst>")),
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ] {
        archive.start_file(path, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn shared_string(bytes: usize) -> String {
    format!("<si><t>{}</t></si>", "x".repeat(bytes))
}

fn zeros_in_a_message(bytes: usize) -> String {
    format!(r#"{{"messages":[{{"role":"user","content":[{}0]}}]}}"#, "0,".repeat(bytes / 2))
}

fn empty_assertions(bytes: usize) -> String {
    format!(r#"{{"vars":{{"question":"Why?"}},"assert":[{}{{}}]}}"#, "{},".repeat(bytes / 3))
}

/// A file's name, how it is made, and how its refusal names the limit.
type Hostile = (&'static str, fn() -> Vec<u8>, &'static str);

const HOSTILE: [Hostile; 9] = [
    ("one-string-in-256-cells.xlsx", || workbook(&shared_string(4_000_000), 1, 256), "4 MB"),
    ("one-string-of-40-mb.xlsx", || workbook(&shared_string(40 * MB), 1, 256), "4 MB"),
    ("one-string-in-every-row.xlsx", || workbook(&shared_string(MB), 5000, 1), "100 MB"),
    ("empty-strings.xlsx", || workbook(&"<si/>".repeat(2_000_000), 1, 1), "1,000,000 different texts"),
    ("zeros.jsonl", || zeros_in_a_message(48 * MB).into(), "1 MB"),
    ("zeros-in-shorter-rows.jsonl", || zeros_in_a_message(3 * MB).repeat(4).into(), "1 MB"),
    ("assertions.json", || empty_assertions(45 * MB).into(), "1 MB"),
    ("assertions-in-shorter-rows.jsonl", || empty_assertions(MB / 2).repeat(20).into(), "100 assertions"),
    ("commas.csv", || format!("input,label\nWhy?,a\n{}", ",".repeat(49 * MB)).into(), "256 columns"),
];

#[tokio::test]
async fn a_hostile_file_is_refused_within_256_mb() {
    let rig = rig(ComparisonKind::Labeled, 2, right_answer).await;
    let key = rig.t.full_key().await;
    for (name, make, limit) in HOSTILE {
        let process = Process::start(&rig.t.app.settings).await;
        let file = make();
        let started = Instant::now();
        let detail = import(&process.caller(&rig, key.secret()), name, file).await.refused(Code::LimitExceeded);
        let peak = process.peak_memory();
        println!("{name}: {:.1?}, {} MB", started.elapsed(), peak / MB);
        assert!(detail.contains(limit), "{name}: {detail}");
        assert!(peak < 256 * MB, "{name} took {} MB", peak / MB);
    }
}

#[tokio::test]
async fn five_thousand_cases_of_30_kb_are_imported_within_300_mb() {
    let rig = rig(ComparisonKind::Labeled, 2, right_answer).await;
    let key = rig.t.full_key().await;
    let process = Process::start(&rig.t.app.settings).await;
    let key = process.caller(&rig, key.secret());
    let context = "lorem ipsum ".repeat(2500);
    for rows in [0..1700, 1700..3400, 3400..5000] {
        let lines: Vec<_> = rows.map(|row| format!("{row} {context},a")).collect();
        let imported = import(&key, "cases.csv", format!("input,label\n{}", lines.join("\n"))).await.data();
        assert_eq!(imported["created"], lines.len());
    }
    let peak = process.peak_memory();
    println!("5,000 cases of 30 KB: {} MB", peak / MB);
    assert!(peak < 300 * MB, "the imports took {} MB", peak / MB);
}
