//! `switchproof compare`: one comparison from a file, with no server.

mod blame;
mod file;
mod findings;
mod inputs;
mod junit;
mod known_verdicts;
mod markdown;
mod proposal;
mod purchase;
mod shortlist;
mod staging;

use std::{
    fs::{self, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use clap::{Args, ValueEnum};
use futures_util::TryStreamExt;
use itertools::Itertools;
use quick_junit::Report;
use switchproof_domain::{
    cases::import::Import,
    refusal::{Code, Refusal},
    results::outcome::Outcome,
    runs::shortlists::request::ShortlistRequest,
    timestamp::Timestamp,
};

use self::{file::File, inputs::Model, proposal::Names, staging::Staged};
use super::{
    REFUSED,
    data::DataFlags,
    results::readable,
    signals::INTERRUPTED,
    terminal::{self, LogFormat, inert, note},
};
use crate::{
    api::framework::bodies::{Enveloped, Problem},
    app::{
        Access, App, Error, Result, Settings, results,
        runs::{RunRef, shortlists},
    },
    system::Clock,
    view::exports::ExportFile,
};

#[derive(Args)]
#[command(after_help = "Exit status: 0 meets the bar, 1 does not, 2 refused or misused, 3 not enough evidence.\n\
    With several candidates: 0 has a winner, 1 all miss the bar, 3 otherwise.")]
pub struct Compare {
    /// A comparison file in TOML, or with --candidate a log or spreadsheet
    file: PathBuf,
    #[command(flatten)]
    data: DataFlags,
    /// Spend without asking first
    #[arg(long, short)]
    yes: bool,
    /// Carry over the last run's answers where they still apply, and buy only the rest
    #[arg(long)]
    reuse: bool,
    /// Print the results, or the refusal, as the API gives them
    #[arg(long)]
    json: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a summary for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Save report.html, cells.csv and bundle.json in this directory
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    names: Names,
}

impl Compare {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        terminal::start_log(LogFormat::Text, tracing::Level::WARN);
        if self.names.print_file {
            return terminal::print(&self.names.comparison_file(&self.file, false).await?).map(|()| ExitCode::SUCCESS);
        }
        let refusal = match self.compare().await {
            Ok(Outcome::MeetsBar) => return Ok(ExitCode::SUCCESS),
            Ok(Outcome::DoesNotMeetBar) => return Ok(ExitCode::from(1)),
            Ok(Outcome::NotEnoughEvidence) => return Ok(ExitCode::from(3)),
            Err(Error::Refused(refusal)) => refusal,
            Err(fault) => Refusal::new(Code::InternalError, format!("{fault:#}")),
        };
        for refusal in [&refusal].into_iter().chain(&refusal.others) {
            let code =
                if refusal.code == Code::InvalidRequest { String::new() } else { format!(" ({})", refusal.code) };
            note(inert(&format!("Error: {refusal}{code}")));
        }
        let has_no_flag = |field: &str| !["ceiling_usd", "api_key_env"].contains(&field);
        if self.names.are_given() && refusal.field.as_deref().is_some_and(has_no_flag) {
            note("For a setting that has no flag, add --print-file > compare.toml, edit that file, and compare it.");
        }
        if self.json {
            terminal::print(&terminal::json(&serde_json::to_value(Problem::new(refusal.clone()))?))?;
        }
        self.write_junit(&junit::from_refusal(&refusal))?;
        self.write_markdown(&markdown::from_refusal(&refusal))?;
        let interrupted = refusal.code == Code::ComparisonRunNotTerminal;
        Ok(ExitCode::from(if interrupted { INTERRUPTED } else { REFUSED }))
    }

    async fn compare(&self) -> Result<Outcome> {
        let asked_at = Clock::default().now();
        // A report that cannot be written is better found out before the money is spent.
        self.write_junit(&junit::from_refusal(&Code::ComparisonRunNotTerminal.into()))?;
        self.write_markdown(&markdown::from_refusal(&Code::ComparisonRunNotTerminal.into()))?;
        if let Some(dir) = &self.export {
            fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        }
        let file = self.comparison_file().await?;
        let endpoint_hosts = inputs::endpoint_hosts(&file)?;
        let (models, cases) = (inputs::models(&file)?, inputs::cases(&file)?);
        let settings = Settings {
            data_dir: self.data.data_dir.clone(),
            database_url: self.data.database_url.clone(),
            // Whoever runs the command is the operator, and chose these hosts.
            private_hosts: models.iter().map(Model::host).chain(endpoint_hosts.into_iter().map(Ok)).try_collect()?,
            ..Settings::default()
        };
        let _lock = self.lock_data_dir().context("cannot lock the data directory")?;
        let app = App::open_forgetting_secrets(settings).await?;
        let outcome = self.compare_on(&app, &file, &models, cases, asked_at).await;
        app.close().await;
        outcome
    }

    async fn comparison_file(&self) -> Result<File, Refusal> {
        if self.names.are_given() {
            return File::proposed(&self.names.comparison_file(&self.file, self.yes).await?);
        }
        File::read(&self.file).map_err(|refusal| match self.file.extension() {
            Some(extension) if extension != "toml" => {
                let detail =
                    format!("{refusal} If this is a log or spreadsheet, name a model to try: --candidate MODEL.");
                Refusal { detail, ..refusal }
            }
            _ => refusal,
        })
    }

    /// Commands on one data directory share its environment, so they run one after another.
    fn lock_data_dir(&self) -> anyhow::Result<fs::File> {
        self.data.location().create_data_dir()?;
        let lock = fs::File::create(self.data.data_dir.join("compare.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                note("Another compare is using this data directory. Waiting for it.");
                lock.lock()?;
            }
            locked => locked?,
        }
        Ok(lock)
    }

    async fn compare_on(
        &self,
        app: &App,
        file: &File,
        models: &[Model<'_>],
        cases: Import,
        asked_at: Timestamp,
    ) -> Result<Outcome> {
        let known_answers = known_verdicts::read(file)?;
        let mut staged = staging::stage(app, file, models, cases).await?;
        if let Some(answers) = known_answers {
            known_verdicts::check_judge(app, file, &mut staged, answers, self.yes).await?;
        }
        if staged.candidates.len() > 1 {
            return self.compare_shortlist(app, file, &staged, asked_at).await;
        }
        if self.reuse {
            staged.plan.reuse_run_id = purchase::last_answered(app, &staged).await?;
        }
        let run = purchase::start_or_continue(app, file, &staged, asked_at, self.yes).await?;
        purchase::see_through(app, &staged.access, run).await?;
        let results = results::get(app, &staged.access, run).await?;
        if self.json {
            let envelope = serde_json::to_value(Enveloped::new("comparison-results", &results)).context("results")?;
            terminal::print(&terminal::json(&envelope))?;
        } else {
            let worst = findings::worst(app, &staged, &results).await?;
            terminal::print(&readable(&results, worst))?;
            for advice in findings::advice(&results) {
                note(format!("\n{advice}"));
            }
            self.point_to_the_portal();
        }
        self.write_markdown(&markdown::from_results(&results))?;
        if self.junit.is_some() {
            self.write_junit(&junit::from_results(&results, &findings::all(app, &staged, run).await?))?;
        }
        if let Some(dir) = &self.export {
            Self::write_exports(app, &staged.access, run, dir).await?;
        }
        Ok(results.assessment.outcome)
    }

    async fn compare_shortlist(&self, app: &App, file: &File, staged: &Staged, asked_at: Timestamp) -> Result<Outcome> {
        let mut request = ShortlistRequest::like(staged.plan.clone(), staged.candidates.clone());
        if self.reuse {
            request.reuse_shortlist_id = shortlist::last_ended(app, staged).await?;
        }
        let at = shortlist::start_or_continue(app, file, staged, request, asked_at, self.yes).await?;
        shortlist::see_through(app, &staged.access, at).await?;
        let results = shortlists::results(app, &staged.access, at).await?;
        if self.json {
            let envelope = serde_json::to_value(Enveloped::new("shortlist-results", &results)).context("results")?;
            terminal::print(&terminal::json(&envelope))?;
        } else {
            terminal::print(&super::shortlist::readable(&results))?;
            if results.outcome == Outcome::NotEnoughEvidence {
                note(
                    "\nTo go on, add cases or raise the ceiling, and run it with --reuse, which buys only what is new.",
                );
            }
            self.point_to_the_portal();
        }
        self.write_junit(&junit::from_shortlist(&results))?;
        self.write_markdown(&markdown::from_shortlist(&results))?;
        for candidate in &results.candidates {
            // A name may hold anything, so a folder goes by the candidate's place in the file.
            let place = staged.candidates.iter().position(|subject| *subject == candidate.subject);
            if let (Some(dir), Some(run), Some(place)) = (&self.export, candidate.run_id, place) {
                let (run, dir) =
                    (RunRef { comparison: at.comparison, run }, dir.join(format!("candidate-{}", place + 1)));
                Self::write_exports(app, &staged.access, run, &dir).await?;
            }
        }
        Ok(results.outcome)
    }

    fn point_to_the_portal(&self) {
        let database = if self.data.database_url.is_some() { " --database-url …" } else { "" };
        let data_dir = self.data.data_dir.display();
        note(format!("\nTo review every answer: switchproof serve --data-dir {data_dir}{database}"));
    }

    async fn write_exports(app: &App, access: &Access, run: RunRef, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        for export in ExportFile::value_variants() {
            let path = dir.join(export.to_string());
            let cannot_write = || format!("cannot write {}", path.display());
            let mut parts = export.parts(app, access, run).await?;
            let mut file = fs::File::create(&path).with_context(cannot_write)?;
            while let Some(part) = parts.try_next().await? {
                file.write_all(&part).with_context(cannot_write)?;
            }
        }
        Ok(())
    }

    fn write_markdown(&self, summary: &str) -> anyhow::Result<()> {
        let Some(path) = &self.markdown else { return Ok(()) };
        fs::write(path, summary).with_context(|| format!("cannot write {}", path.display()))
    }

    fn write_junit(&self, report: &Report) -> anyhow::Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        fs::write(path, report.to_string()?).with_context(|| format!("cannot write {}", path.display()))
    }
}
