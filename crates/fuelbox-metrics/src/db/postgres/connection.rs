//! One blocking connection to PostgreSQL, on which every call has a deadline.

use std::error::Error as _;
use std::time::Duration;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_postgres::Client;
use tokio_postgres::error::{DbError, SqlState};

use super::Server;
use crate::error::Error;
use fuelbox_fork as fork;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    /// The client and the runtime that drives it. This is `None` only during `drop`.
    parts: Option<(Client, Runtime)>,
    /// The [`fork::generation`] of the process that opened the connection.
    generation: u64,
}

pub(super) enum PostgresError {
    Postgres(tokio_postgres::Error),
    /// The server did not answer within this time.
    Timeout(Duration),
    /// The TLS certificates or key could not be loaded.
    Certificates(String),
    /// This process could not create a runtime or a thread.
    Io(io::Error),
    /// The error came after a query had begun. Rows may have reached the caller, so the query must not be
    /// retried.
    MidQuery(Box<PostgresError>),
}

impl Connection {
    pub(super) fn open(server: &Server) -> Result<Self, PostgresError> {
        let tls = server.tls.connector().map_err(PostgresError::Certificates)?;
        let mut config = server.config.clone();
        let timeout_per_host = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let timeout = timeout_per_host.saturating_mul(config.get_hosts().len() as u32);
        config.connect_timeout(timeout_per_host);
        let runtime = Builder::new_current_thread().enable_all().build().map_err(PostgresError::Io)?;
        let connected = block_on(&runtime, timeout, async {
            let attempts = server.tls.attempts();
            #[cfg_attr(
                not(feature = "tls"),
                expect(clippy::clone_on_copy, reason = "only `NoTls` is `Copy`")
            )]
            let mut result = config.ssl_mode(attempts[0]).connect(tls.clone()).await;
            // With `sslmode` `allow` or `prefer`, try the other mode if the handshake fails or the server
            // rejects this one. If both fail, the first error is reported.
            if let (Err(error), Some(&fallback)) = (&result, attempts.get(1))
                && (is_tls_error(error)
                    || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION))
            {
                result = config.ssl_mode(fallback).connect(tls).await.or(result);
            }
            let (client, connection) = result?;
            tokio::spawn(connection);
            Ok(client)
        });
        match connected {
            Ok(client) => Ok(Self { parts: Some((client, runtime)), generation: fork::generation() }),
            Err(error) => {
                runtime.shutdown_background();
                Err(error)
            }
        }
    }

    /// Whether this process opened the connection. A forked child shares its parent's socket and must not use
    /// it.
    pub(super) fn belongs_to_this_process(&self) -> bool {
        self.generation == fork::generation()
    }

    /// Runs `work` on the connection, and blocks until it finishes or times out.
    pub(super) fn run<'a, T: Send, F>(
        &'a self,
        timeout: Duration,
        work: impl FnOnce(&'a Client) -> F,
    ) -> Result<T, PostgresError>
    where
        F: Future<Output = Result<T, tokio_postgres::Error>> + Send,
    {
        let (client, runtime) = self.parts.as_ref().expect("the connection has not been dropped");
        block_on(runtime, timeout, work(client))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.parts.take() {
            Some((client, runtime)) if self.belongs_to_this_process() => {
                drop(client);
                // Yielding once lets the connection send its Terminate message, so that the server does not
                // log an unexpected disconnection.
                let _ = block_on(&runtime, CONNECT_TIMEOUT, async {
                    tokio::task::yield_now().await;
                    Ok(())
                });
                runtime.shutdown_background();
            }
            // After a fork the connection is leaked, because closing it would disturb the parent's.
            inherited => std::mem::forget(inherited),
        }
    }
}

