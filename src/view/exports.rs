//! A run's exports as files.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{results::decision::DecisionAction, text::spreadsheet, timestamp::Timestamp};
use utoipa::ToSchema;

use super::{assets, figures, filters};
use crate::app::{
    Access, App, Result,
    downloads::{DownloadSlot, FileParts},
    results::exports::{self, Report},
    runs::RunRef,
};

#[derive(Clone, Copy, Debug, Deserialize, ToSchema, strum::Display, strum::EnumString, clap::ValueEnum)]
pub enum ExportFile {
    /// A row for each answer
    #[serde(rename = "cells.csv")]
    #[strum(serialize = "cells.csv")]
    Cells,
    /// One printable page
    #[serde(rename = "report.html")]
    #[strum(serialize = "report.html")]
    Report,
    /// Everything that `switchproof verify` needs
    #[serde(rename = "bundle.json")]
    #[strum(serialize = "bundle.json")]
    Bundle,
}

#[derive(Template)]
#[template(path = "report/page.html")]
struct ReportPage<'a> {
    report: &'a Report,
    /// The styles are inlined, so that the file stands alone.
    styles: &'a str,
    simulated: bool,
    exported_by: &'a str,
    exported_at: Timestamp,
}

impl ExportFile {
    pub fn name(self, run: RunRef) -> String {
        format!("{}-{self}", run.run)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Cells => spreadsheet::CONTENT_TYPE,
            Self::Report => "text/html; charset=utf-8",
            Self::Bundle => "application/json",
        }
    }

    pub async fn parts(self, app: &App, access: &Access, run: RunRef) -> Result<FileParts> {
        let slot = DownloadSlot::take(app)?;
        match self {
            Self::Cells => exports::cells_csv(app, access, run, slot).await,
            Self::Bundle => exports::bundle(app, access, run, slot).await,
            Self::Report => {
                let page = ReportPage {
                    report: &exports::report(app, access, run).await?,
                    styles: &String::from_utf8_lossy(&assets::STYLES.bytes),
                    simulated: app.settings.demo,
                    exported_by: &access.name,
                    exported_at: app.now(),
                };
                Ok(slot.send_whole(page.render().map_err(anyhow::Error::from)?.into_bytes()))
            }
        }
    }
}
