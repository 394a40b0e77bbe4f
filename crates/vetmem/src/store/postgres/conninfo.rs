//! Connection strings as libpq reads them: a URL or `key=value` pairs, with the `PG…` variables and
//! the password file for what they leave out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

/// Each keyword that has a variable, with that variable.
const VARIABLES: [(&str, &str); 20] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    // These ask for checks that cannot be made, and so are errors.
    ("require_auth", "PGREQUIREAUTH"),
    ("sslcrl", "PGSSLCRL"),
];

/// Keywords that ask for what happens anyway, if they have one of these values.
const IDLE: [(&str, &[&str]); 6] = [
    ("client_encoding", &["utf8", "utf-8", "auto"]),
    ("gssencmode", &["disable", "prefer"]),
    ("sslcompression", &["0", "1"]),
    ("sslsni", &["1"]),
    ("sslcertmode", &["allow"]),
    ("ssl_min_protocol_version", &["tlsv1", "tlsv1.1", "tlsv1.2"]),
];

/// No error repeats a value, which may be a password.
pub(super) struct Conninfo(BTreeMap<String, String>);

impl Conninfo {
    pub(super) fn parse(
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let text = text.trim();
        let url = text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://"));
        let mut settings = BTreeMap::from_iter(url.map_or_else(|| pairs(text), from_url)?);
        settings.retain(|_, value| !value.is_empty());
        for (keyword, name) in VARIABLES {
            if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
                settings.entry(keyword.into()).or_insert(value);
            }
        }
        let mut parsed = Self(settings);
        parsed.respell();
        Ok(parsed)
    }

    /// Removes a setting that the driver does not read.
    pub(super) fn take(&mut self, keyword: &str) -> Option<String> {
        self.0.remove(keyword)
    }

    /// Gives each setting the name and unit that the driver has for it.
    fn respell(&mut self) {
        for (keyword, values) in IDLE {
            self.0
                .retain(|name, value| name != keyword || !values.contains(&&*value.to_lowercase()));
        }
        if self.take("ssl").is_some_and(|value| value == "true") {
            self.0.insert("sslmode".into(), "require".into());
        }
        if let Some(count) = self.take("keepalives_count") {
            self.0.insert("keepalives_retries".into(), count);
        }
        if let Some(value) = self.0.get_mut("tcp_user_timeout") {
            *value = value
                .parse::<u64>()
                .map_or(value.clone(), |millis| millis.div_ceil(1000).to_string());
        }
        if let Some(value) =
            self.0.get_mut("target_session_attrs").filter(|value| *value == "primary")
        {
            *value = "read-write".into();
        }
        let fallback = self.take("fallback_application_name").unwrap_or_else(|| "vetmem".into());
        self.0.entry("application_name".into()).or_insert(fallback);
        let host =
            self.0.get("hostaddr").cloned().unwrap_or_else(|| "/var/run/postgresql,/tmp".into());
        self.0.entry("host".into()).or_insert(host);
        self.0.entry("user".into()).or_insert_with(|| whoami::username().unwrap_or_default());
    }

    /// One for each host, so that each has its own time to answer and its own password.
    pub(super) fn into_configs(self) -> Result<Vec<tokio_postgres::Config>, tokio_postgres::Error> {
        let count = self.0.get("host").map_or(1, |hosts| hosts.split(',').count());
        let of_host = |index: usize| {
            let mut one = self.0.clone();
            for keyword in ["host", "hostaddr", "port"] {
                if let Some(list) = one.get_mut(keyword).filter(|list| list.contains(',')) {
                    *list = list.split(',').nth(index).unwrap_or_default().into();
                }
            }
            one.retain(|_, value| !value.is_empty());
            Self(one).into_config()
        };
        (0..count).map(of_host).collect()
    }

    fn into_config(mut self) -> Result<tokio_postgres::Config, tokio_postgres::Error> {
        let passfile = self.take("passfile").map(PathBuf::from);
        let passfile = passfile.or_else(|| Some(dirs::home_dir()?.join(".pgpass")));
        if !self.0.contains_key("password") {
            let password = passfile.and_then(|path| self.password_in(&read_private(&path)?));
            self.0.extend(password.map(|password| ("password".into(), password)));
        }
        let quote = |(keyword, value): (&String, &String)| {
            format!("{keyword}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"))
        };
        self.0.iter().map(quote).collect::<String>().parse()
    }

    /// From the first line of `host:port:database:user:password` that fits the first host.
    fn password_in(&self, passfile: &str) -> Option<String> {
        let first = |keyword| self.0.get(keyword).and_then(|list: &String| list.split(',').next());
        let (host, user) = (first("host")?, first("user")?);
        let host = if host.starts_with('/') { "localhost" } else { host };
        let wanted = [host, first("port").unwrap_or("5432"), first("dbname").unwrap_or(user), user];
        passfile.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
            let mut rest = line.chars();
            let mut field = || until(&mut rest, |sign| sign == ':').0;
            let fits = wanted.iter().all(|wanted| ["*", wanted].contains(&&*field()));
            fits.then(field)
        })
    }
}

