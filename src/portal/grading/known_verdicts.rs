//! A judge's record on its page: its file of known verdicts, and its audits.

use axum::extract::{
    Multipart,
    multipart::{MultipartError, MultipartRejection},
};
use switchproof_domain::{
    cases::import,
    id::ScorerId,
    limits,
    refusal::{Code, Refusal},
    team::permission::Permission,
};

use super::page;
use crate::{
    app::{
        Error, Result,
        grading::{
            known_verdicts::{self, JudgeRecord, KnownAnswers},
            scorers::OfferedScorer,
        },
        money::purchases::Quote,
    },
    inbound,
    portal::{Form, Id, Reply, Visit, done, redirect},
};

pub struct RecordCard {
    pub record: JudgeRecord,
    /// Those who may ask the judge about the file see what that could cost, or what stops it.
    pub quote: Option<Result<Quote, Refusal>>,
    /// These are the columns that this judge needs.
    pub columns: &'static str,
}

impl RecordCard {
    /// Returns `None` for a scorer without a judge.
    pub async fn read(
        Visit { app, access, frame }: &Visit,
        id: ScorerId,
        offer: &OfferedScorer,
    ) -> Result<Option<Self>> {
        let Some(judge) = &offer.scorer.judge else { return Ok(None) };
        let record = known_verdicts::record(app, access, id).await?;
        let mut quote = None;
        if frame.can_test() && record.has_answers_to_judge() {
            quote = Some(known_verdicts::quote(app, access, id).await.map_err(Error::into_refusal));
        }
        let columns = match judge {
            _ if judge.is_pairwise() => {
                "input, answer, other and verdict, which is fail where the answer is worse than the other"
            }
            _ if judge.needs_notes() => "input, notes, answer and verdict, which is pass or fail",
            _ => "input, answer and verdict, which is pass or fail",
        };
        Ok(Some(Self { record, quote, columns }))
    }
}

pub async fn upload(visit: Visit, Id(id): Id<ScorerId>, multipart: Result<Multipart, MultipartRejection>) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let saving = async {
        let unread = |error: MultipartError| inbound::refusal_behind(&error, limits::REQUEST);
        let mut multipart = multipart.map_err(|_| Code::MalformedRequest)?;
        let file =
            multipart.next_field().await.map_err(unread)?.ok_or_else(|| Refusal::invalid("Choose a file first."))?;
        let answers = import::known_verdicts::read(&file.bytes().await.map_err(unread)?)?;
        known_verdicts::set(&visit.app, &visit.access, id, KnownAnswers { answers }).await
    };
    match saving.await {
        Ok(_) => done(visit.frame.urls.scorer(&id), "The file is saved. Nothing has been spent."),
        Err(error) => Form::default().refused(error, |form| page(visit, id, form)).await,
    }
}

pub async fn run(visit: Visit, Id(id): Id<ScorerId>, form: Form) -> Reply {
    match async { known_verdicts::run(&visit.app, &visit.access, id, form.parse()?).await }.await {
        Ok(_) => redirect(visit.frame.urls.scorer(&id)),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}
