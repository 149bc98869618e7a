//! Importing a file of cases. The portal, the API and the command line all come through here.

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        import::{Import, LogSummary, Mapping, Source, Table},
        survey::Survey,
    },
    digest::Digest,
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    runs::recorded,
    team::access::ContentGrant,
    team::permission::Permission,
    text,
    timestamp::Duration,
};
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::{Added, IfSaved};
use crate::{
    app::{Access, App, Result, cases, privacy::masking},
    store::{
        cases::imports::{self, PendingUpload},
        releases::heads,
    },
};

const FILES_PARSED_AT_ONCE: usize = 1;
const REPEATS_NAMED: usize = 5;
const PREVIEWED_ROWS: usize = 5;
/// This sets how long an uploaded file waits for its columns to be confirmed.
const HELD_FOR: Duration = Duration::minutes(30);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    #[serde(flatten)]
    pub added: Added,
    /// This is what was left out, merged, or read in a way that the file's owner may not expect. Show every one.
    pub notices: Vec<String>,
    /// This is present if the file was read as a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogSummary>,
}

/// Saves every case of the file, or none.
pub async fn import(
    app: &App,
    access: &Access,
    file_name: &str,
    source: Source,
    mapping: &Mapping,
) -> Result<Imported> {
    save(app, access, read(app, access, file_name, source, mapping).await?, IfSaved::AddMarks).await
}

async fn read(app: &App, access: &Access, file_name: &str, source: Source, mapping: &Mapping) -> Result<Import> {
    access.require(Permission::TestsRun)?;
    let (file_name, mapping) = (file_name.to_owned(), mapping.clone());
    let live = live_routes(app, access).await?;
    let masker = masking::masker(&mut app.db.read().await?, access.env()).await?;
    parse_apart(move || {
        let table = source.table(&file_name, &mapping)?;
        drop(source);
        routed_cases(table, &mapping, &live)?.with_masking(&masker, &mapping)
    })
    .await
}

async fn live_routes(app: &App, access: &Access) -> Result<Configuration> {
    Ok(heads::live_configuration(&mut app.db.read().await?, ContentGrant::UNSEEN, access.env()).await?)
}

/// A case that was given no route takes the live one that serves its model, where there is one.
fn routed_cases(table: Table, mapping: &Mapping, live: &Configuration) -> Result<Import, Refusal> {
    let mut import = table.into_cases(mapping)?;
    let is_given = mapping.route.as_ref().is_some_and(|route| !route.trim().is_empty());
    for case in import.cases.iter_mut().filter(|_| !is_given) {
        let model = case.served.as_ref().and_then(|served| served.pin.model.as_ref());
        let model = model.filter(|model| import.log.is_some() || case.route == **model);
        if let Some(route) = model.and_then(|model| recorded::better_route(live, &case.route, model)) {
            route.clone_into(&mut case.route);
        }
    }
    Ok(import)
}

/// Parses a file away from the threads that serve requests, and in turn, so that uploads cannot add up in memory.
async fn parse_apart<T: Send + 'static>(parse: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Result<T> {
    static TURNS: Semaphore = Semaphore::const_new(FILES_PARSED_AT_ONCE);
    let turn = TURNS.acquire().await.context("waiting to read a file")?;
    let parsing = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        parse()
    });
    Ok(parsing.await.context("reading a file")??)
}

/// Does what [`import`] does, for a file that has been read.
pub async fn save(app: &App, access: &Access, import: Import, if_saved: IfSaved) -> Result<Imported> {
    let Import { cases, lines, mut notices, log, .. } = import;
    let mut added = cases::save(app, access, &cases, if_saved).await?;
    added.skipped = log.as_ref().map_or(0, LogSummary::skipped);
    notices.splice(..0, log.as_ref().map(LogSummary::sentence));
    notices.extend(repeats_notice(&added, &lines));
    if added.edited_since > 0 {
        let cases = text::counted(added.edited_since, "case");
        notices.push(format!("The file holds an earlier version of {cases}. The edits made since then were kept."));
    }
    if added.archived > 0 {
        let cases = text::counted(added.archived, "case");
        notices.push(format!(
            "The file holds {cases} that someone archived. Restore those from the list if you want them."
        ));
    }
    Ok(Imported { added, notices, log })
}

fn repeats_notice(added: &Added, lines: &[usize]) -> Option<String> {
    let repeats = added.cases.iter().zip(lines).filter_map(|(case, line)| Some((line, lines[case.repeat_of?])));
    let named = repeats.take(REPEATS_NAMED).map(|(line, first)| format!("line {line} repeats line {first}")).join(", ");
    let more = if added.repeated > REPEATS_NAMED { ", and so on" } else { "" };
    (added.repeated > 0).then(|| format!("Identical rows count as one case: {named}{more}."))
}

