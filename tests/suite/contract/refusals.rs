//! For each refusal code: the status that is published for it, and a request that meets it.

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use switchproof::{
    api::reference::OPERATIONS,
    app::{runs::RunRef, team::scopes},
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    limits,
    refusal::Code::{self, *},
    team::{access::Role, permission::Permission},
    timestamp::Duration,
};

use crate::support::{Answer, BIG, Caller, Gate, JUDGE, Reply, Rig, SMALL, Sent, path_of, right_answer, with};

/// Written out here, so that a status cannot move in the code without a test saying so.
const PUBLISHED: &[(u16, &[Code])] = &[
    (400, &[MalformedRequest, IdempotencyKeyRequired]),
    (401, &[Unauthenticated]),
    (403, &[PermissionDenied, ContentGrantRequired, CrossOriginRequest, AppKeyCannotSelectSubject]),
    (403, &[ConnectionNotGranted, AddressNotAllowed, JudgeConnectionNotGranted, DecisionRequiresReleaseAuthority]),
    (404, &[NotFound, ComparisonNotFound, SampleCaseNotFound]),
    (405, &[MethodNotAllowed]),
    (408, &[RequestTimeout]),
    (409, &[AlreadyExists, VersionConflict, IdempotencyPayloadMismatch, ComparisonKindMismatch]),
    (409, &[SampleCaseVersionMismatch, AcceptanceRuleImmutable, ScorerNotCurrent, SpendCeilingAboveRemaining]),
    (409, &[AuthorityEpochChanged, DuplicateComparisonRun, ComparisonDefinitionPlanStale, ComparisonRunNotTerminal]),
    (409, &[ReviewReadingMismatch, VerdictRevisionChanged, ComparisonCanceled, ComparisonEvidenceIncomplete]),
    (409, &[ComparisonEvidenceStale, BaselineReleaseChanged, ComparisonOutcomeDoesNotSupportChange]),
    (409, &[DecisionOutcomeMismatch, DecisionSuperseded, DecisionEvidenceChanged, HeadRevisionChanged]),
    (409, &[ReleaseNeverApplied, ReleaseEvidenceRequired, ProviderTestRequired, ConnectionInUse]),
    (410, &[ContentErased]),
    (409, &[RolloutInProgress, RolloutChanged, StillInUse, LastOwner]),
    (413, &[LimitExceeded]),
    (422, &[InvalidRequest, ModelBoundRequired, ModelBoundExpired, RouteNotFound, RequestNotSupported, ImportRefused]),
    (422, &[SampleSetEmpty, SampleSetTooLarge, ExpectedLabelRequired, ReferenceNotesRequired, AcceptanceRuleRequired]),
    (422, &[SpendCeilingTooLow, JudgeSameFamilyRefused, ModelFamilyUnknown, ComparisonDefinitionIneligible]),
    (422, &[CasePromptsDiscarded, CellHasNoOutput]),
    (501, &[ComparisonsNotEnabled]),
    (502, &[ProviderUnavailable]),
    (503, &[StorageUnavailable, ServerBusy]),
];

/// They come before any operation does, so no operation lists them.
const OF_ANY_REQUEST: &[Code] =
    &[MethodNotAllowed, CrossOriginRequest, ComparisonsNotEnabled, StorageUnavailable, RequestTimeout, ServerBusy];

pub async fn assert_reachable(code: Code) {
    let (status, _) = PUBLISHED.iter().find(|row| row.1.contains(&code)).unwrap_or_else(|| panic!("{code} has no row"));
    let scene = Box::pin(Scene::set(code)).await;
    let mut reply = Box::pin(scene.of_a_request(code)).await;
    reply = reply.or(Box::pin(scene.of_a_sample(code)).await);
    reply = reply.or(Box::pin(scene.of_a_plan(code)).await);
    reply = reply.or(Box::pin(scene.of_a_run(code)).await);
    reply = reply.or(Box::pin(scene.of_a_release(code)).await);
    reply = reply.or(Box::pin(scene.of_a_definition(code)).await);
    let reply = reply.unwrap_or_else(|| panic!("no request meets {code}"));
    assert!(reply.refused(code).len() > 10, "{code} comes with no sentence");
    assert_eq!(reply.status, *status, "{code}");
    let documented = OPERATIONS.iter().any(|operation| operation.refusals.contains(&code));
    assert!(documented || OF_ANY_REQUEST.contains(&code), "no operation lists {code}");
}

struct Scene {
    rig: Rig,
    key: Caller,
    gate: Gate,
}

/// All scenes share one runtime, on which their nodes would otherwise go on polling until the last one has ended.
impl Drop for Scene {
    fn drop(&mut self) {
        self.rig.t.app.stopping.cancel();
    }
}

