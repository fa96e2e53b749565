//! Reads a `postgres://` URL the way libpq does.

use std::env;
use std::error::Error as _;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host};

use super::tls::{Mode, Tls};
use crate::error::{Error, Result};
use crate::util::is_loopback;

/// The connection settings of a PostgreSQL server.
#[derive(Clone)]
pub(crate) struct Server {
    pub(super) config: Config,
    pub(super) tls: Tls,
    /// The URL without its password and options.
    pub(crate) name: String,
}

impl Server {
    /// Parses the part of a URL after `postgres:`. No error message quotes a value, because a typo can put
    /// the password anywhere in the URL.
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let url = url.strip_prefix("//").ok_or_else(|| invalid("it must start with postgres://"))?;
        let (login, rest) = match url.rsplit_once('@') {
            Some((login, _)) if login.contains(['/', '?']) => {
                return Err(invalid("in a password or an option, write @ as %40, / as %2F and ? as %3F"));
            }
            Some((login, rest)) => (format!("{}@", login.replace('@', "%40")), rest),
            None => (String::new(), url),
        };
        let (address, options) = rest.split_once('?').unwrap_or((rest, ""));

        let mut options: Vec<_> = options.split('&').filter(|option| !option.is_empty()).collect();
        // An unescaped `&` in a `password` option makes the rest of the password look like an option's name,
        // which an error must then not quote.
        let may_name_options = !options.iter().any(|option| option.starts_with("password="));
        let mut take = |key: &str| {
            let taken = options.extract_if(.., |option| option.split('=').next() == Some(key)).last()?;
            Some(percent_decode_str(taken.split_once('=')?.1).decode_utf8_lossy().into_owned())
        };
        // Supabase's URLs have these options, which are meant for other clients.
        take("pgbouncer");
        take("supa");
        // As in libpq, an option that is not in the URL comes from its environment variable, such as
        // `PGSSLMODE`.
        let mut setting =
            |key: &str| take(key).or_else(|| non_empty_env_var(&format!("PG{}", key.to_uppercase())));
        let tls = Tls::new(
            setting("sslmode").map(|name| Mode::from_name(&name)).transpose()?,
            setting("sslrootcert").map(PathBuf::from),
            setting("sslcert").map(PathBuf::from),
            setting("sslkey").map(PathBuf::from),
        )?;

        let url = format!("postgres://{login}{address}?{}", options.join("&"));
        let mut config: Config =
            url.parse().map_err(|error: tokio_postgres::Error| match error.source() {
                Some(cause) if may_name_options => invalid(&cause.to_string()),
                _ => invalid("check its port and options"),
            })?;
        let needs_tls = tls.is_required() || config.get_channel_binding() == ChannelBinding::Require;
        if needs_tls && !cfg!(feature = "tls") {
            return Err(Error::missing_feature("this PostgreSQL URL asks for TLS, which", "tls"));
        }
        if config.get_hosts().is_empty() {
            let addresses: Vec<_> = config.get_hostaddrs().iter().map(ToString::to_string).collect();
            if addresses.is_empty() {
                config.host("localhost");
            }
            for address in addresses {
                config.host(address);
            }
        }
        if config.get_password().is_none()
            && let Some(password) = non_empty_env_var("PGPASSWORD")
        {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("fuelbox");
        }
        Ok(Self { name: name(&config), config, tls })
    }

    pub(super) fn is_local(&self) -> bool {
        self.config.get_hostaddrs().iter().all(|address| address.is_loopback())
            && self.config.get_hosts().iter().all(|host| match host {
                Host::Tcp(name) => is_loopback(name),
                #[cfg(unix)]
                Host::Unix(_) => true,
            })
    }

    /// Returns the URL's `options`. They can distinguish two stores in one database, for example by
    /// `search_path`.
    pub(crate) fn options(&self) -> &str {
        self.config.get_options().unwrap_or_default()
    }
}

fn non_empty_env_var(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Formats the server's URL without its password and options.
fn name(config: &Config) -> String {
    // A host without a port of its own uses the last port given.
    let last_port = config.get_ports().last().unwrap_or(&5432);
    let ports = config.get_ports().iter().chain(std::iter::repeat(last_port));
    let hosts = config.get_hosts().iter().zip(ports).map(|(host, port)| match host {
        Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
        Host::Tcp(name) => format!("{name}:{port}"),
        #[cfg(unix)]
        Host::Unix(path) => format!("{}:{port}", path.display().to_string().replace('/', "%2F")),
    });
    let user = config.get_user().map(|user| format!("{user}@")).unwrap_or_default();
    let hosts = hosts.collect::<Vec<_>>().join(",");
    format!("postgres://{user}{hosts}/{}", config.get_dbname().unwrap_or_default())
}

pub(super) fn invalid(problem: &str) -> Error {
    Error::Invalid(format!("the PostgreSQL URL is not valid: {problem}"))
}
