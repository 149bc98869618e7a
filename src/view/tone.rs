//! How good or bad a thing is shown to be.

/// Each tone is written as the name of its class in the styles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Good,
    Bad,
    Warn,
    Info,
    Neutral,
}

impl Tone {
    pub fn icon(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Info | Self::Neutral => "info",
        }
    }
}
