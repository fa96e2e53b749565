//! Who may use the server.
//!
//! A web page can make its visitor's browser send requests to a local server. They carry the page's `Origin`, or,
//! if its name has been pointed at this machine, the page's `Host`.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::refusal::{Kind, Refusal};
use crate::{Config, Error};

pub(super) struct Guard {
    /// Digests have one length, so comparing them does not give away the token's.
    token_digest: Option<[u8; 32]>,
    hosts: Vec<String>,
    loopback: bool,
}

impl Guard {
    pub(super) fn new(config: &Config) -> Result<Self, Error> {
        let loopback = config.listen.ip().to_canonical().is_loopback();
        let token = config.token.as_deref().map(str::trim);
        match token {
            None if !loopback => return Err(Error::TokenNeeded(config.listen)),
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                let why =
                    "the token is empty, or has a space or a character outside ASCII; give a long random one";
                return Err(Error::Invalid(why.to_owned()));
            }
            _ => {}
        }
        let hosts = config.allowed_hosts.iter().map(|name| {
            let unusable =
                || Error::Invalid(format!("{name:?} is not a host; give a name such as box.example.com"));
            host_of(name).filter(|host| !host.contains('*')).ok_or_else(unusable)
        });
        let token_digest = token.map(|token| Sha256::digest(token).into());
        Ok(Self { token_digest, hosts: hosts.collect::<Result<_, _>>()?, loopback })
    }

    pub(super) fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // A load balancer's probe may have none. A browser always sends one.
        if headers.contains_key(header::HOST) && !host_of(host).is_some_and(|host| self.is_own(&host)) {
            let why =
                "`Host` is not this server's; if it is one of its names, start it with --allow-host NAME";
            return Err(Kind::Forbidden.because(why).field("Host"));
        }
        let is_ours = |origin: &str| {
            let site = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
            site.is_some_and(|site| {
                site.eq_ignore_ascii_case(host)
                    || host_of(site).is_some_and(|name| self.hosts.contains(&name))
            })
        };
        if !headers.get_all(header::ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_ours)) {
            let why =
                "`Origin` is another site, and web pages may not use this server; call it from your backend";
            return Err(Kind::Forbidden.because(why).field("Origin"));
        }
        Ok(())
    }

    /// Nobody can point an address at this machine as they can a name, so behind a token any address will do.
    fn is_own(&self, host: &str) -> bool {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost"
            || address.is_ok_and(|address| !self.loopback || address.to_canonical().is_loopback())
            || self.hosts.iter().any(|name| name == host)
    }

    pub(super) fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(expected) = &self.token_digest else { return Ok(()) };
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let why = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) if Sha256::digest(token.trim())[..].ct_eq(expected).into() => return Ok(()),
            Some(_) => "the token is wrong",
            None => "this server needs the header `Authorization: Bearer TOKEN`",
        };
        Err(Kind::Unauthorized.because(why).field("Authorization"))
    }
}

/// The name in `NAME[:PORT]`, in lower case.
fn host_of(authority: &str) -> Option<String> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().trim_end_matches('.').to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(listen: &str, token: Option<&str>) -> Result<Guard, Error> {
        Guard::new(&Config {
            listen: listen.parse().unwrap(),
            token: token.map(Into::into),
            ..Config::default()
        })
    }

    #[test]
    fn only_loopback_goes_without_a_token() {
        for listen in ["127.0.0.1:1", "127.0.0.2:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert!(guard(listen, None).is_ok(), "{listen}");
        }
        for listen in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            assert!(matches!(guard(listen, None), Err(Error::TokenNeeded(_))), "{listen}");
            assert!(matches!(guard(listen, Some(" ")), Err(Error::Invalid(_))), "{listen}");
            assert!(guard(listen, Some("secret")).is_ok(), "{listen}");
        }
    }

    #[test]
    fn an_open_server_answers_to_addresses_but_not_to_unknown_names() {
        let (open, local) =
            (guard("0.0.0.0:1", Some("secret")).unwrap(), guard("127.0.0.1:1", None).unwrap());
        assert!(open.is_own("192.0.2.1") && open.is_own("[2001:db8::1]") && !open.is_own("box.example"));
        assert!(local.is_own("[::1]") && !local.is_own("192.0.2.1"));
    }
}
