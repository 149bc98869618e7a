//! What the two databases' error codes mean.

fn database_code(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}

pub fn is_nul_in_text(error: &sqlx::Error) -> bool {
    database_code(error).is_some_and(|code| code == "22021")
}

pub fn is_outage(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY_IO_OR_FULL: [u32; 3] = [5, 10, 13];
    const POSTGRES_CONNECTION_RESOURCES_OR_SHUTDOWN: [&str; 3] = ["08", "53", "57"];
    match database_code(error) {
        Some(code) if code.len() == 5 => POSTGRES_CONNECTION_RESOURCES_OR_SHUTDOWN.contains(&&code[..2]),
        Some(code) => code.parse::<u32>().is_ok_and(|code| SQLITE_BUSY_IO_OR_FULL.contains(&(code & 0xff))),
        None => matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed),
    }
}
