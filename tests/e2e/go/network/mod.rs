//! Go's own clients, with the host between them and the server.

mod cases;
mod differential;
mod guards;
mod real_servers;
mod secrets;
mod tls;

use serde_json::Value;
use support::{Server, Workspace};

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
const TOKEN: &str = "s3cr3t/Tok3n+0123456789";
const DENIED: &str = "denied by the sandbox";

fn secure_origin(server: &Server) -> String {
    format!("https://localhost:{}", server.port)
}

/// The method, URL and verdict of each request in the audit log, which is then emptied.
fn take_audited(workspace: &Workspace) -> Vec<(String, String, bool)> {
    let records = workspace.audit_records();
    workspace.write("../audit.jsonl", "");
    assert!(records.iter().all(|record| record["event"] != "tcp"), "{records:#?}");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let requests = records.iter().filter(|record| record["event"] == "http");
    requests.map(|record| (text(&record["method"]), text(&record["target"]), record["allowed"] == true)).collect()
}
