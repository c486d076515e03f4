use super::*;
use crate::{Sight, looks_meant_for};

#[test]
fn the_rule_that_says_most_of_a_name_decides() {
    let held =
        grants(&["env A_*", "hide-env A_SECRET*", "env A_SECRET_OK", "hide-env B*", "env BOTH", "hide-env BOTH"]);
    for (name, expected) in [
        ("A_X", Sight::Granted),
        ("A_SECRET", Sight::Unset),
        ("A_SECRET_OK", Sight::Granted),
        ("BOTH", Sight::Granted),
        ("BAR", Sight::Unset),
        ("HOME", Sight::Harmless),
        ("https_proxy", Sight::Harmless),
        ("TF_LOG_SDK", Sight::Probed),
        ("TF_LOG_BUCKET", Sight::UnsetWithNote),
        ("RUST_API_KEY", Sight::UnsetWithNote),
        ("TFWASM_POLICY", Sight::Unset),
        ("TF_VAR_region", Sight::UnsetWithWarning),
        ("XDG_RUNTIME_DIR", Sight::Harmless),
        ("CURL_CA_BUNDLE", Sight::UnsetWithWarning),
        ("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", Sight::UnsetWithWarning),
        ("GRPC_GO_LOG_SEVERITY_LEVEL", Sight::Probed),
        ("CHECKPOINT_DISABLE", Sight::UnsetWithNote),
        ("CHECKPOINT_DOMAIN", Sight::StopsTheRun),
        ("KUBE_CTX", Sight::StopsTheRun),
        ("GOOGLE_PROJECT", Sight::StopsTheRun),
        ("TF_AWS_DEFAULT_TAGS_a", Sight::StopsTheRun),
        ("VAULT_CACERT", Sight::StopsTheRun),
    ] {
        assert_eq!(held.sight(name), expected, "{name}");
    }
    assert_eq!(Grants::nothing().sight("KUBE_CTX"), Sight::Unset);
}

#[test]
fn a_variable_looks_meant_for_the_provider_that_it_is_named_after() {
    let looks = |(provider, name)| looks_meant_for(&address(&format!("a/{provider}")), name);
    let meant = [("kubernetes", "KUBE_CTX"), ("aws", "AWS_REGION"), ("google-beta", "GOOGLE_X"), ("azurerm", "ARM_X")];
    assert!(meant.into_iter().all(looks));
    assert!(![("aws", "AWSOME"), ("github", "GIT_DIR"), ("tls", "_"), ("vault", "EDITOR")].into_iter().any(looks));
}
