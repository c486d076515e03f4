//! What `docker login` has stored.

use anyhow::{Context, Result};
use docker_credential::CredentialRetrievalError::{
    ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured,
};
use docker_credential::{DockerCredential, get_credential};

/// A user and a password.
pub type Login = (String, String);

/// Adds pairs to [`TOKEN_HOSTS`].
pub const TOKEN_HOSTS_VARIABLE: &str = "TFWASM_TOKEN_HOSTS";
/// Each registry whose token service is known to be at another host.
const TOKEN_HOSTS: &str =
    "index.docker.io=auth.docker.io, registry-1.docker.io=auth.docker.io, registry.gitlab.com=gitlab.com";

/// Whether the login for `registry` may go to `host`.
pub fn is_token_host(registry: &str, host: &str) -> bool {
    let pairs = format!("{TOKEN_HOSTS},{}", std::env::var(TOKEN_HOSTS_VARIABLE).unwrap_or_default());
    registry == host || pairs.split(',').any(|pair| pair.trim().eq_ignore_ascii_case(&format!("{registry}={host}")))
}

pub fn login_for(server: &str) -> Result<Option<Login>> {
    let is_docker_hub = matches!(server, "index.docker.io" | "registry-1.docker.io");
    match get_credential(if is_docker_hub { "https://index.docker.io/v1/" } else { server }) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some((user, password))),
        // What `az acr login` stores. Its registries take the token as the password of this fixed user.
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(("00000000-0000-0000-0000-000000000000".into(), token))),
        // A helper fails when it has nothing for the registry, and public artifacts need nothing.
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. }) => Ok(None),
        Err(error) => Err(error).context("cannot use the credentials in Docker's config.json"),
    }
}
