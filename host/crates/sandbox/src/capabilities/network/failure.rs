//! Why a connection or a request failed.

use std::{fmt, io};

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// With what the guest is told. The operator has been told more.
    Denied(&'static str),
    TooMany,
    NameNotFound,
    /// The resolver failed, and may not the next time.
    NameUnavailable,
    Io(io::ErrorKind, String),
    /// The other end left in the middle of a message.
    CutShort,
    /// A TLS alert from the server.
    Alert(u8),
    /// The first bytes of a server that does not speak TLS.
    NotTls(Vec<u8>),
    Untrusted(String),
    Other(String),
}

impl Failure {
    pub const NEEDS_HTTP: Failure = Failure::Denied("denied by the sandbox: this needs `tfwasm grant --http`");
    pub const NEEDS_TCP: Failure = Failure::Denied("denied by the sandbox: this needs `tfwasm grant --tcp`");
    pub const REFUSED: Failure = Failure::Denied("denied by the sandbox");
    pub const STOPPED: Failure =
        Failure::Denied("denied by the sandbox, because this call looked up a variable that is not granted");
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::AlertReceived(alert)) => Failure::Alert((*alert).into()),
            Some(other) => Failure::Other(format!("tls: {other}")),
            None if error.kind() == io::ErrorKind::UnexpectedEof => Failure::CutShort,
            None => Failure::Io(error.kind(), error.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Denied(text) => f.write_str(text),
            Failure::TooMany => f.write_str("too many files and connections are open"),
            Failure::NameNotFound => f.write_str("no such host"),
            Failure::NameUnavailable => f.write_str("the name could not be resolved just now"),
            Failure::Io(_, text) | Failure::Untrusted(text) | Failure::Other(text) => f.write_str(text),
            Failure::CutShort => f.write_str("the connection closed too early"),
            Failure::Alert(alert) => {
                write!(f, "the server sent the TLS alert {:?}", rustls::AlertDescription::from(*alert))
            }
            Failure::NotTls(_) => f.write_str("the server does not speak TLS"),
        }
    }
}

impl std::error::Error for Failure {}