/// Says how a held file would be imported. It is the caller's own file, so it needs no content grant.
pub struct Preview {
    pub file_name: String,
    /// False for a workbook, which has no encoding to choose.
    pub is_text: bool,
    /// This is `None` for a format without a header.
    pub header_line: Option<usize>,
    /// The number and the start of each line that could be the header.
    pub leading_lines: Vec<(usize, String)>,
    pub columns: Vec<String>,
    /// The columns, and then paths into them.
    pub choices: Vec<String>,
    pub log: Option<LogSummary>,
    /// The start of the first rows' cells.
    pub rows: Vec<Vec<String>>,
    pub row_count: usize,
    /// This is what was asked for, with guesses for the rest.
    pub mapping: Mapping,
    /// The first cases and the whole file's notices, or why this mapping does not work.
    pub outcome: Result<Import, Refusal>,
    /// This is of all the cases.
    pub survey: Survey,
}

/// Keeps a readable file for a while, in place of the caller's last one. The digest names it from then on.
pub async fn hold(app: &App, access: &Access, file_name: &str, source: Source) -> Result<Digest> {
    access.require(Permission::TestsRun)?;
    let (file_name, expires_at) = (text::preview(file_name), app.now() + HELD_FOR);
    let reading = parse_apart(move || match source.table(&file_name, &Mapping::default()) {
        Err(refusal) if refusal.field.as_deref() != Some("encoding") => Err(refusal),
        _ => {
            let (bytes, is_drawn) = source.into_held();
            Ok(PendingUpload { file_name, digest: Digest::of(&bytes), expires_at, bytes, is_drawn })
        }
    });
    let upload = reading.await?;
    let mut tx = app.db.write().await?;
    imports::hold(&mut tx, access.env(), access.credential, &upload).await?;
    tx.commit().await?;
    Ok(upload.digest)
}

/// Returns the file's name, and what was kept of it.
async fn held(app: &App, access: &Access, digest: Digest) -> Result<(String, Source)> {
    access.require(Permission::TestsRun)?;
    let upload = imports::find(&mut app.db.read().await?, access.env(), access.credential).await?;
    let gone = || Refusal::new(Code::NotFound, "That file is no longer waiting here. Upload it again.");
    let upload = upload.filter(|upload| upload.digest == digest && upload.expires_at > app.now()).ok_or_else(gone)?;
    let PendingUpload { file_name, bytes, is_drawn, .. } = upload;
    Ok((file_name, parse_apart(move || Source::from_held(bytes, is_drawn).map_err(|_| gone())).await?))
}

pub async fn preview(app: &App, access: &Access, digest: Digest, mapping: Mapping) -> Result<Preview> {
    let (file_name, source) = held(app, access, digest).await?;
    let live = live_routes(app, access).await?;
    let masker = masking::masker(&mut app.db.read().await?, access.env()).await?;
    parse_apart(move || {
        // A file that cannot be read like this still gets its preview, in which its encoding can be chosen.
        let (table, fault) = match source.table(&file_name, &mapping) {
            Ok(table) => (table, None),
            Err(refusal) => (Table::default(), Some(refusal)),
        };
        let is_text = source.is_text();
        drop(source);
        let rows = table.rows().take(PREVIEWED_ROWS).map(|cells| cells.into_iter().map(text::preview).collect());
        let (rows, row_count, header_line) = (rows.collect(), table.row_count(), table.header_line());
        let (columns, choices, log) = (table.columns().to_vec(), table.choices(), table.log().cloned());
        let (leading_lines, completed) = (table.leading_lines().to_vec(), table.complete(&mapping));
        let mut outcome =
            fault.map_or_else(|| routed_cases(table, &mapping, &live)?.with_masking(&masker, &mapping), Err);
        let survey = outcome.as_ref().map(|import| Survey::of(&import.cases)).unwrap_or_default();
        if let Ok(import) = &mut outcome {
            import.cases.truncate(PREVIEWED_ROWS);
        }
        Ok(Preview {
            file_name,
            is_text,
            header_line,
            leading_lines,
            columns,
            choices,
            log,
            rows,
            row_count,
            mapping: completed,
            outcome,
            survey,
        })
    })
    .await
}

/// Reads a held file's cases, and saves none.
pub async fn read_held(app: &App, access: &Access, digest: Digest, mapping: &Mapping) -> Result<Import> {
    let (file_name, source) = held(app, access, digest).await?;
    read(app, access, &file_name, source, mapping).await
}

pub async fn import_held(app: &App, access: &Access, digest: Digest, mapping: &Mapping) -> Result<Imported> {
    let imported = save(app, access, read_held(app, access, digest, mapping).await?, IfSaved::AddMarks).await?;
    release(app, access, digest).await?;
    Ok(imported)
}

/// Deletes the caller's held file.
pub async fn release(app: &App, access: &Access, digest: Digest) -> Result<()> {
    let mut tx = app.db.write().await?;
    imports::release(&mut tx, access.env(), access.credential, digest).await?;
    Ok(tx.commit().await?)
}
