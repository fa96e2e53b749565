//! Real PostgreSQL and PgBouncer servers, on loopback and in a temporary folder.
//!
//! These functions panic if a program is missing. A test names the paths that it needs in
//! `#[test_with::path(..)]`, so that it is reported as ignored where they do not exist. That check happens when
//! the test is compiled, so rebuild the tests after installing a package.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::wait_until;

/// The password contains an `@`, which the tests leave unescaped in URLs, as people do when they paste one.
pub(crate) const PASSWORD: &str = "s3cr@t-pass";
const NOBODY: u32 = 65534;

/// A shell that cleans up when its input closes, which happens however the tests end.
pub(crate) struct Guard(Child);

impl Drop for Guard {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

pub(crate) struct Cluster {
    pub(crate) dir: PathBuf,
    pub(crate) port: u16,
    programs: PathBuf,
    _guard: Guard,
}

/// Panics unless `program` exists, and names the Debian package that provides it.
fn require(program: &str, package: &str) {
    assert!(Path::new(program).exists(), "this test needs {program}; install the package {package}");
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Builds a command that runs `script` in `dir` as the owner of `dir`, because PostgreSQL refuses to run as
/// root.
fn shell(dir: &Path, programs: &Path, script: &str) -> Command {
    let owner = fs::metadata(dir).unwrap();
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(dir).uid(owner.uid()).gid(owner.gid()).env_clear();
    command.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).env("PGDATA", dir.join("data"));
    command
}

impl Cluster {
    /// Returns the cluster that the tests share, which none of them may stop. It has a certificate for
    /// `localhost`, signed by the authority in `ca.crt`.
    pub(crate) fn shared() -> &'static Self {
        static SHARED: OnceLock<Cluster> = OnceLock::new();
        SHARED.get_or_init(|| {
            require("/usr/bin/openssl", "openssl");
            let cluster = Self::create();
            cluster.run(
                "key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
                 for name in ca other; do openssl req -x509 $key -subj /CN=$name -keyout $name.key -out $name.crt; done
                 sign() {
                     openssl req -x509 $key -CA ca.crt -CAkey ca.key -subj /CN=$1 -keyout $2.key -out $2.crt \
                         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:$1
                 }
                 sign localhost data/server
                 sign fuelbox client
                 printf \"ssl = on\nssl_ca_file = '../ca.crt'\n\" >> data/postgresql.conf
                 printf '%s\n' 'hostnossl only_tls all all reject' 'hostssl no_tls all all reject' \
                     'hostssl by_certificate all all cert' 'host all all all scram-sha-256' > data/pg_hba.conf",
            );
            cluster.start();
            cluster
        })
    }

    /// Starts a cluster for the caller alone, without TLS.
    pub(crate) fn private() -> Self {
        let cluster = Self::create();
        cluster.start();
        cluster
    }

    /// Returns the folder that holds the programs of the newest PostgreSQL installed.
    fn programs() -> PathBuf {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = versions.map(|version| version.path().join("bin"));
        let newest = programs.filter(|programs| programs.join("initdb").exists()).max();
        newest.expect("this test needs /usr/lib/postgresql/*/bin/initdb; install the package postgresql")
    }

    fn create() -> Self {
        let programs = Self::programs();
        let port = free_port();
        let dir = tempfile::Builder::new().prefix("fuelbox-postgres-").tempdir_in("/tmp").unwrap().keep();
        if fs::metadata(&dir).unwrap().uid() == 0 {
            chown(&dir, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let clean_up = r#"cat; pg_ctl stop -m immediate || true; rm -r "$PWD""#;
        let mut guard = shell(&dir, &programs, clean_up);
        let guard = guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let cluster = Self { _guard: Guard(guard.spawn().unwrap()), dir, port, programs };
        // Use a collation that is not bytewise, as most servers do.
        cluster.run(&format!(
            "echo '{PASSWORD}' > password
             initdb --no-sync -U fuelbox --pwfile password -A scram-sha-256 -E UTF8 --locale-provider icu --icu-locale en
             cat >> data/postgresql.conf <<END
                 listen_addresses = '127.0.0.1'
                 port = {port}
                 unix_socket_directories = ''
                 fsync = off\nEND"
        ));
        cluster
    }

    pub(crate) fn run(&self, script: &str) -> String {
        output(&mut shell(&self.dir, &self.programs, script))
    }

    pub(crate) fn start(&self) {
        self.run("pg_ctl start -l log");
    }

    /// Stops the server as a crash would.
    pub(crate) fn stop(&self) {
        self.run("pg_ctl stop -m immediate");
    }

    pub(crate) fn url(&self, database: &str) -> String {
        format!("postgres://fuelbox:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    /// Creates an empty database and returns its URL.
    pub(crate) fn new_database(&self) -> String {
        static NEXT: AtomicU32 = AtomicU32::new(100);
        let name = format!("test{}", NEXT.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// Runs a statement with `psql` and returns what it prints.
    pub(crate) fn sql(&self, url: &str, statement: &str) -> String {
        let url = url.replace(PASSWORD, &PASSWORD.replace('@', "%40"));
        output(Command::new(self.programs.join("psql")).args(["-XAtq", "-d", &url, "-c", statement]))
    }

    /// Starts a transaction pooler with two connections to the server, and returns its port.
    pub(crate) fn pooler(&self) -> (u16, Guard) {
        const PGBOUNCER: &str = "/usr/sbin/pgbouncer";
        require(PGBOUNCER, "pgbouncer");
        let port = free_port();
        fs::write(self.dir.join("users"), format!(r#""fuelbox" "{PASSWORD}""#)).unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 2\nserver_round_robin = 1\n\
             server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n",
            self.port
        );
        fs::write(self.dir.join("pooler.ini"), settings).unwrap();
        let script = format!("{PGBOUNCER} -q pooler.ini & cat; kill $!");
        let mut pooler = shell(&self.dir, &self.programs, &script);
        let guard = Guard(pooler.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
        wait_until("the pooler listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        (port, guard)
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
