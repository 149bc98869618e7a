//! A judge's file of known verdicts, which stands in for the audit that nobody is there to do.

use anyhow::Context;
use switchproof_domain::{
    cases::import,
    grading::judge::known_verdicts::{KnownAnswer, USUAL_WRONG_PASSED_PERCENT},
    money::{MicroUsd, NanoUsd},
    refusal::{Code, Refusal},
    require,
    text::counted,
};

use super::{file::File, purchase::confirm, staging::Staged};
use crate::{
    app::{
        App, Error, Result,
        grading::known_verdicts::{self, KnownAnswers},
        money::{budget, purchases::Approval},
        runs::plans,
    },
    cli::terminal::note,
    system::new_token,
    view::results::judge,
};

/// Returns `None` if the `[judge]` names no file.
pub fn read(file: &File) -> Result<Option<Vec<KnownAnswer>>, Refusal> {
    let Some(name) = file.tables.judge.as_ref().and_then(|judge| judge.known_verdicts.as_ref()) else {
        return Ok(None);
    };
    let unreadable = |error| Refusal::invalid(format!("{error}. Give its path relative to the comparison file."));
    let bytes = std::fs::read(file.path.with_file_name("").join(name)).map_err(unreadable);
    let named = |refusal: Refusal| Refusal { detail: format!("{}: {refusal}", name.display()), ..refusal };
    bytes
        .and_then(|bytes| import::known_verdicts::read(&bytes))
        .map(Some)
        .map_err(|refusal| blame(file, named(refusal)))
}

fn blame(file: &File, refusal: Refusal) -> Refusal {
    file.blame("judge", refusal.at("known_verdicts"))
}

/// Asks the judge about the answers that it has no verdict on yet, and holds the plan's bar to what comes of it.
pub async fn check_judge(
    app: &App,
    file: &File,
    staged: &mut Staged,
    answers: Vec<KnownAnswer>,
    yes: bool,
) -> Result<()> {
    let Staged { access, comparison, plan, saved_scorer, .. } = staged;
    let scorer = saved_scorer.context("a file with a judge saves it")?;
    let record =
        known_verdicts::set(app, access, scorer, KnownAnswers { answers }).await.map_err(|error| match error {
            Error::Refused(refusal) => blame(file, refusal).into(),
            fault => fault,
        })?;
    if let Some(rule) = &mut plan.rule {
        rule.max_wrong_passed_percent.get_or_insert(USUAL_WRONG_PASSED_PERCENT);
    }
    if !record.has_answers_to_judge() {
        return Ok(());
    }
    // Nothing is spent on the judge of a plan that could not start.
    let blockers = plans::preflight(app, access, *comparison, plan).await?.blockers.into_iter();
    let others = blockers.filter(|blocker| blocker.field.as_deref() != Some("max_wrong_passed_percent"));
    Refusal::all(others.map(|blocker| file.blame_for_plan(blocker)).collect())?;
    let quote = known_verdicts::quote(app, access, scorer).await?;
    let most = quote.maximum_nano_usd.context("the operator reads costs")?;
    let shown = most.rounded_up();
    let too_low = format!("Asking the judge about its known verdicts could cost up to {shown}. Raise the ceiling.");
    require!(
        most <= plan.ceiling_micro_usd.nano(),
        file.blame("", Refusal::new(Code::SpendCeilingTooLow, too_low).at("ceiling_usd"))
    );
    note(format!(
        "First the judge is asked about the known verdicts: {}, for {shown} at most.",
        counted(quote.calls, "call")
    ));
    confirm(yes, most)?;
    let approval = Approval { approved_epoch: quote.authority_epoch, idempotency_key: new_token() };
    if let Some(tally) = known_verdicts::run(app, access, scorer, approval).await?.known_verdicts {
        note(format!("{}\n", judge::known_verdicts(tally)));
    }
    // The file's ceiling is the budget, so the run gets what is left of it.
    let NanoUsd(left) = budget::get(app, access).await?.remaining_nano_usd;
    plan.ceiling_micro_usd = MicroUsd(left / 1000);
    Ok(())
}
