//! `serve`, `mcp` and `keys`.

use std::net::TcpListener;

use clap::{Args, Subcommand};
use serde_json::json;
use vetmem::{ApiKey, Error, NewKey, Role, Timestamp, Trust};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::flags::{WriterFlag, trust_level};
use crate::output::{note, to_the_second};
use crate::{allocator, when};

#[derive(Args)]
pub(crate) struct Serve {
    /// The address and port. Anywhere but loopback, put TLS in front
    #[arg(long, default_value = "127.0.0.1:7077", value_name = "ADDR")]
    listen: String,
}

impl Serve {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        allocator::restart_with_fixed_thresholds();
        let vetmem = context.open()?;
        match vetmem.warm_up() {
            Err(Error::Model(cause)) if vetmem.config().gateway.runs_without_embedder() => {
                note(format_args!("warning: the gateway works, but notes need a model: {cause}"));
            }
            outcome => outcome?,
        }
        let failed = |cause| Failure::Input(format!("cannot serve on {}: {cause}", self.listen));
        let listener = TcpListener::bind(&self.listen).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        if vetmem.keys(None)?.is_empty() {
            note("There are no API keys yet, and every request needs one. In another terminal:");
            note("  vetmem keys create --tenant default --role admin --name me");
        }
        if !address.ip().is_loopback() {
            note("warning: this is plain HTTP, so keys and notes cross the network unencrypted");
        }
        vetmem_server::serve(vetmem, listener, || {
            note(format_args!("listening on http://{address}"))
        })
        .map_err(failed)
    }
}

#[derive(Args)]
pub(crate) struct Mcp {
    /// Whom the agent serves. It writes that subject's notes, and reads those and the common ones
    /// [default: none, so it has only the common ones]
    #[arg(long)]
    subject: Option<String>,
    /// The trust of all that the agent stores, asks and scans
    #[arg(long, value_name = "LEVEL", default_value = "unknown", value_parser = trust_level())]
    trust: Trust,
    /// Give the agent the originals of pseudonyms in what it recalls
    #[arg(long)]
    reveal: bool,
    #[command(flatten)]
    by: WriterFlag,
}

impl Mcp {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let actor = context.actor_for(self.subject.as_deref(), &self.by)?.with_role(Role::Writer);
        let actor = actor.with_max_trust(self.trust).with_reveal(self.reveal);
        vetmem_server::serve_mcp_on_stdio(context.open()?, actor)
            .map_err(|cause| Failure::Input(format!("MCP: {cause}")))
    }
}

#[derive(Subcommand)]
pub(crate) enum Keys {
    /// Make a key for --tenant, and print it this once
    Create {
        /// What it may do
        #[arg(long, value_parser = ["reader", "writer", "admin"])]
        role: String,
        /// The writer's name on all that is written with it
        #[arg(long)]
        name: String,
        /// Pin it to a subject: it writes only that subject's records, and reads those and the
        /// common ones
        #[arg(long)]
        subject: Option<String>,
        /// The highest trust that its requests may state, and the trust of all that it says over MCP
        #[arg(long, value_name = "LEVEL", default_value = "unknown", value_parser = trust_level())]
        trust: Trust,
        /// Let its recalls ask for the originals of pseudonyms. Over MCP they then always get them
        #[arg(long)]
        reveal: bool,
        /// When it stops working: a date, a time, or how long from now, as in 90d
        #[arg(long, value_name = "TIME", value_parser = when::parse_future)]
        expires: Option<Timestamp>,
    },
    /// List the keys, of all tenants unless --tenant is given
    List,
    /// End a key at once
    Revoke {
        /// Its id, or its name if no other key has that
        key: String,
    },
}

impl Keys {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = match self {
            Self::Create { .. } => context.open()?,
            Self::List => context.open_for_reading()?,
            Self::Revoke { .. } => context.open_existing()?,
        };
        let admin = |tenant| context.actor(tenant, &WriterFlag::default());
        match self {
            Self::Create { role, name, subject, trust, reveal, expires } => {
                let role = serde_json::from_value(role.into())
                    .map_err(|_| Failure::input("no such role"))?;
                let mut wanted = NewKey::new(name, role).trust(trust).reveal(reveal);
                wanted.subject = subject;
                wanted.expires_at = expires;
                let (key, secret) = vetmem.create_key(&admin(None)?, &wanted)?;
                let mut shown = json!(key);
                shown["key"] = secret.as_str().into();
                note(format_args!(
                    "made the {role} key {} for tenant {}; it is not shown again",
                    key.id, key.tenant
                ));
                context.out.show(&shown, |_| vec![secret])
            }
            Self::List => {
                let keys = vetmem.keys(context.explicit_tenant())?;
                context.out.show(&json!({ "keys": keys }), |_| keys.iter().map(describe).collect())
            }
            Self::Revoke { key: wanted } => {
                let mut keys = vetmem.keys(context.explicit_tenant())?;
                keys.retain(|key| key.id == wanted || key.name == wanted);
                let (tenant, id) = match &keys[..] {
                    // A key whose seal is broken is not listed, but can be removed.
                    [] => (None, &wanted),
                    [key] => (Some(key.tenant.as_str()), &key.id),
                    _ => {
                        return Err(Failure::input(
                            "several keys have that name; give an id from `keys list`",
                        ));
                    }
                };
                vetmem.revoke_key(&context.actor(tenant, &WriterFlag::default())?, id)?;
                context.out.show(&json!({ "revoked": id }), |_| vec![format!("revoked {id}")])
            }
        }
    }
}

fn describe(key: &ApiKey) -> String {
    let ApiKey { id, tenant, name, role, .. } = key;
    let made = to_the_second(key.created_at);
    let role = role.to_string();
    let last_use = key.last_used_at.map(|time| format!("last used {}", to_the_second(time)));
    let expiry = |end| {
        let verb = if end <= Timestamp::now() { "expired" } else { "expires" };
        format!("{verb} {}", to_the_second(end))
    };
    let remarks = [
        key.subject.as_ref().map(|name| format!("subject {name}")),
        (key.trust != Trust::default()).then(|| format!("trust {}", key.trust)),
        key.reveal.then(|| "reveal".into()),
        key.expires_at.map(expiry),
        last_use.or(Some("never used".into())),
    ];
    let remarks: Vec<String> = remarks.into_iter().flatten().collect();
    format!("{id}  {made}  {role:<6}  {tenant}  {name}  ({})", remarks.join(", "))
}
