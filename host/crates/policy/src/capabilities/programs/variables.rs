//! The variables that a provider sets for a program.

use super::words::is_name;

/// By these a loader, a shell, an interpreter or a common tool finds code to run, or settings that can name some.
const LOADING_CODE: &str = "LD_* DYLD_* GCONV_PATH LOCPATH GLIBC_TUNABLES OPENSSL_CONF* OPENSSL_ENGINES OPENSSL_MODULES \
    PATH HOME XDG_CONFIG_* XDG_DATA_* SHELL ENV BASH* SHELLOPTS PS4 PROMPT_COMMAND IFS CDPATH FPATH ZDOTDIR \
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONINSPECT PYTHONUSERBASE PYTHONWARNINGS PYTHONBREAKPOINT \
    PYTHONPYCACHEPREFIX PYTHONPLATLIBDIR PYTHONEXECUTABLE VIRTUAL_ENV PYENV_* CLOUDSDK_PYTHON* AZURE_EXTENSION_* \
    PERL* RUBY* GEM_* BUNDLE_* NODE_OPTIONS NODE_PATH NODE_REPL_* NPM_CONFIG_* LUA_* PHPRC PHP_INI_* TCLLIBPATH \
    CLASSPATH JAVA_HOME *JAVA_OPTS *JAVA_OPTIONS JAVA_TOOL_OPTIONS DOTNET_STARTUP_HOOKS CORECLR_* PSMODULEPATH \
    GIT_SSH* GIT_CONFIG* GIT_DIR GIT_COMMON_DIR GIT_EXEC_PATH GIT_EXTERNAL_DIFF GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL \
    AWKPATH AWKLIBPATH MAKEFILES MAKEFLAGS GOFLAGS TAR_OPTIONS RSYNC_RSH LESSOPEN LESSCLOSE VISUAL BROWSER \
    *ASKPASS *PAGER *EDITOR *_COMMAND";

const PRIVATE_WORDS: [&str; 7] = ["KEY", "SECRET", "TOKEN", "PASS", "PWD", "CRED", "AUTH"];
const PATH_SUFFIXES: [&str; 5] = ["FILE", "PATH", "DIR", "CONFIG", "CREDENTIALS"];
const MAX_SHOWN_BYTES: usize = 64;

/// A name that no grant could spell counts too: that is how bash exports a function.
pub fn loads_code(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let matches = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => upper.ends_with(end),
        (_, Some(start)) => upper.starts_with(start),
        _ => upper == pattern,
    };
    !is_name(name) || LOADING_CODE.split_whitespace().any(matches)
}

/// The value, if it is a short word or a path, which can stand in a denial, the policy and the audit log.
pub(super) fn fit_to_show(name: &str, value: &str) -> Option<String> {
    let name = name.to_ascii_uppercase();
    let is_path = PATH_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) && value.starts_with(['/', '~', '.']);
    let is_private = !is_path && PRIVATE_WORDS.iter().any(|word| name.contains(word));
    let is_word = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./~".contains(&byte));
    (!is_private && is_word && (is_path || value.len() <= MAX_SHOWN_BYTES)).then(|| value.into())
}