impl Scene {
    async fn set(code: Code) -> Self {
        let gate = Gate::default();
        let held = gate.clone();
        let script = move |sent: &Sent| match code {
            ComparisonRunNotTerminal | ComparisonCanceled => right_answer(sent).behind(&held),
            CellHasNoOutput | ComparisonEvidenceIncomplete if sent.is(SMALL, 1) => Answer::error(400),
            ComparisonOutcomeDoesNotSupportChange if sent.is(SMALL, 1) => Answer::text("wrong"),
            ProviderUnavailable => Answer::error(500),
            _ => right_answer(sent),
        };
        let judged = matches!(code, JudgeConnectionNotGranted | JudgeSameFamilyRefused | ModelFamilyUnknown);
        let rig = if judged { Rig::judged(2, script).await } else { Rig::labeled(2, script).await };
        Self { key: rig.t.full_key().await, rig, gate }
    }

    async fn of_a_request(&self, code: Code) -> Option<Reply> {
        let Self { rig: Rig { t, provider, connection, cases, .. }, key, .. } = self;
        let comparison = json!({"name": "Another", "kind": "labeled"});
        let mock = json!({"name": "Twin", "dialect": "compatible", "base_url": provider.url});
        let raw = |path| key.api(Method::POST, path);
        Some(match code {
            MalformedRequest => raw("/comparisons").body("{").await,
            InvalidRequest => key.post("/comparisons", json!({"name": " ", "kind": "labeled"})).await,
            LimitExceeded => raw("/comparisons").body(vec![b' '; limits::REQUEST.bytes + 1]).await,
            NotFound => key.get("/drafts/99").await,
            StillInUse => key.put(&format!("/connections/{connection}/archive"), json!({"archived": true})).await,
            LastOwner => key.delete(&format!("/members/{}", self.rig.t.owner.person().unwrap())).await,
            ConnectionInUse => key.put(&format!("/connections/{connection}/grants"), json!({"grants": []})).await,
            MethodNotAllowed => key.delete("/comparisons").await,
            Unauthenticated => t.anonymous().get("/comparisons").await,
            PermissionDenied => t.key_without(&[Permission::ComparisonsRun]).await.get("/comparisons").await,
            CrossOriginRequest => {
                t.person(Role::Admin, false)
                    .await
                    .post("/comparisons", comparison)
                    .header("sec-fetch-site", "cross-site")
                    .await
            }
            RequestTimeout => {
                let hasty = t.other_node(|settings| settings.limits.client_patience = std::time::Duration::ZERO).await;
                let half = stream::iter([Ok::<_, std::io::Error>("{")]).chain(stream::pending());
                let caller = hasty.anonymous().with_secret(key.secret());
                caller.api(Method::POST, "/comparisons").body(reqwest::Body::wrap_stream(half)).await
            }
            ServerBusy => {
                let _all = t.app.portal_memory.claim(t.app.settings.limits.portal_bytes / 4 * 3).unwrap();
                raw("/comparisons").body(vec![b' '; limits::REQUEST.bytes]).await
            }
            StorageUnavailable => {
                t.app.db.close().await;
                key.get("/comparisons").await
            }
            ComparisonsNotEnabled => {
                let gateway = t.other_node(|settings| settings.gateway_only = true).await;
                gateway.anonymous().with_secret(key.secret()).get("/comparisons").await
            }
            ComparisonNotFound => t.other_organization().await.full_key().await.get(&self.rig.path("")).await,
            AlreadyExists => {
                key.post("/connections", mock.clone()).await.ok();
                key.post("/connections", mock).await
            }
            AddressNotAllowed => {
                let strict = t.other_node(|settings| settings.private_hosts.clear()).await;
                strict.full_key().await.post("/connections", mock).await
            }
            ProviderUnavailable => key.get(&format!("/connections/{connection}/models")).await,
            ImportRefused => raw("/test-cases/import?file_name=cases.csv").body("input,label\n").await,
            VersionConflict => {
                let case = json!({"request": {"messages": [{"role": "user", "content": "Changed"}]}});
                let path = format!("/test-cases/{}/versions", cases[0].case_id);
                key.post(&path, json!({"expected_version": 7, "case": case})).await
            }
            _ => return None,
        })
    }

