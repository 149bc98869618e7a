use std::io::{Cursor, Write};

use proptest::prelude::*;
use serde_json::json;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;
use crate::cases::CaseDraft;

fn imported(name: &str, bytes: impl AsRef<[u8]>) -> Import {
    read(bytes.as_ref(), name, &Mapping::default()).unwrap()
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> Refusal {
    read(bytes.as_ref(), name, &Mapping::default()).unwrap_err()
}

/// Each case as `question → label`.
fn pairs(import: &Import) -> Vec<String> {
    let label = |case: &CheckedCase| case.expected_label.clone().unwrap_or_default();
    import.cases.iter().map(|case| format!("{} → {}", case.request().question(), label(case))).collect()
}

fn workbook(rows: &str) -> Vec<u8> {
    let relationship = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let styles = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/>
                    <numFmt numFmtId="165" formatCode="&quot;$&quot;#,##0.00"/><numFmt numFmtId="166" formatCode="mmm yyyy"/>
                    <numFmt numFmtId="167" formatCode="000-000-0000"/></numFmts>
                    <cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="2"/><xf numFmtId="4"/><xf numFmtId="165"/>
                    <xf numFmtId="166"/><xf numFmtId="167"/><xf numFmtId="14"/><xf numFmtId="46"/><xf numFmtId="10"/></cellXfs></styleSheet>"#;
    let sheet = format!(r#"<worksheet><dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData></worksheet>"#);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in [
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml").as_str()),
        ("xl/_rels/workbook.xml.rels", &relationship("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="Cases" r:id="r1"/></sheets></workbook>"#),
        ("xl/styles.xml", styles),
        ("xl/worksheets/sheet1.xml", &sheet),
    ] {
        archive.start_file(path, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn text_cell(at: &str, text: &str) -> String {
    format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

#[test]
fn one_table_reads_the_same_however_it_was_saved() {
    let plain = "input,label\nWo ist meine Überweisung für März?,späte Zahlung\n\"refund 1,50 please\",billing\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let separated = |separator: &str| {
        plain.replace("t,l", "t|l").replace("?,", "?|").replace("\",", "|").replace('"', "").replace('|', separator)
    };
    let variants = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(),
        utf16,
        separated(";").into_bytes(),
        separated("\t").into_bytes(),
        separated("; ").into_bytes(),
        format!("sep=;\n{}", separated(";")).into_bytes(),
        plain.replace("input,label", " Input ,LABEL").into_bytes(),
        plain.replace('\n', "\n\n,\n").into_bytes(),
        format!("```csv\r\n{plain}```\r\n").into_bytes(),
        format!("Tickets of March,\n\n{plain}").into_bytes(),
        format!("Tickets,Exported in March\n\n{plain}").into_bytes(),
    ];
    for variant in variants {
        let expected = ["Wo ist meine Überweisung für März? → späte Zahlung", "refund 1,50 please → billing"];
        assert_eq!(pairs(&imported("cases.csv", &variant)), expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn cells_are_not_retyped() {
    let expected = ["a → 00420", "b → 1.10", "c → TRUE"];
    assert_eq!(pairs(&imported("cases.csv", "input,label\na,00420\nb,1.10\nc,TRUE")), expected);
    let json = r#"[{"input":"a","label":"00420"},{"input":"b","label":1.10},{"label":"TRUE","input":"c"}]"#;
    assert_eq!(pairs(&imported("cases.json", json)), expected);
    let yaml = "- {input: a, label: 00420}\n- {input: b, label: 1.10}\n- &last {input: c, label: TRUE} # as typed";
    assert_eq!(pairs(&imported("cases.yaml", yaml)), expected);
    let row = |number, input, label: &str| format!("<row>{}{label}</row>", text_cell(&format!("A{number}"), input));
    let rows = [
        row(1, "input", &text_cell("B1", "label")),
        row(2, "a", r#"<c r="B2" s="1"><v>420</v></c>"#),
        row(3, "b", r#"<c r="B3" s="2"><v>1.1000000000000001</v></c>"#),
        row(1_000_000, "c", r#"<c r="B1000000" t="b"><v>1</v></c>"#),
    ];
    assert_eq!(pairs(&imported("cases.xlsx", workbook(&rows.concat()))), expected);
}

#[test]
fn a_formatted_number_is_rounded_as_excel_shows_it() {
    let header = format!("<row>{}</row>", text_cell("A1", "input"));
    let rows = [(2, 1, "2.5"), (3, 2, "0.125"), (4, 2, "1.005"), (5, 2, "-0.125")]
        .map(|(row, style, number)| format!(r#"<row><c r="A{row}" s="{style}"><v>{number}</v></c></row>"#));
    let import = imported("cases.xlsx", workbook(&(header + &rows.concat())));
    assert_eq!(pairs(&import), ["00003 → ", "0.13 → ", "1.01 → ", "-0.13 → "]);
}

#[test]
fn a_big_cell_with_line_breaks_is_one_case() {
    let cell = "a line; with, separators\r\n".repeat(8000);
    let import = imported("cases.csv", format!("input,label\n\"{cell}\",long\nnext,short\n"));
    assert_eq!(pairs(&import), [format!("{cell} → long"), "next → short".to_owned()]);
    assert_eq!(import.lines, [2, 8003]);
}

#[test]
fn only_a_fence_around_the_whole_file_is_dropped() {
    for (name, file) in [("a.txt", "```json\n[{\"input\": \"a\"}]\n```"), ("a.yaml", "```yaml\n- input: a\n```\n")] {
        assert_eq!(pairs(&imported(name, file)), ["a → "]);
    }
    let code = "```sql\nSELECT 1\n```";
    assert_eq!(pairs(&imported("a.csv", format!("input\n\"{code}\""))), [format!("{code} → ")]);
}

#[test]
fn a_lone_column_keeps_its_commas() {
    assert_eq!(pairs(&imported("cases.csv", "input\nhello, you\nwell, then\n")), ["hello, you → ", "well, then → "]);
}

#[test]
fn a_help_desks_names_for_the_columns_are_recognised() {
    let file = "Ticket;Customer Message;Intent\nT-1;Lost card;cards\n";
    assert_eq!(pairs(&imported("cases.csv", file)), ["Lost card → cards"]);
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (name, file, expected) in [
        ("a.csv", "input,label\r\nok,a\r\n\r\n\"open,b\r\nlost,c\r\n", "Line 4: a value opens with a double quote"),
        ("a.csv", "input,label\nok,a\none, two,b\n", "Line 3: this row has 3 values"),
        ("a.csv", "input,label\n,a\n", "Line 2: “input” is empty"),
        ("a.csv", "input,critical\nok,maybe\n", "Line 2: “maybe” does not say"),
        ("a.csv", "input,label,label\nok,a,b\n", "Two columns are named “label”"),
        ("a.csv", "language,body\nFrench,Hello\n", "Say which column holds the input"),
        ("a.csv", "\n```csv\ninput,label\n,a\n```", "Line 4: “input” is empty"),
        ("a.csv", "Here:\n```csv\ninput,label\nok,a\nso,b\n```\nEnjoy!", "Line 6: this closes a code fence"),
        ("a.csv", "| input | label |\n|---|:--|\n| ok | a |\n", "Line 2: this is the rule of a Markdown table"),
        ("a.json", "```json\n[{\"input\":\"a\"},]\n```", "Line 2: this is not valid JSON"),
        ("a.csv", "input,label\n", "The file holds no cases"),
        ("a.jsonl", "{\"input\":\"a\"}\n{\"input\":}\n", "Line 2: this is not valid JSON"),
        ("a.jsonl", "{\"input\":\"a\"}\n{\"input\":\"b\",\"input\":\"c\"}\n", "Line 2: “input” appears twice"),
        ("a.jsonl", r#"{"messages":[{"content":"hi"}]}"#, "Line 1: give “messages” a list of turns"),
        ("a.jsonl", r#"{"input":[{"role":"bot","content":"hi"}]}"#, "Line 1: a turn has the role “bot”"),
    ] {
        let refusal = refusal(name, file);
        assert!(refusal.code == Code::ImportRefused && refusal.detail.starts_with(expected), "{refusal:?}");
    }
}

#[test]
fn files_past_a_limit_are_refused() {
    let rows = format!("input\n{}", "a\n".repeat(limits::UPLOAD_ROWS + 1));
    assert!(refusal("a.csv", rows).detail.contains("100,000 rows"));
    let far_corner = workbook(&format!("<row>{}</row>", text_cell("XFD1048576", "input")));
    assert!(refusal("a.xlsx", far_corner).detail.contains("256 columns"));
    let mut huge_inside = workbook("");
    let last_entry = huge_inside.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    huge_inside[last_entry + 24..][..4].copy_from_slice(&2_000_000_000u32.to_le_bytes());
    assert!(refusal("a.xlsx", huge_inside).detail.contains("100 MB"));
}

#[test]
fn a_template_joins_columns_and_leaves_cells_alone() {
    let mapping = Mapping { template: Some(r#"{"to":{"l":"{{ Language }}"}}: {{body}}"#.into()), ..Mapping::default() };
    let import = read(b"language,body\nFrench,{{language}}\n", "a.csv", &mapping).unwrap();
    assert_eq!(pairs(&import), [r#"{"to":{"l":"French"}}: {{language}} → "#]);
    let refusal = read(b"language,text\nFrench,Hi\n", "a.csv", &mapping).unwrap_err();
    assert!(refusal.detail.starts_with("The file has no column “body”"));
}

#[test]
fn evals_with_several_right_answers_get_notes_and_no_label() {
    let line = |ideal| json!({ "input": [{ "role": "user", "content": "Largest planet?" }], "ideal": ideal });
    let import = imported("a.jsonl", format!("{}\n{}", line(json!(["Jupiter"])), line(json!(["Jupiter", "Jove"]))));
    assert_eq!(pairs(&import), ["Largest planet? → Jupiter", "Largest planet? → "]);
    assert!(import.cases[1].reference_notes.as_ref().unwrap().ends_with("Jupiter\nJove"));
    assert!(import.notices[0].starts_with("Line 2: several right answers"));
}

#[test]
fn the_last_assistant_turn_is_the_answer_key() {
    let turn = |role, content| json!({ "role": role, "content": content });
    let asked = [turn("user", "Hi"), turn("assistant", "Hello"), turn("user", "Lost card")];
    let tools = json!([{ "type": "function", "function": { "name": "block" } }]);
    let messages = [&asked[..], &[turn("assistant", "cards")]].concat();
    let import = imported("a.jsonl", json!({ "messages": messages, "tools": tools }).to_string());
    assert_eq!(json!(import.cases[0].request()), json!({ "messages": asked, "tools": tools }));
    assert_eq!(pairs(&import), ["Lost card → cards"]);
    assert_eq!(import.notices, ["Line 1: the last assistant turn became the answer key."]);
}

#[test]
fn a_role_in_another_case_does_not_leave_the_answer_in_the_prompt() {
    let messages = json!([{ "role": " user ", "content": "Lost card" }, { "role": "Assistant", "content": "cards" }]);
    let import = imported("a.jsonl", json!({ "messages": messages }).to_string());
    assert_eq!(json!(import.cases[0].request())["messages"], json!([{ "role": "user", "content": "Lost card" }]));
    assert_eq!(pairs(&import), ["Lost card → cards"]);
}

#[test]
fn promptfoo_assertions_are_carried_over_or_named() {
    let csv = "city,__expected1,__expected2,__expected3\nOslo,Norway,grade: Names {{city}},javascript: output.length\n";
    let yaml = "- vars: {city: Oslo}\n  assert:\n  - {type: equals, value: Norway}\n  \
                - {type: llm-rubric, value: 'Names {{city}}'}\n  - {type: javascript, value: output.length}\n";
    for import in [imported("tests.csv", csv), imported("tests.yaml", yaml)] {
        assert_eq!(pairs(&import), ["Oslo → Norway"]);
        assert_eq!(import.cases[0].reference_notes.as_deref(), Some("Names Oslo"));
        assert!(import.notices[0].contains("“javascript” has no counterpart"), "{:?}", import.notices);
    }
}

/// Returns the first case's label, expected answer and notes.
fn answer_key(import: &Import) -> [Option<&str>; 3] {
    let case = &import.cases[0];
    [&case.expected_label, &case.expected, &case.reference_notes].map(Option::as_deref)
}

#[test]
fn a_column_named_expected_gives_labels_only_while_it_is_short_plain_text() {
    let long_json = format!(r#"{{"total": 1.10, "memo": "{}"}}"#, "x".repeat(125));
    let long_text = format!("\"{}\"", "x".repeat(121));
    for (written, key) in [
        (r#""billing""#, [Some("billing"), None, None]),
        (r#"{"a": 1}"#, [Some(r#"{"a": 1}"#), Some(r#"{"a": 1}"#), None]),
        (&long_json, [None, Some(&long_json), None]),
        (&long_text, [None, Some(long_text.trim_matches('"')), None]),
    ] {
        let import = imported("a.jsonl", format!(r#"{{"input": "Read this", "expected": {written}}}"#));
        assert_eq!((answer_key(&import), import.notices.len()), (key, 0));
    }
    assert_eq!(answer_key(&imported("a.csv", "input,label,expected\nHi,a,b")), [Some("a"), Some("b"), None]);
    let named = Mapping { expected: Some("gold".into()), ..Mapping::default() };
    assert_eq!(answer_key(&read(b"input,gold\nHi,b", "a.csv", &named).unwrap()), [Some("b"), Some("b"), None]);
}

#[test]
fn a_row_keeps_its_tools_and_its_expected_calls() {
    let tools = json!([{ "type": "function", "function": { "name": "refund", "strict": true } }]);
    let calls = json!([{ "type": "function", "function": { "name": "refund", "arguments": r#"{"order":7}"# } }]);
    let asked = json!({ "role": "user", "content": "Refund 7" });
    let yaml = "- input: Refund 7\n  tools: [{type: function, function: {name: refund, strict: true}}]\n  \
                expected: [{name: refund, arguments: {order: 7}}]";
    for (name, file) in [
        ("a.jsonl", json!({ "messages": [asked], "tools": tools, "expected": calls }).to_string()),
        ("a.jsonl", json!({ "input": "Refund 7", "tools": tools, "expected": calls }).to_string()),
        (
            "a.jsonl",
            json!({ "messages": [asked, { "role": "assistant", "tool_calls": calls }], "tools": tools }).to_string(),
        ),
        ("a.yaml", yaml.to_owned()),
    ] {
        let case = &imported(name, &file).cases[0];
        assert_eq!(json!(case.request()), json!({ "messages": [asked], "tools": tools }), "{file}");
        assert_eq!(case.expected.as_deref(), Some(r#"[{"name":"refund","arguments":{"order":7}}]"#), "{file}");
    }
    let format = json!({ "type": "json_object" });
    let later_row =
        format!("{}\n{}", json!({ "messages": "Hi" }), json!({ "messages": [asked], "response_format": format }));
    assert_eq!(imported("a.jsonl", later_row).cases[1].request().get("response_format"), Some(&format));
}

/// Makes a sheet's rows from lines in which bars part the cells.
fn sheet_rows(lines: &str) -> String {
    let row = |(line, cells): (usize, &str)| {
        let cells = ('A'..).zip(cells.split('|')).filter(|(_, text)| !text.is_empty());
        let cells: String = cells.map(|(column, text)| text_cell(&format!("{column}{line}"), text)).collect();
        format!(r#"<row r="{line}">{cells}</row>"#)
    };
    (1..).zip(lines.lines()).map(row).collect()
}

#[test]
fn the_header_is_found_below_a_title_in_a_sheet_and_in_its_csv() {
    for (lines, expected, header_line) in [
        ("Tickets|Saved in May\n|\nQuestion|Label\na|x\nb|y", ["a → x", "b → y"].as_slice(), 3),
        ("Tickets|Saved in May\nQuestion|Team\na|x", &["a → "], 2),
        ("Tickets|\n|\nQuestion|Label\na|\nb|\nc|\nd|x", &["a → ", "b → ", "c → ", "d → x"], 3),
        ("Tickets|||\nQuestion|Label||\na|x||\nb|y||ask Sam", &["a → x", "b → y"], 2),
        ("Text|\ninput|label\na|question", &["a → question"], 2),
    ] {
        for import in [imported("a.xlsx", workbook(&sheet_rows(lines))), imported("a.csv", lines.replace('|', ","))] {
            assert_eq!(pairs(&import), expected, "{lines}");
            assert!(import.notices[0].starts_with(&format!("The header is on line {header_line}.")), "{lines}");
            assert_eq!(import.notices.contains(&"Columns left out: “column 4”.".to_owned()), lines.contains("Sam"));
        }
    }
}

#[test]
fn the_header_can_be_chosen_or_absent() {
    let file = b"Tickets,Saved in May\nBody,Team\na,x\n";
    let with = |header_line, input: &str, label: &str| {
        let (input, label) = (Some(input.to_owned()), Some(label.to_owned()));
        read(file, "a.csv", &Mapping { header_line: Some(header_line), input, label, ..Mapping::default() })
    };
    assert_eq!(pairs(&with(2, "Body", "Team").unwrap()), ["a → x"]);
    assert_eq!(pairs(&with(0, "column 1", "column 2").unwrap()), ["Tickets → Saved in May", "Body → Team", "a → x"]);
    assert_eq!(with(9, "Body", "Team").unwrap_err().field.as_deref(), Some("header_line"));
}

#[test]
fn an_encoding_is_set_and_never_guessed() {
    let file = encoding_rs::WINDOWS_1252.encode("input,label\nHello,other\nI paid £4.20 and haven’t heard,refund\n").0;
    let refusal = refusal("a.csv", &file);
    assert!(refusal.detail.starts_with("Line 3: this is not UTF-8 text") && refusal.detail.contains("windows-1252"));
    let with = |name: &str| read(&file, "a.csv", &Mapping { encoding: Some(name.into()), ..Mapping::default() });
    assert_eq!(pairs(&with("windows-1252").unwrap())[1], "I paid £4.20 and haven’t heard → refund");
    assert_eq!(with("morse").unwrap_err().field.as_deref(), Some("encoding"));
}

#[test]
fn a_sheet_imports_as_it_shows() {
    let shown = [
        (3, "0.3333333333333333", "0.33"),
        (3, "1234.5", "1,234.50"),
        (4, "12.5", "$12.50"),
        (5, "46418", "Jan 2027"),
        (6, "2025550123", "202-555-0123"),
        (7, "46418", "2027-01-31"),
        (8, "1.5", "36:00:00"),
        (9, "0.125", "12.50%"),
        (0, "0.30000000000000004", "0.3"),
    ];
    for (style, number, text) in shown {
        let rows = sheet_rows("input") + &format!(r#"<row><c r="A2" s="{style}"><v>{number}</v></c></row>"#);
        assert_eq!(pairs(&imported("a.xlsx", workbook(&rows))), [format!("{text} → ")]);
    }
}

#[test]
fn hidden_rows_and_errors_are_left_out_with_a_notice() {
    let rows = sheet_rows("input|label\na|x\nb|y\nc|broken")
        .replace(r#"<row r="3">"#, r#"<row r="3" hidden="1">"#)
        .replace(&text_cell("B4", "broken"), r#"<c r="B4" t="e"><v>#N/A</v></c>"#);
    let import = imported("a.xlsx", workbook(&rows));
    assert_eq!(pairs(&import), ["a → x", "c → "]);
    assert_eq!(import.notices[0], "Left out 1 hidden row, from line 3 on.");
    assert!(import.notices[1].ends_with("were read as empty: 1 row, from line 4 on."));
    assert!(
        imported("a.csv", "input,label\na,#N/A").notices[0].starts_with("Line 2: a value is a spreadsheet's error")
    );
}

#[test]
fn labels_that_differ_only_in_form_are_named_and_can_be_merged() {
    let file = "input,label\na,billing.\nb,billing\nc,ｂｉｌｌｉｎｇ\nd,-1\ne,1\nf,C\ng,C++\nh,.5\ni,5";
    let apart = imported("a.csv", file);
    assert!(apart.has_similar_labels && pairs(&apart)[0] == "a → billing.");
    assert!(apart.notices[0].contains(": “billing”, “billing.”, “ｂｉｌｌｉｎｇ”. They"), "{:?}", apart.notices);
    let merged = read(file.as_bytes(), "a.csv", &Mapping { merge_labels: Some(true), ..Mapping::default() }).unwrap();
    assert_eq!(pairs(&merged)[..3], ["a → billing", "b → billing", "c → billing"]);
    assert_eq!(pairs(&merged)[3..], pairs(&apart)[3..]);
}

#[test]
fn a_row_past_its_limit_is_refused_and_never_ends_the_file_early() {
    for (name, file) in [
        ("a.csv", format!("input\nfirst{}last", "\n".repeat(2 * ROW_BYTES))),
        ("a.csv", format!("input,unused\nfirst,{}\nlast,", "é".repeat(ROW_BYTES))),
        ("a.yaml", format!("- input: {}", "x".repeat(ROW_BYTES + 1))),
    ] {
        assert!(refusal(name, file).detail.ends_with("A whole row can hold at most 4 MB."));
    }
}

proptest! {
    #[test]
    fn an_export_imports_to_the_same_cases(
        rows in prop::collection::vec(("['=\\[{\" ]?[a,;\t\r\n\"\0é]{0,6}x", "['=+a0 ,\"]{0,4}", any::<[bool; 2]>()), 1..6)
    ) {
        let (mut export, mut expected) = (Export::default(), Vec::new());
        for (prompt, key, [critical, instructed]) in rows {
            let mut draft = CaseDraft { critical, tags: vec!["a,b".into(), "c".into()], ..CaseDraft::from_prompt(&prompt) };
            draft.expected = Some(format!("{key}{prompt}")).filter(|_| critical);
            (draft.expected_label, draft.reference_notes) = (Some(key.clone()), Some(key));
            if instructed {
                draft.request.replace_system_prompt("Be brief.");
            }
            export.add(&draft);
            expected.push(draft.check().unwrap());
        }
        prop_assert_eq!(imported("cases.csv", [Export::header(), export.into_bytes()].concat()).cases, expected);
    }

    #[test]
    fn any_text_is_read_or_refused_as_an_import(body in "[a,;\t\r\n\"{}\\[\\]:é\u{feff}-]{0,30}", name in "a\\.(csv|json|yaml)", header: bool) {
        let file = format!("{}{body}", if header { "input,label\n" } else { "" });
        if let Err(refusal) = read(file.as_bytes(), &name, &Mapping::default()) {
            prop_assert_eq!(refusal.code, Code::ImportRefused);
        }
    }
}