/// libpq ignores a password file that others can read.
fn read_private(path: &std::path::Path) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&path.metadata().ok()?.permissions()) & 0o077 != 0 {
        tracing::warn!(path = %path.display(), "the password file is ignored, as others can read it");
        return None;
    }
    vetmem_guard::read_text(path).ok()
}

/// What comes before the first sign that `ends` it and has no backslash, and whether one came.
fn until(signs: &mut std::str::Chars, ends: impl Fn(char) -> bool) -> (String, bool) {
    let mut text = String::new();
    while let Some(sign) = signs.next() {
        match sign {
            '\\' => text.extend(signs.next()),
            _ if ends(sign) => return (text, true),
            _ => text.push(sign),
        }
    }
    (text, false)
}

fn pairs(mut text: &str) -> Result<Vec<(String, String)>, String> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (keyword, rest) = text.split_once('=').unwrap_or_default();
        let keyword = checked(keyword.trim())?;
        let rest = rest.trim_start();
        let mut signs = rest.strip_prefix('\'').unwrap_or(rest).chars();
        let is_quoted = rest.starts_with('\'');
        let (value, has_end) =
            until(&mut signs, |sign| if is_quoted { sign == '\'' } else { sign.is_whitespace() });
        if is_quoted && !has_end {
            return Err(format!("the value of `{keyword}` has no closing quote"));
        }
        pairs.push((keyword, value));
        text = signs.as_str().trim_start();
    }
    Ok(pairs)
}

fn checked(keyword: &str) -> Result<String, String> {
    let is_word = keyword.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if keyword.is_empty() || !is_word {
        return Err("it must start with postgres://, or be key=value pairs".into());
    }
    Ok(keyword.into())
}

/// `user:password@host:port,host:port/database?keyword=value`, in which every part is optional.
fn from_url(url: &str) -> Result<Vec<(String, String)>, String> {
    let decode = |part: &str| match percent_decode_str(part).decode_utf8() {
        Ok(text) => Ok(text.into_owned()),
        Err(_) => Err("a percent-encoded part is not UTF-8".to_owned()),
    };
    // An `@` in the query belongs to a parameter, and any other ends the login.
    let before_parameters = url.split_once('?').filter(|(start, _)| start.contains('/'));
    let at_sign = before_parameters.map_or(url, |(start, _)| start).find('@');
    let (login, rest) =
        at_sign.map_or(("", url), |at| (url.split_at(at).0, url.split_at(at + 1).1));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, database) = rest.split_once('/').unwrap_or((rest, ""));

    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for place in places.split(',') {
        let with_port = place.rsplit_once(':').filter(|_| !place.ends_with(']'));
        let (host, port) = with_port.unwrap_or((place, ""));
        hosts.push(decode(host.trim_matches(['[', ']']))?);
        ports.push(port);
    }
    let ports = if ports.concat().is_empty() { String::new() } else { ports.join(",") };
    let mut pairs = vec![("host".to_owned(), hosts.join(",")), ("port".to_owned(), ports)];
    for (keyword, value) in [("user", user), ("password", password), ("dbname", database)] {
        pairs.push((keyword.into(), decode(value)?));
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (keyword, value) = parameter.split_once('=').ok_or("a parameter has no `=`")?;
        pairs.push((checked(&decode(keyword)?)?, decode(value)?));
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, variables: &[(&str, &str)]) -> String {
        let variable =
            |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        let Conninfo(settings) = Conninfo::parse(text, variable).unwrap();
        let wanted = ["host", "port", "dbname", "user", "password"];
        wanted.map(|keyword| settings.get(keyword).map_or("", String::as_str)).join("|")
    }

    #[test]
    fn both_forms_and_the_variables_give_the_same() {
        let expected = "db|6432|my notes|ann|p'w@/";
        let variables =
            [("PGHOST", "db"), ("PGPORT", "6432"), ("PGPASSWORD", "p'w@/"), ("PGUSER", "other")];
        assert_eq!(read("postgres://ann:p'w%40%2F@db:6432/my%20notes", &[]), expected);
        assert_eq!(
            read(
                "postgresql://?host=db&port=6432&dbname=my%20notes&user=ann&password=p'w%40/",
                &[]
            ),
            expected
        );
        assert_eq!(
            read(r"host = db port=6432 dbname='my notes' user=ann password='p\'w@/'", &[]),
            expected
        );
        assert_eq!(read("postgres://ann@/my%20notes", &variables), expected);
        assert_eq!(read("postgres://ann@[::1],[::2]:1/d?user=a@b", &[]), "::1,::2|,1|d|a@b|");
    }

    #[test]
    fn the_password_file_s_first_fitting_line_is_used() {
        let parsed = Conninfo::parse("host=db user=ann", |_| None).unwrap();
        let file = "# *:*:*:*:no\ndb:1:*:ann:no\n*:5432:ann:ann:a\\:b\n*:*:*:*:later";
        assert_eq!(parsed.password_in(file).as_deref(), Some("a:b"));
    }

    #[test]
    fn an_error_never_repeats_a_password() {
        for text in ["password='Fern20", "mysql://ann:Fern20@db/x?a=b", "Fern20"] {
            assert!(!Conninfo::parse(text, |_| None).err().unwrap().contains("Fern20"));
        }
    }
}
