//! The button that grades a run's answers again, without regard to their formatting.

use crate::{
    app::runs::{RunRef, regrades},
    portal::{Path, Reply, Visit, redirect, runs::builder::plan_form},
};

/// A regrade that would buy a call stops at its preflight.
pub async fn start(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    if let Some(started) = regrades::start_if_free(&app, &access, run).await? {
        return redirect(frame.urls.run(&started.comparison_id, &started.run_id));
    }
    let form = plan_form::from_request(&regrades::plan(&app, &access, run).await?);
    redirect(frame.urls.preflight(&run.comparison, &plan_form::query(&form, &[])))
}
