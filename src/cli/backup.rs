//! `switchproof backup`, `restore`, `move-to-postgres` and `replace-key`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::ensure;
use clap::Subcommand;

use super::serve::DataFlags;
use crate::provider::KEY_FILE;

#[derive(Subcommand)]
pub enum Command {
    /// Copy the database into one new file, while the server runs
    Backup {
        file: PathBuf,
        #[command(flatten)]
        data: DataFlags,
    },
    /// Fill a new data directory, or an empty PostgreSQL database, from a backup
    Restore {
        file: PathBuf,
        #[command(flatten)]
        data: DataFlags,
    },
    /// Copy a stopped SQLite installation into an empty PostgreSQL database
    MoveToPostgres(DataFlags),
    /// Carry on after losing secret.key; every provider secret must then be entered again
    ReplaceKey(DataFlags),
}

pub async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Backup { file, data } => {
            data.location().back_up(&file).await?;
            let key = data.data_dir.join(KEY_FILE);
            println!("Wrote {}. A restore also needs {}, which is not in it.", file.display(), key.display());
        }
        Command::Restore { file, data } => {
            data.location().restore(&file).await?;
            println!("Restored. Before starting, see that the original {KEY_FILE} is in {}.", data.data_dir.display());
        }
        Command::MoveToPostgres(data) => {
            ensure!(data.database_url.is_some(), "name the empty PostgreSQL database with --database-url");
            data.location().move_to_postgres().await?;
            println!("Moved. Start with the same --database-url and --data-dir; the SQLite file is no longer used.");
        }
        Command::ReplaceKey(data) => {
            data.location().replace_key().await?;
            let key = data.data_dir.join(KEY_FILE);
            println!("{} is now this database's key. Enter each connection's secret again.", key.display());
        }
    }
    Ok(ExitCode::SUCCESS)
}
