//! A build without a cargo feature refuses whatever needs that feature, and names it.

#[cfg(not(feature = "postgres"))]
#[test]
fn a_postgres_url_needs_the_postgres_feature() {
    for url in ["postgres://ann:secret@127.0.0.1/app", "POSTGRESQL://ann:secret@127.0.0.1/app"] {
        let error = fuelbox_metrics::Location::parse(url, "data".as_ref()).unwrap_err().to_string();
        assert!(error.contains("cargo feature `postgres`") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn an_https_webhook_needs_the_tls_feature() {
    let rules = fuelbox_metrics::Rules::parse("webhook = 'https://127.0.0.1/secret'");
    if cfg!(feature = "tls") {
        rules.unwrap();
    } else {
        let error = rules.unwrap_err().to_string();
        assert!(error.contains("cargo feature `tls`") && !error.contains("secret"), "{error}");
    }
}

#[cfg(all(feature = "postgres", not(feature = "tls")))]
#[test]
fn a_postgres_url_that_asks_for_tls_needs_the_tls_feature() {
    let parse = |options: &str| {
        let url = format!("postgres://ann:secret@127.0.0.1/app?{options}");
        fuelbox_metrics::Location::parse(&url, "data".as_ref())
    };
    for options in [
        "sslmode=require",
        "sslmode=verify-ca&sslrootcert=ca.crt",
        "sslmode=verify-full",
        "sslrootcert=system",
        "sslcert=client.crt&sslkey=client.key",
        "channel_binding=require",
    ] {
        let error = parse(options).unwrap_err().to_string();
        assert!(error.contains("cargo feature `tls`") && !error.contains("secret"), "{options}: {error}");
    }
    for options in ["sslmode=disable", "sslmode=allow", "sslmode=prefer"] {
        parse(options).unwrap();
    }
}
