//! `backup`, `migrate` and `rotate-secret`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::input::{self, Bounded};

const NEW_SECRET_VARIABLE: &str = "VETMEM_NEW_SECRET";
const MAX_SECRET_BYTES: usize = 4096;

pub(crate) fn backup(context: &Context, file: &Path) -> Result<()> {
    let key_file = context.open_existing()?.back_up(file)?.map(|path| path.display().to_string());
    let key = key_file
        .as_ref()
        .map_or("security.hmac_secret".into(), |path| format!("the key file {path}"));
    context.out.show(&json!({ "backup": file.display().to_string(), "key_file": key_file }), |_| {
        vec![format!(
            "wrote {}; it opens only with {key}, so keep a copy of that apart",
            file.display()
        )]
    })
}

pub(crate) fn migrate(context: &Context, url: &str) -> Result<()> {
    let copy = context.open_existing()?.migrate_to(url)?;
    context.out.refused_if(!copy.ok);
    context.out.show(&copy, |copy| {
        let next = if copy.ok {
            "use the copy from now on, and delete this store"
        } else {
            "the copy FAILS verification"
        };
        vec![format!("copied {} records and {} events; {next}", copy.records, copy.events)]
    })
}

#[derive(Args)]
pub(crate) struct RotateSecret {
    /// A file with the new secret, or - for standard input [default: VETMEM_NEW_SECRET]
    #[arg(long, value_name = "FILE")]
    new_secret_file: Option<PathBuf>,
    /// Use a newly made key file, in place of any old one, and no configured secret
    #[arg(long, conflicts_with = "new_secret_file")]
    key_file: bool,
    /// Also seal every record under a new key; running processes must then be restarted
    #[arg(long)]
    renew_seal_key: bool,
}

impl RotateSecret {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let secret = match &self.new_secret_file {
            _ if self.key_file => None,
            Some(path) => match input::read_document(path, MAX_SECRET_BYTES) {
                Ok(Bounded::Within(secret)) => Some(secret),
                Ok(Bounded::TooLong) => return Err(Failure::input("the new secret is too long")),
                Err(cause) => return Err(Failure::Input(format!("{}: {cause}", path.display()))),
            },
            None => Some(std::env::var(NEW_SECRET_VARIABLE).map_err(|_| {
                Failure::Input(format!(
                    "give --new-secret-file, --key-file or {NEW_SECRET_VARIABLE}"
                ))
            })?),
        };
        context.open_existing()?.rotate_secret(secret.as_deref(), self.renew_seal_key)?;
        let next = if secret.is_some() {
            "set security.hmac_secret to the new secret"
        } else {
            "leave security.hmac_secret unset"
        };
        context.out.show(&json!({ "rotated": true }), |_| {
            vec![
                format!("rotated; from now on, {next}"),
                "earlier backups open only with the old secret or key file; make a new backup"
                    .into(),
            ]
        })
    }
}