    async fn of_a_sample(&self, code: Code) -> Option<Reply> {
        let Self { rig, key, .. } = self;
        let [first, second] = [0, 1].map(|index| json!(rig.cases[index]));
        let mut path = rig.path("/samples");
        let cases = match code {
            SampleSetEmpty => json!([first]),
            ContentErased => {
                key.post("/erasures", json!({"case_id": rig.cases[0].case_id})).await.ok();
                json!([first, second])
            }
            SampleSetTooLarge => json!(rig.t.cases(51).await),
            SampleCaseNotFound => json!([first, rig.t.other_organization().await.cases(1).await[0]]),
            SampleCaseVersionMismatch => json!([first, with(second, json!({"case_version": 9}))]),
            ComparisonKindMismatch => json!([first, with(second, json!({"reference_notes_id": "cobj_000000000000"}))]),
            ExpectedLabelRequired | ReferenceNotesRequired => {
                let bare = json!({"request": {"messages": [{"role": "user", "content": "No answer key"}]}});
                let bare = key.post("/test-cases", json!({"cases": [bare]})).await.data();
                let kind = if code == ExpectedLabelRequired { ComparisonKind::Labeled } else { ComparisonKind::Judged };
                path = format!("/comparisons/{}/samples", rig.t.comparison(kind, &rig.cases).await);
                json!([first, {"case_id": bare["cases"][0]["case_id"], "case_version": 1}])
            }
            _ => return None,
        };
        Some(key.post(&path, json!({"cases": cases})).await)
    }

    async fn of_a_plan(&self, code: Code) -> Option<Reply> {
        let Self { rig, key, .. } = self;
        let t = &rig.t;
        let candidate = async |route: &str, settings: Value| {
            let settings = with(json!({"connection_id": rig.connection, "model": SMALL}), settings);
            let release = t.release(t.draft_of(json!({route: settings})).await).await;
            json!({"candidate": {"kind": "release", "release_id": release}})
        };
        let change = match code {
            AppKeyCannotSelectSubject => json!({"candidate": {"kind": "saved_draft_revision", "revision": rig.draft}}),
            AcceptanceRuleRequired => json!({"rule": null}),
            SpendCeilingTooLow => json!({"ceiling_micro_usd": 1}),
            SpendCeilingAboveRemaining => json!({"ceiling_micro_usd": 101_000_000}),
            ScorerNotCurrent => json!({"scorer": with(json!(rig.plan.scorer), json!({"scorer_version": 2}))}),
            RouteNotFound => candidate("elsewhere", json!({})).await,
            RequestNotSupported => candidate("*", json!({"parameters": {"n": 2}})).await,
            CasePromptsDiscarded => {
                let case = |context: &str| {
                    let messages = json!([{"role": "system", "content": context}, {"role": "user", "content": "Why?"}]);
                    json!({"request": {"messages": messages}, "expected_label": "Because."})
                };
                let added = key.post("/test-cases", json!({"cases": [case("One."), case("Two.")]})).await.data();
                let chosen =
                    [0, 1].map(|index| json!({"case_id": added["cases"][index]["case_id"], "case_version": 1}));
                key.post(&rig.path("/samples"), json!({"cases": chosen})).await.ok();
                with(candidate("*", json!({"system": "Be brief."})).await, json!({"sample_set_version": 2}))
            }
            ModelBoundRequired => candidate("*", json!({"model": "unpriced-1"})).await,
            ModelBoundExpired => {
                t.app.clock.shift(Duration::days(91));
                json!({})
            }
            ConnectionNotGranted | JudgeConnectionNotGranted => {
                rig.grant(&[if code == ConnectionNotGranted { "application" } else { "comparison" }]).await;
                json!({})
            }
            JudgeSameFamilyRefused => json!({"scorer": t.judge(rig.connection, BIG).await}),
            ModelFamilyUnknown => {
                let bound = json!({"model": JUDGE, "price": {"input": "1", "output": "1"}, "max_output_tokens": 256});
                key.post(&format!("/connections/{}/bounds", rig.connection), bound).await.ok();
                json!({})
            }
            ContentGrantRequired => {
                return Some(
                    t.person(Role::Owner, false).await.post(&rig.path("/runs/preflight"), json!(rig.plan)).await,
                );
            }
            _ => return None,
        };
        Some(key.post(&rig.path("/runs/preflight"), with(json!(rig.plan), change)).await)
    }

