//! Where the data is, and the commands that move it: `backup`, `restore`, `move-to-postgres` and `replace-key`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::ensure;
use clap::{Args, Subcommand};

use super::terminal;
use crate::{
    app::{installation::Location, team::restore::RestoredKeys},
    provider::KEY_FILE,
};

const SUSPENDED_KEYS: &str = "\nIts keys are suspended, since any may have been revoked after the backup. \
                              An owner can reinstate them under Settings › Keys.";

#[derive(Args)]
pub struct DataFlags {
    /// Where the encryption key and the SQLite database live
    #[arg(long, env = "SWITCHPROOF_DATA_DIR", value_name = "DIR", default_value = "switchproof-data")]
    pub data_dir: PathBuf,
    /// Keep the data in PostgreSQL instead
    #[arg(long, env = "SWITCHPROOF_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub database_url: Option<String>,
}

impl DataFlags {
    pub fn location(&self) -> Location<'_> {
        Location { data_dir: &self.data_dir, database_url: self.database_url.as_deref() }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Copy the database into one new file, while the server runs
    Backup {
        /// The file to write, which must not exist
        file: PathBuf,
        #[command(flatten)]
        data: DataFlags,
    },
    /// Fill a new data directory, or an empty PostgreSQL database, from a backup
    Restore {
        /// A file that `backup` wrote
        file: PathBuf,
        /// Leave its keys working, because none has been revoked since the backup
        #[arg(long)]
        keep_keys: bool,
        #[command(flatten)]
        data: DataFlags,
    },
    /// Copy a stopped SQLite installation into an empty PostgreSQL database
    MoveToPostgres(DataFlags),
    /// Carry on after losing secret.key; every provider secret must then be entered again
    ReplaceKey(DataFlags),
}

pub async fn run(command: Command) -> anyhow::Result<ExitCode> {
    let done = match command {
        Command::Backup { file, data } => {
            data.location().back_up(&file).await?;
            let key = data.data_dir.join(KEY_FILE);
            format!("Wrote {}. A restore also needs {}, which is not in it.", file.display(), key.display())
        }
        Command::Restore { file, keep_keys, data } => {
            let keys = if keep_keys { RestoredKeys::Keep } else { RestoredKeys::Suspend };
            data.location().restore(&file, keys).await?;
            let suspended = if keep_keys { "" } else { SUSPENDED_KEYS };
            let dir = data.data_dir.display();
            format!("Restored. Before starting, see that the original {KEY_FILE} is in {dir}.{suspended}")
        }
        Command::MoveToPostgres(data) => {
            ensure!(data.database_url.is_some(), "name the empty PostgreSQL database with --database-url");
            data.location().move_to_postgres().await?;
            "Moved. Start with the same --database-url and --data-dir; the SQLite file is no longer used.".to_owned()
        }
        Command::ReplaceKey(data) => {
            data.location().replace_key().await?;
            let key = data.data_dir.join(KEY_FILE);
            format!("{} is now this database's key. Enter each connection's secret again.", key.display())
        }
    };
    terminal::print(&done)?;
    Ok(ExitCode::SUCCESS)
}
