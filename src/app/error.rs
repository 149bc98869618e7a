//! What an operation returns when it does not succeed.

use switchproof_domain::refusal::{Code, Refusal};

use crate::store::{cases::contents::Unreadable, errors};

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

impl From<Unreadable> for Error {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Erased => Code::ContentErased.into(),
            Unreadable::Missing => Self::Internal(unreadable.into()),
        }
    }
}

impl Error {
    /// Returns what the caller is told. A fault's own text goes to the log, never to them.
    pub fn into_refusal(self) -> Refusal {
        let code = match self {
            Self::Refused(refusal) => return refusal,
            Self::Store(ref error) if errors::is_nul_in_text(error) => {
                return Refusal::invalid("A name, search or id cannot hold a NUL character.");
            }
            Self::Store(ref error) if errors::is_outage(error) => Code::StorageUnavailable,
            Self::Store(_) | Self::Internal(_) => Code::InternalError,
        };
        tracing::error!(error = format!("{self:#}"), "an operation failed");
        code.into()
    }
}

/// Tells whether the database could not be reached, so that trying again later may work.
pub fn is_outage(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref()).any(errors::is_outage)
}
