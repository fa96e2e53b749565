//! Each `sslmode` means what it does to libpq.

use fuelbox_metrics::Store;

use crate::support::Fixture;
use crate::support::cluster::Cluster;

fn open(url: &str) -> Result<(), String> {
    Store::open(&Fixture::at(url).location).map(drop).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(url: &str, cause: &str) {
    let error = open(url).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn the_modes_choose_whether_to_encrypt() {
    let cluster = Cluster::shared();
    for (database, refused) in [("only_tls", "disable"), ("no_tls", "require")] {
        cluster.sql(&cluster.url("postgres"), &format!("CREATE DATABASE {database}"));
        for mode in ["disable", "allow", "prefer", "require"] {
            let result = open(&format!("{}?sslmode={mode}", cluster.url(database)));
            assert_eq!(result.is_ok(), mode != refused, "{database} {mode} {result:?}");
        }
    }
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn the_modes_choose_what_to_verify() {
    let cluster = Cluster::shared();
    let by_address = cluster.new_database();
    let by_name = format!("{}?hostaddr=127.0.0.1", by_address.replace("127.0.0.1", "localhost"));
    let [ca, other] = ["ca", "other"].map(|name| format!("sslrootcert={}/{name}.crt", cluster.dir.display()));

    open(&format!("{by_name}&sslmode=verify-full&{ca}&channel_binding=require")).unwrap();
    open(&format!("{by_address}?sslmode=verify-ca&{ca}")).unwrap();
    assert_refused(&format!("{by_address}?sslmode=verify-full&{ca}"), "not valid for name");
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_refused(&format!("{by_name}&sslmode={mode}&{other}"), "UnknownIssuer");
    }
    assert_refused(&format!("{by_name}&sslmode=verify-full"), "UnknownIssuer");
    assert_refused(&format!("{by_name}&sslrootcert=system"), "UnknownIssuer");
    assert_refused(&format!("{by_name}&sslmode=require&{ca}.gone"), "ca.crt.gone");
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn a_client_can_log_in_with_a_certificate() {
    let cluster = Cluster::shared();
    cluster.sql(&cluster.url("postgres"), "CREATE DATABASE by_certificate");
    let url = format!("postgres://fuelbox@127.0.0.1:{}/by_certificate?sslmode=require", cluster.port);
    assert_refused(&url, "client certificate");
    open(&format!("{url}&sslcert={0}/client.crt&sslkey={0}/client.key", cluster.dir.display())).unwrap();
}

#[test_with::path(/usr/lib/postgresql, /usr/bin/openssl)]
#[test]
fn servers_with_no_certificate_or_a_home_made_one() {
    let cluster = Cluster::private();
    let url = cluster.url("postgres");
    assert_refused(&format!("{url}?sslmode=require"), "does not support TLS");

    let self_signed = "openssl req -x509 -key server.key -subj /CN=db -addext subjectAltName=IP:127.0.0.1";
    let version_1 = "openssl req -new -key server.key -subj /CN=db | openssl x509 -req -signkey server.key";
    let root = format!("sslrootcert={}/data/server.crt", cluster.dir.display());
    for (make, verify) in [(self_signed, "verify-full"), (version_1, "verify-ca")] {
        cluster.stop();
        cluster.run(&format!(
            "cd data; openssl genrsa -out server.key; {make} > server.crt; echo 'ssl = on' >> postgresql.conf"
        ));
        cluster.start();
        open(&format!("{url}?sslmode=require")).unwrap();
        open(&format!("{url}?sslmode={verify}&{root}")).unwrap();
    }
}
