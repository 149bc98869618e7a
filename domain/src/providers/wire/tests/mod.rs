//! Requests as each dialect is sent them, and replies as they are read.

mod replies;
mod requests;