fn block_on<T: Send>(
    runtime: &Runtime,
    timeout: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send,
) -> Result<T, PostgresError> {
    let run = || match runtime.block_on(async { tokio::time::timeout(timeout, work).await }) {
        Ok(result) => result.map_err(PostgresError::Postgres),
        Err(_) => Err(PostgresError::Timeout(timeout)),
    };
    if Handle::try_current().is_err() {
        return run();
    }
    // The caller is inside a tokio runtime, where entering another would panic. Use a separate thread.
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, run).map_err(PostgresError::Io)?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

/// Whether an error came from the TLS handshake. tokio-postgres exposes an error's kind only in its text.
fn is_tls_error(error: &tokio_postgres::Error) -> bool {
    error.to_string().contains("TLS")
}

impl PostgresError {
    /// Whether the connection was lost, so that a retry on a new one may succeed.
    pub(super) fn is_disconnection(&self) -> bool {
        let Self::Postgres(error) = self else { return false };
        error.as_db_error().is_none_or(|error| error.severity() == "FATAL")
    }

    pub(super) fn is_missing_table(&self) -> bool {
        matches!(self, Self::Postgres(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE))
    }

    /// Converts this into the crate's error, with advice on what to do.
    pub(super) fn into_store_error(self, server: &Server) -> Error {
        const CHECK_SERVER: &str = "check that the server is running and that FUELBOX_DATABASE_URL is right";
        const CHECK_TLS: &str = "check sslmode and sslrootcert in FUELBOX_DATABASE_URL";
        let (cause, remedy) = match self {
            Self::MidQuery(error) => return error.into_store_error(server),
            Self::Timeout(timeout) => (format!("no answer in {} s", timeout.as_secs()), CHECK_SERVER),
            Self::Certificates(cause) => (cause, CHECK_TLS),
            Self::Io(error) => (error.to_string(), "raise the limits on open files and threads"),
            Self::Postgres(error) => match error.as_db_error() {
                // A server error's detail repeats the row's values, so only its message is kept.
                Some(error) => match server_remedy(error) {
                    Some(remedy) => (error.message().to_owned(), remedy),
                    None => return Error::Refused(error.message().to_owned()),
                },
                None => {
                    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
                    (format!("{error}{cause}"), if is_tls_error(&error) { CHECK_TLS } else { CHECK_SERVER })
                }
            },
        };
        Error::Store { location: server.name.clone(), cause, remedy }
    }
}

/// Returns advice for an error from the server, chosen by its SQLSTATE. Returns `None` if the fault lies with
/// a row and not with the store.
fn server_remedy(error: &DbError) -> Option<&'static str> {
    let code = error.code().code();
    let class = &code[..code.floor_char_boundary(2)];
    Some(match (class, code) {
        // Not-null violation.
        (_, "23502") => "give that column a default, or let it be null",
        // Data exception, constraint violation, program limit exceeded, or an error raised by a trigger.
        ("22" | "23" | "54" | "P0", _) => return None,
        // The server has no rule that admits this connection, perhaps because it is not encrypted.
        (_, "28000") if !cfg!(feature = "tls") => {
            "check the user in FUELBOX_DATABASE_URL; if the server requires TLS, rebuild with the cargo feature `tls`"
        }
        // Invalid authorisation.
        ("28", _) => "check the user, password and sslmode in FUELBOX_DATABASE_URL",
        // Invalid catalog name.
        ("3D", _) => "create the database, or name another in FUELBOX_DATABASE_URL",
        // Insufficient privilege, reported by row-level security.
        (_, "42501") if error.routine() == Some("ExecWithCheckOptions") => {
            "connect as the table's owner, or give the user a policy on it"
        }
        // Insufficient privilege of any other sort.
        (_, "42501") => {
            "grant the user that right; the first connection must be able to create and alter tables"
        }
        // Invalid transaction state, as on a read-only replica.
        ("25", _) => "connect to a server that accepts writes",
        // Insufficient resources.
        ("53", _) => "free some disk space, memory or connections on the server",
        _ => "see the server's log",
    })
}
