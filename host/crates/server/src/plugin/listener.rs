//! The socket that the CLI connects to.

use std::time::Duration;

use anyhow::Result;
use tfwasm_sandbox::log::{self, Level};

#[cfg(unix)]
pub type Stream = tokio::net::UnixStream;
#[cfg(not(unix))]
pub type Stream = tokio::net::TcpStream;

/// Dropping it removes the socket.
pub struct Listener {
    pub address: String,
    #[cfg(unix)]
    socket: tokio::net::UnixListener,
    #[cfg(unix)]
    _folder: tempfile::TempDir,
    #[cfg(not(unix))]
    socket: tokio::net::TcpListener,
}

impl Listener {
    /// Go's name for this kind of socket.
    pub const NETWORK: &str = if cfg!(unix) { "unix" } else { "tcp" };

    /// Binds in a new folder that only this user can enter.
    #[cfg(unix)]
    pub fn bind() -> Result<Self> {
        use anyhow::{Context, ensure};
        use tfwasm_machine::locations::{own_folder_in, short_temp_dir};

        let parent = std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").filter(|dir| !dir.is_empty());
        let parent = parent.map_or_else(short_temp_dir, Into::into);
        let bind = || {
            let folder = own_folder_in(&parent, "")?;
            let address = folder.path().join("sock").to_str().context("the path is not UTF-8")?.to_owned();
            // The handshake line has no escapes.
            ensure!(!address.contains(['|', '\n']), "the path holds `|` or a line break");
            Ok(Listener { socket: tokio::net::UnixListener::bind(&address)?, address, _folder: folder })
        };
        bind().with_context(|| {
            format!(
                "cannot make a socket in {}; set PLUGIN_UNIX_SOCKET_DIR to a short path of your own",
                parent.display()
            )
        })
    }

    #[cfg(not(unix))]
    pub fn bind() -> Result<Self> {
        let socket = std::net::TcpListener::bind("127.0.0.1:0")?;
        socket.set_nonblocking(true)?;
        Ok(Listener { address: socket.local_addr()?.to_string(), socket: socket.try_into()? })
    }

    /// Outlasts passing failures, such as running out of file descriptors.
    pub async fn accept(&self) -> Stream {
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    #[cfg(not(unix))]
                    let _ = stream.set_nodelay(true);
                    return stream;
                }
                Err(error) => log::host(Level::Warn, format_args!("cannot accept a connection: {error}")),
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
