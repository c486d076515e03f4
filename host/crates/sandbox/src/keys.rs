//! `tfwasm:host/keys`.

use std::sync::LazyLock;
use std::thread::available_parallelism;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use tfwasm_contract::wit;
use tokio::sync::Semaphore;
use wasmtime::Result;
use wasmtime::component::Linker;

use crate::Guest;

/// The largest that aws-lc has would keep a thread for a minute, past any cancellation.
const SIZES: [KeySize; 3] = [KeySize::Rsa2048, KeySize::Rsa3072, KeySize::Rsa4096];

static CORES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(available_parallelism().map_or(1, usize::from)));

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    linker.instance(&wit::host_interface_name("keys"))?.func_wrap_concurrent("rsa", |_, (bits,): (u32,)| {
        Box::pin(async move {
            let Some(size) = SIZES.into_iter().find(|size| size.len() * 8 == bits as usize) else { return Ok((None,)) };
            let core = CORES.acquire().await?;
            let make = move || {
                let _core = core;
                Some(KeyPair::generate(size).ok()?.as_der().ok()?.as_ref().to_vec())
            };
            Ok((tokio::task::spawn_blocking(make).await?,))
        })
    })
}
