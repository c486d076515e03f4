//! A guest that tries whatever a test tells it to, and reports what happened.
//!
//! A step is a line of shell words: `p2` or `p3` for the version of WASI, and then a verb. `{NAME}` stands for a
//! variable, `{*}` for all of them, and `{long}` for 100,000 letters.

#![cfg(target_family = "wasm")]

mod files;
mod http;
mod sockets;

use std::env;
use std::path::PathBuf;

use tfwasm_sdk::{Context, DataSource, Error, Finished, Model, Plan, Resource, Result, StateStore};

type Outcome<T = String> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs its steps when it is read.
#[derive(Model)]
struct Steps {
    steps: Vec<String>,
    /// Fails at the first step that does.
    strict: Option<bool>,
    #[tf(computed)]
    results: Vec<String>,
}

impl DataSource for Steps {
    const TYPE_NAME: &str = "access_steps";

    async fn read(&mut self, ctx: &Context) -> Result {
        self.results = run_all(ctx, &self.steps, self.strict == Some(true)).await?;
        Ok(())
    }
}

#[derive(Model)]
struct Change {
    #[tf(replace)]
    on_plan: Vec<String>,
    #[tf(replace)]
    on_apply: Vec<String>,
    /// The object exists for as long as this file does.
    #[tf(replace)]
    file: Option<PathBuf>,
    /// Or for as long as these steps work.
    #[tf(replace)]
    on_read: Option<Vec<String>>,
}

impl Resource for Change {
    const TYPE_NAME: &str = "access_change";

    async fn plan(plan: &mut Plan<Self>, ctx: &Context) -> Result {
        run_all(ctx, &plan.known(Self::ON_PLAN).unwrap_or_default(), true).await.map(drop)
    }

    async fn create(&mut self, ctx: &Context) -> Result {
        run_all(ctx, &self.on_apply, true).await.map(drop)
    }

    async fn read(&mut self, ctx: &Context) -> Result {
        run_all(ctx, self.on_read.as_deref().unwrap_or_default(), true).await.map_err(|_| Error::gone())?;
        if self.file.as_ref().is_some_and(|file| !file.exists()) { Err(Error::gone()) } else { Ok(()) }
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(self.file.iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?)
    }
}

/// Holds nothing. With it this guest exports the family by which the host picks out Go.
#[derive(Model)]
struct Store {}

impl StateStore for Store {
    const TYPE_NAME: &str = "access_store";

    async fn read(&self, _: &str, _: &Context) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    async fn write(&self, _: &str, _: Vec<u8>, _: &Context) -> Result {
        Ok(())
    }

    async fn delete(&self, _: &str, _: &Context) -> Result {
        Ok(())
    }

    async fn ids(&self, _: &Context) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

tfwasm_sdk::export! { resources: [Change], data_sources: [Steps], state_stores: [Store] }

async fn run_all(ctx: &Context, steps: &[String], strict: bool) -> Result<Vec<String>> {
    let mut results = Vec::new();
    for step in steps {
        let words: Vec<_> = shlex::split(step).unwrap_or_default().iter().map(|word| expand(word)).collect();
        results.push(match run(ctx, &words.iter().map(String::as_str).collect::<Vec<_>>()).await {
            Ok(result) => result,
            Err(why) if strict => return Err(Error::new("A step failed").detail(why.to_string())),
            Err(why) => format!("error: {why}"),
        });
    }
    Ok(results)
}

async fn run(ctx: &Context, words: &[&str]) -> Outcome {
    use wasip3::http::types::Fields;
    use wasip3::sockets::types::{IpAddressFamily, TcpSocket};

    match *words {
        ["echo", text] => Ok(text.into()),
        ["require", name] => env::var(name).map_err(|_| format!("{name} must be set").into()),
        ["set", name, value] => {
            // SAFETY: a component has one thread.
            unsafe { if value.is_empty() { env::remove_var(name) } else { env::set_var(name, value) } };
            Ok("done".into())
        }
        ["sdk", ..] => files::sdk(&words[1..]),
        ["leak", path] => {
            let text = std::fs::read_to_string(path)?;
            eprintln!("leaking {text}");
            Err(text.into())
        }
        ["run", input, program, ref arguments @ ..] => {
            let finished = ctx.run(std::process::Command::new(program).args(arguments), input).await;
            let Finished { code, stdout, stderr } = finished.map_err(|error| format!("{error:?}"))?;
            Ok(format!("{code:?} {} {}", String::from_utf8(stdout)?.trim(), String::from_utf8(stderr)?.trim()))
        }
        ["run-bare", program] => {
            let finished = ctx.run(std::process::Command::new(program).env_clear(), "").await;
            Ok(format!("{:?}", finished.map_err(|error| format!("{error:?}"))?.code))
        }
        ["stdin"] => Ok(std::io::read_to_string(std::io::stdin())?),
        ["random", count] => Ok(wasip3::random::random::get_random_bytes(count.parse()?).len().to_string()),
        ["hoard", "handles"] => Ok(hoard(|| Some(Fields::new()))),
        ["hoard", "sockets"] => Ok(hoard(|| TcpSocket::create(IpAddressFamily::Ipv4).ok())),
        ["hoard", "listings", path] => {
            Ok(hoard(|| std::fs::read_dir(path).ok().and_then(|mut listing| listing.next()?.ok().map(|_| listing))))
        }
        ["hoard", path] => Ok(hoard(|| std::fs::File::open(path).ok())),
        ["p2", "http", method, url, ref options @ ..] => http::Request::parse(method, url, options)?.send_p2(),
        ["p3", "http", method, url, ref options @ ..] => http::Request::parse(method, url, options)?.send_p3().await,
        ["p2", "tcp" | "listen" | "udp", ..] => sockets::p2(&words[1..]),
        ["p3", "tcp" | "listen" | "udp", ..] => sockets::p3(&words[1..]).await,
        ["p2", ..] => files::p2(&words[1..]),
        ["p3", ..] => files::p3(&words[1..]).await,
        _ => Err("unknown step".into()),
    }
}

fn expand(word: &str) -> String {
    if !word.contains('{') {
        return word.into();
    }
    let all: String = env::vars().map(|(name, value)| format!("{name}={value}\n")).collect();
    let word = word.replace("{*}", &all).replace("{long}", &"A".repeat(100_000));
    env::vars().fold(word, |word, (name, value)| word.replace(&format!("{{{name}}}"), &value))
}

/// How many it could hold at once.
fn hoard<T>(open: impl FnMut() -> Option<T>) -> String {
    std::iter::from_fn(open).take(50_000).collect::<Vec<_>>().len().to_string()
}

fn done<T, E: Into<Box<dyn std::error::Error>>>(result: std::result::Result<T, E>) -> Outcome {
    result.map(|_| "done".into()).map_err(Into::into)
}
