//! What an operation returns when it does not succeed.

use switchproof_domain::refusal::{Code, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("database: {0}")]
    Store(#[from] sqlx::Error),
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self::Refused(code.into())
    }
}

impl Error {
    /// What the caller is told. A fault's own text goes to the log, never to them.
    pub fn into_refusal(self) -> Refusal {
        let code = match self {
            Self::Refused(refusal) => return refusal,
            Self::Store(ref error) if is_nul_in_text(error) => {
                return Refusal::invalid("A name, search or id cannot hold a NUL character.");
            }
            Self::Store(ref error) if is_outage(error) => Code::StorageUnavailable,
            Self::Store(_) | Self::Internal(_) => Code::InternalError,
        };
        tracing::error!(error = format!("{self:#}"), "an operation failed");
        code.into()
    }
}

fn database_code(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}

fn is_nul_in_text(error: &sqlx::Error) -> bool {
    database_code(error).is_some_and(|code| code == "22021")
}

fn is_outage(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY_IO_OR_FULL: [u32; 3] = [5, 10, 13];
    const POSTGRES_CONNECTION_RESOURCES_OR_SHUTDOWN: [&str; 3] = ["08", "53", "57"];
    match database_code(error) {
        Some(code) if code.len() == 5 => POSTGRES_CONNECTION_RESOURCES_OR_SHUTDOWN.contains(&&code[..2]),
        Some(code) => code.parse::<u32>().is_ok_and(|code| SQLITE_BUSY_IO_OR_FULL.contains(&(code & 0xff))),
        None => matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed),
    }
}
