//! What the words beside a number say that it is.

use crate::offsets::slice;

const REACH_BEFORE: usize = 56;
const REACH_AFTER: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Label {
    Phone,
    Card,
    Ssn,
    Iban,
    Passport,
    Licence,
    Bank,
    /// A birth, or another day in someone's life.
    LifeEvent,
    Postcode,
    /// An order number, a version, an amount: not personal.
    Other,
}

/// The label of the nearest telling word in front, or else of one straight behind.
pub(super) fn around(before: &str, after: &str) -> Option<Label> {
    let before = slice(before, before.len().saturating_sub(REACH_BEFORE)..before.len());
    let after = slice(after, 0..REACH_AFTER.min(after.len()));
    let parts = |it: char| !it.is_alphabetic();
    let same_line = after.lines().next().unwrap_or_default();
    let next_word = same_line.split(parts).find(|word| !word.is_empty());
    before.rsplit(parts).find_map(of_word).or_else(|| next_word.and_then(of_word))
}

fn of_word(word: &str) -> Option<Label> {
    // "phoneNumber" and "cardno" say what "phone" and "card" do.
    let word = word.to_lowercase();
    let stem = ["number", "num", "no", "s"].iter().find_map(|suffix| word.strip_suffix(suffix));
    of_stem(&word).or_else(|| of_stem(stem?))
}

fn of_stem(stem: &str) -> Option<Label> {
    Some(match stem {
        "phone" | "telephone" | "tel" | "ph" | "mobile" | "mob" | "cell" | "cellphone" | "fax"
        | "call" | "called" | "calling" | "dial" | "ring" | "text" | "sms" | "message"
        | "whatsapp" | "contact" | "contacted" | "reach" | "reached" | "answering" | "hotline"
        | "landline" | "voicemail" | "desk" | "office" | "telefon" | "teléfono" | "téléphone"
        | "telefono" => Label::Phone,
        "card" | "credit" | "debit" | "cc" | "creditcard" | "visa" | "mastercard" | "amex"
        | "maestro" | "jcb" | "diner" => Label::Card,
        "ssn" | "social" => Label::Ssn,
        "iban" => Label::Iban,
        "passport" => Label::Passport,
        "driver" | "driving" | "dl" | "dln" => Label::Licence,
        "bank" | "account" | "acct" | "routing" | "checking" | "saving" | "aba" => Label::Bank,
        "born" | "birth" | "birthday" | "birthdate" | "dob" | "dateofbirth" | "died"
        | "married" | "admitted" | "discharged" | "diagnosed" => Label::LifeEvent,
        "zip" | "zipcode" | "postcode" | "postal" => Label::Postcode,
        "order" | "invoice" | "ticket" | "tracking" | "serial" | "isbn" | "imei" | "version"
        | "build" | "id" | "pid" | "port" | "epoch" | "timestamp" | "byte" | "error" | "sku"
        | "ref" | "reference" | "total" | "amount" | "price" | "cve" | "case" | "returned"
        | "took" | "ms" => Label::Other,
        _ => return None,
    })
}
