//! The major versions of the provider protocol.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    /// What to speak to the CLI that started this process. One that offers neither explains the mismatch itself.
    pub fn negotiated() -> Protocol {
        let offered = std::env::var("PLUGIN_PROTOCOL_VERSIONS").unwrap_or_default();
        let has = |version| offered.split(',').any(|it| it.trim() == version);
        if has("5") && !has("6") { Protocol::V5 } else { Protocol::V6 }
    }

    pub fn number(self) -> u32 {
        self as u32
    }
}
