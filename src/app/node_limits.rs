//! How long a node waits, and how much it holds in memory.

use std::time::Duration;

use switchproof_domain::limits::MB;

#[derive(Clone, Copy, Debug)]
pub struct NodeLimits {
    /// A client has this long to send its headers, and may pause this long in its body.
    pub client_patience: Duration,
    /// A provider may send nothing on a stream for this long. Models that think first need minutes.
    pub stream_silence: Duration,
    /// A stopping node gives the work in flight this long. By default it outlasts a run's call, whose charge would
    /// otherwise be left unknown.
    pub shutdown: Duration,
    /// Caps the bodies of live requests that are on their way to a provider.
    pub live_bytes: usize,
    /// Caps the bodies of all other requests, together with the exports that are being written.
    pub portal_bytes: usize,
    /// Caps the captured requests and answers that are not stored yet.
    pub capture_bytes: usize,
    /// Caps the traffic records that are not stored yet.
    pub record_bytes: usize,
    /// After an erasure, an SQLite file up to this size is written afresh at once. That must take less than a run's
    /// lease, since every writer waits.
    pub rewrite_bytes: usize,
}

impl Default for NodeLimits {
    fn default() -> Self {
        Self {
            client_patience: Duration::from_secs(30),
            stream_silence: Duration::from_secs(5 * 60),
            shutdown: Duration::from_secs(150),
            live_bytes: 128 * MB,
            portal_bytes: 192 * MB,
            capture_bytes: 32 * MB,
            record_bytes: 64 * MB,
            rewrite_bytes: 500 * MB,
        }
    }
}
