//! What a pattern cannot say, under the names that rules use for it.

mod checksums;
mod network;
mod numbers;
mod personal;
mod secrets;

use super::candidate::Candidate;

#[derive(Clone, Copy)]
pub(super) enum Check {
    /// Tests a value's letters and digits, in capitals. The value must also stand alone.
    Sum(fn(&[u8]) -> bool),
    /// Says whether a candidate is real, and may move its ends.
    Test(fn(&mut Candidate) -> bool),
    /// The same, with how sure it is.
    Score(fn(&mut Candidate) -> Option<f32>),
}

const CHECKS: [(&str, Check); 43] = [
    ("whole", Check::Sum(|_| true)),
    ("luhn", Check::Sum(checksums::luhn)),
    ("verhoeff", Check::Sum(checksums::verhoeff)),
    ("nhs", Check::Sum(checksums::nhs)),
    ("nino", Check::Sum(checksums::nino)),
    ("steuer_id", Check::Sum(checksums::steuer_id)),
    ("nir", Check::Sum(checksums::nir)),
    ("dni", Check::Sum(checksums::dni)),
    ("codice_fiscale", Check::Sum(checksums::codice_fiscale)),
    ("pesel", Check::Sum(checksums::pesel)),
    ("cpf", Check::Sum(checksums::cpf)),
    ("chinese_id", Check::Sum(checksums::chinese_id)),
    ("tfn", Check::Sum(checksums::tfn)),
    ("medicare", Check::Sum(checksums::medicare)),
    ("base58", Check::Test(checksums::base58)),
    ("card", Check::Score(numbers::card)),
    ("joined_card", Check::Score(numbers::joined_card)),
    ("ssn", Check::Score(numbers::ssn)),
    ("aadhaar", Check::Test(numbers::aadhaar)),
    ("iban", Check::Test(numbers::iban)),
    ("north_american_phone", Check::Score(numbers::north_american_phone)),
    ("international_phone", Check::Score(numbers::international_phone)),
    ("national_phone", Check::Score(numbers::national_phone)),
    ("email", Check::Test(network::email)),
    ("spelt_email", Check::Test(network::spelt_email)),
    ("ipv4", Check::Test(network::ipv4)),
    ("ipv6", Check::Test(network::ipv6)),
    ("mac", Check::Test(network::mac)),
    ("url", Check::Test(network::url)),
    ("domain", Check::Test(network::domain)),
    ("random", Check::Test(secrets::random)),
    ("given_password", Check::Test(secrets::given_password)),
    ("url_password", Check::Test(secrets::url_password)),
    ("assigned_password", Check::Test(secrets::assigned_password)),
    ("assigned_token", Check::Test(secrets::assigned_token)),
    ("mixed_password", Check::Test(secrets::mixed_password)),
    ("password_variable", Check::Test(secrets::password_variable)),
    ("token_variable", Check::Test(secrets::token_variable)),
    ("directly_labelled", Check::Test(personal::directly_labelled)),
    ("cookie", Check::Test(secrets::cookie)),
    ("licence", Check::Test(personal::licence)),
    ("dea", Check::Test(personal::dea)),
    ("name", Check::Test(personal::name)),
];

pub(super) fn named(name: &str) -> Result<Check, String> {
    let known = CHECKS.iter().find(|(known, _)| *known == name).map(|(_, check)| *check);
    known.ok_or_else(|| {
        format!("no check `{name}`; the general ones are whole, luhn, verhoeff and random")
    })
}

impl Check {
    /// The candidate's score, if it is real. `usual` is its rule's.
    pub(super) fn run(self, candidate: &mut Candidate, usual: f32) -> Option<f32> {
        match self {
            Self::Sum(holds) => {
                let signs = candidate.value().bytes().filter(u8::is_ascii_alphanumeric);
                let signs: Vec<u8> = signs.map(|sign| sign.to_ascii_uppercase()).collect();
                (candidate.is_whole() && holds(&signs)).then_some(usual)
            }
            Self::Test(holds) => holds(candidate).then_some(usual),
            Self::Score(score) => score(candidate),
        }
    }
}
