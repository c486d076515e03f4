//! Keys for the plugin's TLS, drawn straight from the operating system.
//!
//! The first use of aws-lc's own generator gathers CPU jitter, which takes longer than all the rest of a start.
//! Ed25519 and X25519 need nothing but 32 random bytes each, so aws-lc does the arithmetic and is never asked.

use aws_lc_rs::agreement::{self, PrivateKey, PublicKey, UnparsedPublicKey, X25519};
use aws_lc_rs::signature::Ed25519KeyPair;
use rustls::crypto::{
    ActiveKeyExchange, CryptoProvider, GetRandomFailed, SecureRandom, SharedSecret, SupportedKxGroup,
};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{Error, NamedGroup, PeerMisbehaved};

pub fn provider() -> CryptoProvider {
    CryptoProvider { secure_random: &System, kx_groups: vec![&System], ..rustls::crypto::aws_lc_rs::default_provider() }
}

pub fn signing_key() -> anyhow::Result<PrivatePkcs8KeyDer<'static>> {
    Ok(Ed25519KeyPair::from_seed_unchecked(&seed()?)?.to_pkcs8v1()?.as_ref().to_vec().into())
}

fn seed() -> Result<[u8; 32], Error> {
    let mut seed = [0; 32];
    System.fill(&mut seed)?;
    Ok(seed)
}

#[derive(Debug)]
struct System;

impl SecureRandom for System {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        getrandom::fill(bytes).map_err(|_| GetRandomFailed)
    }
}

impl SupportedKxGroup for System {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let private = PrivateKey::from_private_key(&X25519, &seed()?).map_err(|_| GetRandomFailed)?;
        let public = private.compute_public_key().map_err(|_| GetRandomFailed)?;
        Ok(Box::new(Exchange { private, public }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

struct Exchange {
    private: PrivateKey,
    public: PublicKey,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let (peer, invalid) = (UnparsedPublicKey::new(&X25519, peer), PeerMisbehaved::InvalidKeyShare.into());
        agreement::agree(&self.private, peer, invalid, |secret| Ok(secret.into()))
    }

    fn pub_key(&self) -> &[u8] {
        self.public.as_ref()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}
