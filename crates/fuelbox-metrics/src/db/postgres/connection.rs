//! One blocking connection to PostgreSQL, on which every call has a deadline.

use std::error::Error as _;
use std::time::Duration;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::Client;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Server;
use crate::error::Error;
use crate::fork;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    /// `None` only while it is dropped.
    parts: Option<(Client, Runtime)>,
    generation: u64,
}

pub(super) enum Failure {
    Postgres(tokio_postgres::Error),
    Silent(Duration),
    Certificates(String),
    Host(io::Error),
    /// Rows may have been handed on by then, so the query must not be run again.
    Midway(Box<Failure>),
}

impl Connection {
    pub(super) fn open(server: &Server) -> Result<Self, Failure> {
        let tls = MakeRustlsConnect::new(server.tls.client_config().map_err(Failure::Certificates)?);
        let mut config = server.config.clone();
        let each_host = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let patience = each_host.saturating_mul(config.get_hosts().len() as u32);
        config.connect_timeout(each_host);
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Failure::Host)?;
        let connected = block_on(&runtime, patience, async {
            let attempts = server.tls.attempts();
            let mut result = config.ssl_mode(attempts[0]).connect(tls.clone()).await;
            if let (Err(error), Some(&other_way)) = (&result, attempts.get(1))
                && (is_tls(error) || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION))
            {
                result = config.ssl_mode(other_way).connect(tls).await.or(result);
            }
            let (client, connection) = result?;
            tokio::spawn(connection);
            Ok(client)
        });
        match connected {
            Ok(client) => Ok(Self { parts: Some((client, runtime)), generation: fork::generation() }),
            Err(failure) => {
                runtime.shutdown_background();
                Err(failure)
            }
        }
    }

    /// Whether this process opened the connection. A forked child shares the socket, and must leave it alone.
    pub(super) fn is_ours(&self) -> bool {
        self.generation == fork::generation()
    }

    pub(super) fn run<'a, T: Send, F>(
        &'a self,
        patience: Duration,
        work: impl FnOnce(&'a Client) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send,
    {
        let (client, runtime) = self.parts.as_ref().expect("the connection has not been dropped");
        block_on(runtime, patience, work(client))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.parts.take() {
            Some((client, runtime)) if self.is_ours() => {
                drop(client);
                // One turn lets the connection say goodbye, which keeps the server's log quiet.
                let _ = block_on(&runtime, CONNECT_TIMEOUT, async {
                    tokio::task::yield_now().await;
                    Ok(())
                });
                runtime.shutdown_background();
            }
            inherited => std::mem::forget(inherited),
        }
    }
}

fn block_on<T: Send>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send,
) -> Result<T, Failure> {
    let run = || match runtime.block_on(async { tokio::time::timeout(patience, work).await }) {
        Ok(result) => result.map_err(Failure::Postgres),
        Err(_) => Err(Failure::Silent(patience)),
    };
    if Handle::try_current().is_err() {
        return run();
    }
    // tokio panics when one runtime is entered from another.
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, run).map_err(Failure::Host)?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

fn is_tls(error: &tokio_postgres::Error) -> bool {
    error.to_string().contains("TLS")
}

impl Failure {
    /// Whether the connection had gone stale, so that a new one may do better.
    pub(super) fn is_disconnection(&self) -> bool {
        let Self::Postgres(error) = self else { return false };
        error.as_db_error().is_none_or(|error| error.severity() == "FATAL")
    }

    pub(super) fn is_missing_table(&self) -> bool {
        matches!(self, Self::Postgres(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE))
    }

    pub(super) fn explain(self, server: &Server) -> Error {
        const REACH: &str = "check that the server is running and that FUELBOX_DATABASE_URL is right";
        const TLS: &str = "check sslmode and sslrootcert in FUELBOX_DATABASE_URL";
        let (cause, remedy) = match self {
            Self::Midway(failure) => return failure.explain(server),
            Self::Silent(patience) => (format!("no answer in {} s", patience.as_secs()), REACH),
            Self::Certificates(cause) => (cause, TLS),
            Self::Host(error) => (error.to_string(), "raise the limits on open files and threads"),
            Self::Postgres(error) => match error.as_db_error() {
                // The details of an error repeat the row, so only its message is kept.
                Some(error) => match server_remedy(error) {
                    Some(remedy) => (error.message().to_owned(), remedy),
                    None => return Error::Refused(error.message().to_owned()),
                },
                None => {
                    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
                    (format!("{error}{cause}"), if is_tls(&error) { TLS } else { REACH })
                }
            },
        };
        Error::Store { location: server.name.clone(), cause, remedy }
    }
}

/// `None` where the fault lies with a row and not with the store.
fn server_remedy(error: &DbError) -> Option<&'static str> {
    let state = error.code();
    Some(match (&state.code()[..state.code().floor_char_boundary(2)], state.code()) {
        (_, "23502") => "give that column a default, or let it be null",
        ("22" | "23" | "54" | "P0", _) => return None,
        ("28", _) => "check the user, password and sslmode in FUELBOX_DATABASE_URL",
        ("3D", _) => "create the database, or name another in FUELBOX_DATABASE_URL",
        (_, "42501") if error.routine() == Some("ExecWithCheckOptions") => {
            "connect as the table's owner, or give the user a policy on it"
        }
        (_, "42501") => {
            "grant the user that right; the first connection must be able to create and alter tables"
        }
        ("25", _) => "connect to a server that accepts writes",
        ("53", _) => "free some disk space, memory or connections on the server",
        _ => "see the server's log",
    })
}
