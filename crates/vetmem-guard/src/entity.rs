use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{BoxError, Severity};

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
    /// A US individual taxpayer identification number.
    UsItin = "US_ITIN",
    /// A UK National Insurance number.
    UkNino = "UK_NINO",
    /// A UK National Health Service number.
    UkNhs = "UK_NHS",
    /// A Canadian social insurance number.
    CaSin = "CA_SIN",
    /// A German tax identification number.
    DeTaxId = "DE_TAX_ID",
    /// A French social security number.
    FrNir = "FR_NIR",
    /// The number of a Spanish identity card.
    EsNif = "ES_NIF",
    /// A foreigner's identity number in Spain.
    EsNie = "ES_NIE",
    /// An Italian fiscal code.
    ItFiscalCode = "IT_FISCAL_CODE",
    /// A Polish national identification number.
    PlPesel = "PL_PESEL",
    /// A Brazilian individual taxpayer number.
    BrCpf = "BR_CPF",
    /// An Indian resident's identity number.
    InAadhaar = "IN_AADHAAR",
    /// An Indian permanent account number.
    InPan = "IN_PAN",
    /// The number of a Chinese resident identity card.
    CnResidentId = "CN_RESIDENT_ID",
    /// An Australian tax file number.
    AuTfn = "AU_TFN",
    /// An Australian Medicare number.
    AuMedicare = "AU_MEDICARE",
    /// The address of a cryptocurrency wallet.
    Crypto = "CRYPTO",
    /// A network card's hardware address.
    MacAddress = "MAC_ADDRESS",
    /// A nationality, or a religious or political group.
    Nrp = "NRP",
    /// A prescriber's number with the US Drug Enforcement Administration.
    MedicalLicense = "MEDICAL_LICENSE",
}

impl Entity {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|entity| entity.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_threat_indicator(self) -> bool {
        matches!(self, Self::IpAddress | Self::Url | Self::DomainName)
    }

    pub(crate) fn is_national_id(self) -> bool {
        self == Self::UsSsn || (Self::UsItin..=Self::AuMedicare).contains(&self)
    }

    /// Whether its spaces and punctuation mean nothing.
    pub(crate) fn is_code(self) -> bool {
        let is_document = matches!(self, Self::UsPassport | Self::UsDriverLicense);
        let is_account = matches!(self, Self::CreditCard | Self::Iban | Self::UsBankNumber);
        self.is_national_id() || is_document || is_account || self == Self::MacAddress
    }

    pub(crate) fn severity(self) -> Severity {
        match self {
            Self::CreditCard | Self::Iban | Self::Secret => Severity::High,
            _ if self.is_national_id() => Severity::High,
            _ if self.is_threat_indicator() => Severity::Low,
            _ => Severity::Medium,
        }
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