    async fn of_a_run(&self, code: Code) -> Option<Reply> {
        let Self { rig, key, gate } = self;
        let start = async |change| {
            key.post(&rig.path("/runs"), with(rig.approved().await, change)).idempotency_key("same").await
        };
        let start_again = async |change| {
            start(json!({})).await.ok();
            start(change).await
        };
        let review = async |change| self.review(rig.run().await, change).await;
        let change_route = async |caller: &Caller, run, claimed: &str| {
            caller
                .post(&path_of(run, "/decisions"), json!({"claimed_outcome": claimed, "action": "change_route"}))
                .await
        };
        Some(match code {
            IdempotencyKeyRequired => key.post(&rig.path("/runs"), rig.approved().await).await,
            AuthorityEpochChanged => start(json!({"approved_epoch": 1})).await,
            DuplicateComparisonRun => start_again(json!({"ceiling_micro_usd": 4_000_000})).await,
            AcceptanceRuleImmutable => start_again(json!({"rule": {"kind": "labeled", "min_pass_count": 1}})).await,
            IdempotencyPayloadMismatch => {
                let trial = json!({
                    "case_id": rig.cases[0].case_id, "case_version": 1, "subject": rig.plan.candidate,
                    "approved_epoch": rig.approved().await["approved_epoch"],
                });
                key.post("/trials", trial.clone()).idempotency_key("same").await.ok();
                key.post("/trials", with(trial, json!({"case_id": rig.cases[1].case_id}))).idempotency_key("same").await
            }
            ReviewReadingMismatch => review(json!({"read_source_sha256": Digest::of("something else")})).await,
            VerdictRevisionChanged => review(json!({"expected_revision": 0})).await,
            CellHasNoOutput => review(json!({"outcome": "pass"})).await,
            ComparisonRunNotTerminal => change_route(key, rig.start().await, "meets_bar").await,
            ComparisonCanceled => {
                let run = rig.start().await;
                key.post(&path_of(run, "/cancel"), json!({})).await.ok();
                gate.open();
                change_route(key, run, rig.t.ended(run).await.summary.unwrap().outcome.as_str()).await
            }
            ComparisonEvidenceIncomplete => change_route(key, rig.run().await, "not_enough_evidence").await,
            ComparisonOutcomeDoesNotSupportChange => change_route(key, rig.run().await, "does_not_meet_bar").await,
            DecisionOutcomeMismatch => change_route(key, rig.run().await, "does_not_meet_bar").await,
            DecisionRequiresReleaseAuthority => {
                change_route(&rig.t.person(Role::Reviewer, true).await, rig.run().await, "meets_bar").await
            }
            _ => return None,
        })
    }

    async fn of_a_definition(&self, code: Code) -> Option<Reply> {
        let Self { rig, key, .. } = self;
        Some(match code {
            ComparisonDefinitionIneligible => {
                let request = json!({"messages": [{"role": "user", "content": "Typed in"}]});
                let authored =
                    json!({"origin": "authored", "item_id": "typed", "request": request, "expected_label": "x"});
                key.post("/comparison-definitions", rig.definition(Some(authored)).await).await
            }
            ComparisonDefinitionPlanStale => {
                let saved = key.post("/comparison-definitions", rig.definition(None).await).await.data();
                let path = format!("/comparison-definitions/{}/runs", saved["definition_id"].as_str()?);
                let approval =
                    json!({"approved_plan_digest": Digest::of(""), "approved_epoch": 1, "idempotency_key": "a"});
                rig.t.person(Role::Admin, true).await.post(&path, approval).await
            }
            _ => return None,
        })
    }

    async fn review(&self, run: RunRef, change: Value) -> Reply {
        self.key.post(&path_of(run, "/verdicts"), with(self.rig.review(1, "fail"), change)).await
    }

    async fn of_a_release(&self, code: Code) -> Option<Reply> {
        let Self { rig, key, .. } = self;
        let (t, to_candidate) = (&rig.t, json!({"release_id": rig.candidate, "expected_revision": 1}));
        let deploy = |change| key.post("/releases/deploy", with(to_candidate.clone(), change));
        Some(match code {
            HeadRevisionChanged => deploy(json!({"expected_revision": 0})).await,
            RolloutInProgress | RolloutChanged => {
                let id = key.post("/rollouts", to_candidate.clone()).await.data()["rollout_id"].take();
                match code {
                    RolloutInProgress => key.post("/rollouts", to_candidate).await,
                    _ => key.post(&format!("/rollouts/{}/resume", id.as_str().unwrap()), json!({})).await,
                }
            }
            ReleaseNeverApplied => key.post("/releases/rollback", to_candidate).await,
            ReleaseEvidenceRequired | ProviderTestRequired => {
                scopes::set_protected(&t.app, &t.owner, true).await.unwrap();
                deploy(json!({"reason": (code == ProviderTestRequired).then_some("It is cheaper.")})).await
            }
            BaselineReleaseChanged | DecisionSuperseded | DecisionEvidenceChanged | ComparisonEvidenceStale => {
                let run = rig.run().await;
                let (cited, mut draft) = (t.decide(run, "change_route").await, rig.draft);
                match code {
                    BaselineReleaseChanged => drop(deploy(json!({})).await.ok()),
                    DecisionSuperseded => _ = t.decide(run, "keep_route").await,
                    DecisionEvidenceChanged => drop(self.review(run, json!({})).await.ok()),
                    _ => draft = t.draft(rig.connection, JUDGE).await,
                }
                key.post("/releases", json!({"draft_revision": draft, "comparison": cited})).await
            }
            _ => return None,
        })
    }
}
