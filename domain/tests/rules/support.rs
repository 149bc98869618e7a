use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use switchproof_domain::{
    cases::sample::{AnswerKey, ComparisonKind, Sample, SampleCase},
    digest::Digest,
    grading::{scorer::Scorer, verdict::MachineVerdict},
    money::{
        MicroUsd, NanoUsd, Rate,
        ledger::Charge,
        pricing::{Price, Usage},
    },
    providers::{
        catalog::Catalog,
        chat::{ChatRequest, Finish},
        connection::{Binding, Connection, Dialect, ModelBound, Purpose},
    },
    releases::configuration::Configuration,
    results::evidence::{Evidence, RunRecord},
    runs::{
        cell::{Cell, CellResult, Output},
        plan::{Plan, PlanRequest, Subject},
        preflight::{Inputs, Planner, ResolvedSubject},
        rule::Rule,
        slot::{Arm, Slot},
    },
    salt::Salt,
    timestamp::Timestamp,
};

const CONNECTION: &str = "conn_000000000001";
pub const LABEL: &str = "refund";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

pub fn rule(fields: serde_json::Value) -> Rule {
    let mut rule = json!({"kind": "labeled"});
    rule.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(rule).unwrap()
}

pub fn source(ordinal: i64) -> ChatRequest {
    ChatRequest::from_prompt(&format!("Ticket {ordinal}"))
}

pub fn sample(cases: i64) -> Sample {
    let case = |ordinal: i64| SampleCase {
        case_id: format!("tcase_{ordinal:012}").parse().unwrap(),
        case_version: 1,
        route: "*".into(),
        source_digest: Digest::of(source(ordinal).to_bytes()),
        key: AnswerKey::from_label(LABEL),
        salt: salt(),
        critical: false,
        tags: Vec::new(),
        tags_pinned: false,
        erased: false,
        served: None,
    };
    Sample((1..=cases).map(case).collect())
}

pub fn configurations() -> [Configuration; 2] {
    let of = |model| json!({"routes": {"*": {"connection_id": CONNECTION, "model": model}}});
    ["big", "small"].map(|model| serde_json::from_value(of(model)).unwrap())
}

/// Both models cost one nano-dollar an input token, so a test states a cell's price as its tokens.
pub fn plan(sample: &Sample, rule: Rule) -> Plan {
    let (id, now) = (CONNECTION.parse().unwrap(), Timestamp(0));
    let bound = |model: &str| ModelBound {
        connection_id: id,
        model: model.into(),
        family: None,
        price: Price { input: Rate(1000), ..Price::default() },
        max_output_tokens: 16,
        context_tokens: None,
        confirmed_at: now,
        price_changes_at: None,
    };
    let connection = Connection {
        archived: false,
        id,
        name: "Provider".into(),
        binding: Binding { dialect: Dialect::Compatible, base_url: "https://provider.example/v1".into() },
        sealed_secret: None,
        sealed_headers: None,
        grants: vec![Purpose::Comparison],
        bounds: ["big", "small"].map(|model| (model.to_owned(), bound(model))).into(),
    };
    let request = PlanRequest {
        sample_set_version: 1,
        baseline: Subject::AppliedRelease { release_id: "rel_000000000001".parse().unwrap() },
        candidate: Subject::SavedDraftRevision { revision: 2 },
        scorer: Scorer::LabelExact.pinned(),
        rule: Some(rule),
        stop_early: false,
        ceiling_micro_usd: MicroUsd(1_000_000),
        concurrency: None,
        timeout_seconds: None,
        second_tries: None,
        reuse_run_id: None,
        recorded_baseline: false,
    };
    let contenders = configurations().map(|configuration| ResolvedSubject {
        name: "Draft".into(),
        draft_revision: 1,
        configuration,
    });
    let catalog = Catalog { connections: BTreeMap::from([(id, connection)]), salt: salt() };
    let inputs = Inputs {
        request: &request,
        kind: ComparisonKind::Labeled,
        sample,
        subjects: &contenders,
        catalog: &catalog,
        reuse: None,
        now,
    };
    let mut planner = Planner::new(inputs);
    sample.numbered().for_each(|(ordinal, case)| planner.add_case(ordinal, case, &source(ordinal), None));
    let planned = planner.finish(NanoUsd(i64::MAX), true);
    assert_eq!(planned.blockers, []);
    planned.plan
}

pub fn priced(nano: u32) -> Charge {
    Charge::Priced { usage: Usage { input: nano, ..Usage::default() }, amount: NanoUsd(nano.into()) }
}

/// A cell that answered `text`, graded against [`LABEL`].
pub fn answered(ordinal: i64, arm: Arm, text: &str, charge: Charge) -> Cell {
    let output =
        Output { digest: Digest::of(text), has_tool_calls: false, finish: Finish::Complete, latency_ms: Some(ordinal) };
    Cell {
        slot: Slot { ordinal, arm },
        ending: CellResult::Answered(output),
        ended_at: Timestamp(0),
        charge,
        checks: Vec::new(),
        verdict: Some(MachineVerdict::checked(text == LABEL)),
        carried_from: None,
        recorded: false,
    }
}

pub fn evidence(sample: Sample, rule: Rule, cells: Vec<Cell>) -> Evidence {
    Evidence::new(Arc::new(RunRecord::new(plan(&sample, rule), sample, cells, BTreeSet::new())), Vec::new())
}

pub fn salt() -> Salt {
    Salt::new("a secret", "a subject", None)
}
