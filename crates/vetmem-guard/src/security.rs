//! The cache's guard, with the methods and messages of Zerda's `SecurityGuard`.

use std::sync::LazyLock;

use hmac::Mac;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::mac::{HmacSha256, keyed};
use crate::{Error, Guard, RefusalCode, RefusalFields, SecurityConfig, Verdict, Violation};

/// So much of a hash may be logged. With more, the log would sign a forged entry.
const LOGGED_DIGITS: usize = 8;

/// An IBAN has such groups too, and is passed over.
#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static FOUR_GROUPS: LazyLock<Regex> = LazyLock::new(|| {
    let (iban, card) =
        ("[A-Z]{2}[0-9]{2}( [A-Z0-9]{4}){3,7}", "(?<card>[0-9]{4}([ -][0-9]{4}){3})");
    Regex::new(&format!(r"(?-u:\b)({iban}|{card})(?-u:\b)")).expect("a fixed pattern is valid")
});

/// A query, a response or an access that the [`SecurityGuard`] refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("[Security][tenant={tenant_id}] {reason}")]
#[non_exhaustive]
pub struct SecurityViolation {
    /// The stable name of the refusal.
    pub code: RefusalCode,
    /// Why.
    pub reason: String,
    /// The tenant that asked.
    pub tenant_id: String,
}

impl SecurityViolation {
    /// A violation by `tenant_id`, or by the tenant `unknown`.
    pub fn new(code: RefusalCode, reason: impl Into<String>, tenant_id: Option<&str>) -> Self {
        Self { code, reason: reason.into(), tenant_id: tenant_id.unwrap_or("unknown").into() }
    }

    /// A guard's refusal in the documented words.
    pub fn of(violation: &Violation, tenant_id: &str) -> Self {
        let reason = match violation.is_injection() {
            true => "Potential prompt-injection or cache-poisoning detected",
            false => &violation.reason,
        };
        Self::new(violation.code(), reason, Some(tenant_id))
    }
}

/// JSON gives the code and the reason.
impl Serialize for SecurityViolation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RefusalFields { code: self.code, reason: self.reason.clone() }.serialize(serializer)
    }
}

/// A cache entry with a hash over all its fields, for a cache of your own. vetmem's own store
/// seals its records under another key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignedEntry {
    /// Its owner.
    pub tenant_id: String,
    /// The question.
    pub query: String,
    /// The answer.
    pub response: Value,
    /// Whether other tenants may read it.
    pub is_shared: bool,
    /// HMAC-SHA256 in hex. With no secret it shows accidents, but anyone can forge it.
    pub content_hash: String,
}

/// Validates, scrubs and signs what goes into a cache. It is immutable, so threads can share it.
pub struct SecurityGuard {
    queries: Guard,
    responses: Guard,
    key: Option<HmacSha256>,
    is_scrubbing: bool,
}

impl SecurityGuard {
    /// Builds the guard, reading any files of rules and patterns.
    pub fn new(config: &SecurityConfig) -> Result<Self, Error> {
        let (queries, responses) = Guard::for_cache(config)?;
        Ok(Self {
            queries,
            responses,
            key: config.secret().map(str::as_bytes).map(keyed),
            is_scrubbing: config.enable_pii_scrub,
        })
    }

    /// The policy for queries, which gives findings and screened text.
    pub fn queries(&self) -> &Guard {
        &self.queries
    }

    /// The policy for responses.
    pub fn responses(&self) -> &Guard {
        &self.responses
    }

    /// Refuses a query that is too long or holds an injection.
    pub fn validate_query(&self, query: &str, tenant_id: &str) -> Result<(), SecurityViolation> {
        passed(self.queries.screen("/query", query), tenant_id)
    }

    /// The same for a response, which may be text or any JSON.
    pub fn validate_response(
        &self,
        response: impl Into<Value>,
        tenant_id: &str,
    ) -> Result<(), SecurityViolation> {
        passed(self.responses.screen_json("/response", &response.into()), tenant_id)
    }

    /// As [`SecurityGuard::validate_response`], but what is measured is `shown`: the response as
    /// another language prints it.
    #[doc(hidden)]
    pub fn validate_shown_response(
        &self,
        response: &Value,
        shown: &str,
        tenant_id: &str,
    ) -> Result<(), SecurityViolation> {
        passed(self.responses.screen_json_shown_as("/response", response, Some(shown)), tenant_id)
    }

