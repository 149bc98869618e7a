//! Stopping a command that has calls in flight.

use crate::app::App;

/// The exit status of a command that a signal cut short.
pub const INTERRUPTED: u8 = 130;

/// The first SIGTERM or Ctrl-C lets what is in flight finish; a second one does not wait.
pub fn stop_on_signal(app: &App) -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_shutdown()?;
    let stopping = app.stopping.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                Ok(()) = tokio::signal::ctrl_c() => {}
            }
            if stopping.is_cancelled() {
                std::process::exit(INTERRUPTED.into());
            }
            tracing::info!("stopping once the calls in flight finish; signal again to stop at once");
            stopping.cancel();
        }
    });
    Ok(())
}
