//! What `docker login` has stored.

use anyhow::{Context, Result};
use docker_credential::CredentialRetrievalError::{
    ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured,
};
use docker_credential::{DockerCredential, get_credential};

/// A user and a password.
pub type Login = (String, String);

pub fn login_for(server: &str) -> Result<Option<Login>> {
    match get_credential(if server == "index.docker.io" { "https://index.docker.io/v1/" } else { server }) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some((user, password))),
        // What `az acr login` stores. Its registries take the token as the password of this fixed user.
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(("00000000-0000-0000-0000-000000000000".into(), token))),
        // A helper fails when it has nothing for the registry, and public artifacts need nothing.
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. }) => Ok(None),
        Err(error) => Err(error).context("cannot use the credentials in Docker's config.json"),
    }
}