    /// Allows a tenant its own entries, and shared ones.
    pub fn enforce_tenant_access(
        &self,
        requesting_tenant: &str,
        entry_tenant: &str,
        is_shared: bool,
    ) -> Result<(), SecurityViolation> {
        if requesting_tenant == entry_tenant || is_shared {
            return Ok(());
        }
        let reason = format!(
            "Tenant '{requesting_tenant}' attempted to access data owned by '{entry_tenant}'"
        );
        Err(SecurityViolation::new(RefusalCode::Access, reason, Some(requesting_tenant)))
    }

    /// Replaces cards, national identifiers, e-mail addresses, phone numbers, IBANs and secrets
    /// with placeholders, if `enable_pii_scrub` is set. Four groups of four digits are a card,
    /// whatever their checksum. It fails on a text of more than 512 MiB, or one that was made to resist scrubbing.
    pub fn scrub_pii(&self, text: &str) -> Result<String, SecurityViolation> {
        let hide = |found: &Captures| {
            found.name("card").map_or(found[0].to_owned(), |_| "[CARD_NUMBER]".into())
        };
        let text =
            if self.is_scrubbing { FOUR_GROUPS.replace_all(text, hide) } else { text.into() };
        self.queries
            .scrub(&text)
            .map_err(|reason| SecurityViolation::new(RefusalCode::Size, reason, None))
    }

    /// The HMAC-SHA256 of `content` in lower-case hex, or nothing if there is no secret.
    pub fn sign_content(&self, content: &str) -> String {
        let signed = self.key.clone().map(|key| key.chain_update(content));
        signed.map(|mac| hex::encode(mac.finalize().into_bytes())).unwrap_or_default()
    }

    /// Checks a signature in constant time. **With no secret, every signature passes.**
    pub fn verify_content(&self, content: &str, signature: &str) -> bool {
        self.key.clone().is_none_or(|key| agrees(key.chain_update(content), signature))
    }

    /// An entry that [`SecurityGuard::verify_entry_integrity`] can check later.
    pub fn sign_entry(
        &self,
        tenant_id: &str,
        query: &str,
        response: Value,
        is_shared: bool,
    ) -> SignedEntry {
        let (tenant_id, query) = (tenant_id.into(), query.into());
        let entry =
            SignedEntry { tenant_id, query, response, is_shared, content_hash: String::new() };
        SignedEntry {
            content_hash: hex::encode(self.entry_mac(&entry).finalize().into_bytes()),
            ..entry
        }
    }

    /// Whether an entry is as it was signed.
    pub fn verify_entry_integrity(&self, entry: &SignedEntry) -> bool {
        let intact = agrees(self.entry_mac(entry), &entry.content_hash);
        if !intact {
            let stored: String = entry
                .content_hash
                .chars()
                .take(LOGGED_DIGITS)
                .filter(char::is_ascii_hexdigit)
                .collect();
            let computed = format!(
                "{:.LOGGED_DIGITS$}",
                hex::encode(self.entry_mac(entry).finalize().into_bytes())
            );
            tracing::error!(stored, computed, "entry_integrity_failed");
        }
        intact
    }

    fn entry_mac(&self, entry: &SignedEntry) -> HmacSha256 {
        let mut fields = json!([entry.tenant_id, entry.query, entry.response, entry.is_shared]);
        fields.sort_all_objects();
        // No text starts with this byte, so `sign_content` cannot sign an entry.
        let key = self.key.clone().unwrap_or_else(|| keyed(b""));
        key.chain_update([0xff]).chain_update(fields.to_string())
    }
}

fn agrees(mac: HmacSha256, signature: &str) -> bool {
    let is_lower_case = !signature.bytes().any(|byte| byte.is_ascii_uppercase());
    is_lower_case && hex::decode(signature).is_ok_and(|tag| mac.verify_slice(&tag).is_ok())
}

fn passed<T>(verdict: Result<Verdict<T>, Error>, tenant_id: &str) -> Result<(), SecurityViolation> {
    let verdict = verdict.map_err(|error| {
        SecurityViolation::new(RefusalCode::ControlFailed, error.to_string(), Some(tenant_id))
    })?;
    verdict.into_parts().1.map(drop).map_err(|violation| {
        if violation.is_injection() {
            let finding = &violation.finding;
            tracing::warn!(
                tenant_id,
                finding.rule,
                position = finding.chars.start,
                "injection_detected"
            );
        }
        SecurityViolation::of(&violation, tenant_id)
    })
}
