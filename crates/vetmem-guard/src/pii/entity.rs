use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::BoxError;

macro_rules! entities {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A type of personal data, under Presidio's name for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Entity {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Entity {
            /// Every type that this release knows.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in settings and findings.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

entities! {
    /// An e-mail address.
    Email = "EMAIL_ADDRESS",
    /// A telephone number.
    Phone = "PHONE_NUMBER",
    /// A payment card number.
    CreditCard = "CREDIT_CARD",
    /// A US social security number.
    UsSsn = "US_SSN",
    /// An international bank account number.
    Iban = "IBAN_CODE",
    /// An IPv4 or IPv6 address that could identify a machine.
    IpAddress = "IP_ADDRESS",
    /// A web address.
    Url = "URL",
    /// A host name on its own.
    DomainName = "DOMAIN_NAME",
    /// An API key, token, password or private key.
    Secret = "SECRET",
    /// A person's name.
    Person = "PERSON",
    /// A place or a street address.
    Location = "LOCATION",
    /// A company or another organisation.
    Organization = "ORGANIZATION",
    /// A date that the words beside it tie to a person, such as a date of birth.
    DateTime = "DATE_TIME",
    /// A passport number.
    UsPassport = "US_PASSPORT",
    /// A driver's licence number.
    UsDriverLicense = "US_DRIVER_LICENSE",
    /// A bank account or routing number.
    UsBankNumber = "US_BANK_NUMBER",
}

impl Entity {
    pub(crate) fn is_threat_indicator(self) -> bool {
        matches!(self, Self::IpAddress | Self::Url | Self::DomainName)
    }
}

/// A stretch of text that a [`Recognizer`] takes for PII.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntityMatch {
    /// Its type.
    pub entity: Entity,
    /// Its bytes.
    pub span: Range<usize>,
    /// Confidence, from 0 to 1.
    pub score: f32,
}

impl EntityMatch {
    /// A match of `entity` at the bytes `span`.
    pub fn new(entity: Entity, span: Range<usize>, score: f32) -> Self {
        Self { entity, span, score }
    }
}

/// Finds PII that patterns cannot, usually with a model.
pub trait Recognizer: Send + Sync {
    /// Names the recogniser in findings, and in the policy's fingerprint.
    fn name(&self) -> &str;

    /// All that it finds in `text`. An error stops the text from being stored.
    fn recognize(&self, text: &str) -> Result<Vec<EntityMatch>, BoxError>;

    /// The longest text that it can read. The guard refuses longer ones.
    fn max_bytes(&self) -> usize {
        usize::MAX
    }
}
