//! HMAC-SHA256, whose state is wiped when it is dropped.

use hmac::{Hmac, KeyInit};
use sha2::Sha256;

pub(crate) type HmacSha256 = Hmac<Sha256>;

#[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
pub(crate) fn keyed(secret: &[u8]) -> HmacSha256 {
    Hmac::new_from_slice(secret).expect("any length will do")
}
