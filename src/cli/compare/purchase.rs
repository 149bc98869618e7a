//! From a plan to an ended run, spending only with consent and never twice.

use std::{io::IsTerminal, time::Duration};

use anyhow::Context;
use indicatif::ProgressBar;
use switchproof_domain::{
    id::RunId,
    money::NanoUsd,
    refusal::{Code, Refusal},
    require,
    runs::state::RunState,
    timestamp::Timestamp,
};

use super::{file::File, staging::Staged};
use crate::{
    app::{
        Access, App, Paging, Result,
        runs::{
            self, Run, RunFilter, RunRef, plans,
            starts::{self, Start},
        },
    },
    cli::{
        plan::readable,
        signals::stop_on_signal,
        terminal::{self, note},
    },
    system::new_token,
    workers,
};

const REDRAW: Duration = Duration::from_millis(200);

/// A run of the same plan that had not ended when the command was given stands in for a new one.
pub async fn start_or_continue(
    app: &App,
    file: &File,
    staged: &Staged,
    asked_at: Timestamp,
    yes: bool,
) -> Result<RunRef> {
    let Staged { access, comparison, plan, .. } = staged;
    let preflight = plans::preflight(app, access, *comparison, plan).await?;
    Refusal::all(preflight.blockers.iter().map(|blocker| file.blame_for_plan(blocker.clone())).collect())?;
    let alike = RunFilter::Candidate(preflight.plan.arms[1].effective_digest);
    let mut earlier = runs::list(app, access, alike, Paging::LONGEST_PAGE).await?.items.into_iter();
    let stands_in = |run: &Run| {
        run.finished_at.is_none_or(|finished_at| finished_at > asked_at)
            && run.canceled_at.is_none()
            && run.plan.question() == preflight.plan.question()
    };
    let earlier = earlier.find(stands_in);
    let pinned = earlier.as_ref().map_or(&preflight.plan, |run| &run.plan);
    let most = pinned.amounts.context("the operator reads costs")?.reservation_nano_usd;
    note(format!("{}\n", readable(pinned, &preflight.cautions)));

    if let Some(run) = earlier {
        match run.progress {
            Some(progress) => {
                let (done, total) = (progress.steps_done, progress.steps_total);
                note(format!("Continuing run {} of this plan: {done} of {total} calls are done.", run.number));
                confirm(yes, most)?;
            }
            None => note(format!("Run {} of this plan ended meanwhile, so nothing is bought again.", run.number)),
        }
        return Ok(run.reference());
    }
    confirm(yes, most)?;
    let approved_epoch = preflight.authority_epoch;
    let start = Start { plan: plan.clone(), approved_epoch, idempotency_key: new_token(), definition: None };
    Ok(starts::start(app, access, *comparison, start).await?.reference())
}

/// Returns the comparison's newest run that ended with answers.
pub async fn last_answered(app: &App, Staged { access, comparison, .. }: &Staged) -> Result<Option<RunId>> {
    let runs = runs::list(app, access, RunFilter::Comparison(*comparison), Paging::default()).await?.items;
    Ok(runs.iter().find(|run| matches!(run.state, RunState::Complete | RunState::Partial)).map(|run| run.run_id))
}

pub fn confirm(yes: bool, most: NanoUsd) -> Result<()> {
    if yes {
        return Ok(());
    }
    let most = most.rounded_up();
    let unasked = format!("Nothing was sent: there is no terminal to ask at. Add --yes to spend up to {most}.");
    require!(std::io::stdin().is_terminal(), Refusal::invalid(unasked));
    let agreed = terminal::agrees(&format!("Spend up to {most}?")).context("cannot ask before spending")?;
    require!(agreed, Refusal::invalid("Nothing was sent."));
    Ok(())
}

pub async fn see_through(app: &App, access: &Access, run: RunRef) -> Result<()> {
    watch(app, workers::runs::see_through(app.clone(), run.run), async |bar| {
        let progress = runs::get(app, access, run).await?.progress;
        progress.inspect(|progress| terminal::show_progress(bar, progress));
        Ok(progress.is_none())
    })
    .await
}

/// Does the work until it ends or a signal stops it. `look` draws its progress, and says whether it has ended.
pub async fn watch(
    app: &App,
    work: impl Future<Output = Result<()>> + Send + 'static,
    look: impl AsyncFn(&ProgressBar) -> Result<bool>,
) -> Result<()> {
    stop_on_signal(app).context("cannot listen for Ctrl-C")?;
    let bar = terminal::progress_bar();
    let announce_stop = async {
        app.stopping.cancelled().await;
        bar.suspend(|| note("Stopping once the calls in flight finish. Press Ctrl-C again to lose them instead."));
    };
    let draw = async {
        while !bar.is_hidden() && look(&bar).await.is_ok() {
            tokio::time::sleep(REDRAW).await;
        }
    };
    let watchers = async { tokio::join!(announce_stop, draw) };
    let mut carried_out = tokio::spawn(work);
    let ended = tokio::select! {
        biased;
        _ = watchers => (&mut carried_out).await,
        ended = &mut carried_out => ended,
    };
    bar.finish_and_clear();
    ended.context("the run's task failed")??;
    let detail = "Stopped, and every answer so far is kept. Run the same command again to continue.";
    require!(look(&ProgressBar::hidden()).await?, Refusal::new(Code::ComparisonRunNotTerminal, detail));
    Ok(())
}
