//! The page that shows what a run's judge made of each planted fault.

use askama::Template;

use crate::{
    app::{
        results::planted_faults::{self, PlantedFaults},
        runs::{self, Run, RunRef},
    },
    portal::{Frame, Path, Reply, Visit, filters, render},
};

#[derive(Template)]
#[template(path = "review/planted_faults.html")]
struct FaultsPage {
    frame: Frame,
    run: Run,
    faults: PlantedFaults,
}

pub async fn show(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    let faults = planted_faults::list(&app, &access, run).await?;
    render(FaultsPage { frame, run: runs::get(&app, &access, run).await?, faults })
}
