//! Bounds on what a guest can make the host hold through WASI.

/// Streams, files, sockets, requests and other host objects of one instance. One more is a fault.
pub const HANDLES: usize = 10_000;
/// One set of HTTP headers or trailers.
pub const HEADER_BYTES: usize = 64 * 1024;
pub const METHOD_BYTES: usize = 64;
pub const AUTHORITY_BYTES: usize = 1024;
/// What the host buffers of a request body at a time. Bodies are streamed, so their total size needs no bound.
pub const BODY_CHUNK_BYTES: usize = 64 * 1024;
pub const RANDOM_BYTES: u64 = 1 << 20;
/// Directory entries in all the listings that are open at once.
pub const LISTED_ENTRIES: usize = 500_000;
/// Further requests wait until one of these has its response headers.
pub const WAITING_REQUESTS: usize = 256;
/// Each lookup occupies a thread. Further ones wait.
pub const LOOKUPS: usize = 16;
/// Names that a guest has resolved and may connect to.
pub const REMEMBERED_ADDRESSES: usize = 65_536;

/// How many files and connections this process has open, if that leaves no room for a guest's next one.
///
/// The kernel hands out the lowest free descriptor, so opening one counts them all, including those that a guest
/// keeps alive through a stream alone. A quarter of the process's allowance stays free for the host.
#[cfg(unix)]
pub fn descriptors_exhausted() -> Option<u64> {
    use std::os::fd::AsRawFd;

    use rustix::process::{Resource, getrlimit};

    const DESCRIPTORS: u64 = 2048;
    let limit = getrlimit(Resource::Nofile).current.map_or(DESCRIPTORS, |allowed| DESCRIPTORS.min(allowed / 4 * 3));
    let lowest_free = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 0).map_or(limit, |fd| fd.as_raw_fd() as u64);
    (lowest_free >= limit).then_some(limit)
}

#[cfg(not(unix))]
pub fn descriptors_exhausted() -> Option<u64> {
    None
}
