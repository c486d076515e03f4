//! Local text files, in folders that the operator has granted. Relative paths start where Terraform runs.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tfwasm_sdk::prelude::*;

/// A text file. Changes made to it outside Terraform show in the next plan. Import one by its path.
#[derive(Model)]
struct File {
    /// Where the file is. Missing folders are created.
    #[tf(identity, import)]
    path: PathBuf,
    /// What the file holds.
    content: String,
    /// Refuses to destroy or replace the file, until `false` has been applied.
    #[tf(default = false)]
    protect: bool,
    /// The SHA-256 of the content, in hexadecimal.
    #[tf(computed)]
    sha256: String,
}

impl Resource for File {
    const TYPE_NAME: &str = "demo_file";

    async fn create(&mut self, _: &Context) -> Result {
        let create = || {
            fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
            fs::File::create_new(&self.path)?.write_all(self.content.as_bytes())
        };
        create().map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::new(format!("{} already exists", self.path.display()))
                .detail("Import it, remove it, or choose another path.")
                .at(Self::PATH),
            _ => failure("create", &self.path, error),
        })?;
        self.sha256 = sha256(&self.content);
        Ok(())
    }

    async fn read(&mut self, _: &Context) -> Result {
        let bytes = fs::read(&self.path).map_err(|error| gone_or_failure("read", &self.path, error))?;
        // Bytes that are not text are drift like any other, and the next apply overwrites them.
        (self.content, self.sha256) = (String::from_utf8_lossy(&bytes).into_owned(), sha256(&bytes));
        Ok(())
    }

    async fn update(&mut self, _: &Self, _: &Context) -> Result {
        fs::write(&self.path, &self.content).map_err(|error| failure("write", &self.path, error))?;
        self.sha256 = sha256(&self.content);
        Ok(())
    }

    async fn delete(&mut self, _: &Context) -> Result {
        fs::remove_file(&self.path).map_err(|error| gone_or_failure("remove", &self.path, error))
    }

    async fn plan(plan: &mut Plan<Self>, _: &Context) -> Result {
        if let Some(content) = plan.known(Self::CONTENT) {
            plan.set(Self::SHA256, sha256(content));
        }
        Ok(())
    }
}

impl PlanDestroy for File {
    async fn plan_destroy(&self, _: &Context) -> Result {
        if !self.protect {
            return Ok(());
        }
        let detail = format!(
            "{} cannot be destroyed or replaced. Set `protect = false` and apply that first.",
            self.path.display()
        );
        Err(Error::new("The file is protected").detail(detail).at(Self::PROTECT))
    }
}

/// Reads a text file.
#[derive(Model)]
struct Existing {
    /// Where the file is.
    path: PathBuf,
    /// What the file holds.
    #[tf(computed)]
    content: String,
    /// The SHA-256 of the content, in hexadecimal.
    #[tf(computed)]
    sha256: String,
}

impl DataSource for Existing {
    const TYPE_NAME: &str = "demo_file";

    async fn read(&mut self, _: &Context) -> Result {
        self.content = fs::read_to_string(&self.path).map_err(|error| failure("read", &self.path, error))?;
        self.sha256 = sha256(&self.content);
        Ok(())
    }
}

fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

fn failure(verb: &str, path: &Path, error: io::Error) -> Error {
    Error::new(format!("Cannot {verb} {}", path.display())).detail(error.to_string()).at(File::PATH)
}

fn gone_or_failure(verb: &str, path: &Path, error: io::Error) -> Error {
    if error.kind() == ErrorKind::NotFound { Error::gone() } else { failure(verb, path, error) }
}

export! {
    resources: [File],
    data_sources: [Existing],
    grants: [Grant::write("out", "Holds the files to manage; any other folder will do")],
}
