//! `history`, `stats`, `prune` and `alerts`, on stores that the tests fill themselves.

use std::fs;
use std::process::{Command, Output};

use fuelbox_metrics::{Location, Record, Recorder};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Home(TempDir);

impl Home {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Executions `e1` to `e4`, on the first four days of 2025.
    fn filled() -> Self {
        let home = Self::empty();
        home.record((1..=4).map(|n| {
            let mut record = json!({
                "execution_id": format!("e{n}"), "timestamp": format!("2025-01-0{n}T12:00:00Z"),
                "code_hash": if n == 4 { "bb" } else { "aa" }, "execution_time_ms": n * 400,
                "fuel": n * 1_500_000, "memory_used_mb": n, "metadata": {"odd": n % 2 == 1, "team": "red"},
            });
            if n == 2 {
                (record["status"], record["label"]) = ("FAILURE".into(), "second".into());
                (record["error_type"], record["error_message"]) = ("KeyError".into(), "'x'".into());
            }
            record
        }));
        home
    }

    fn record(&self, records: impl IntoIterator<Item = Value>) {
        let recorder = Recorder::new(Location::in_data_dir(self.0.path()));
        records.into_iter().for_each(|record| recorder.record(serde_json::from_value(record).unwrap()));
    }

    fn run(&self, args: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fuelbox"));
        command.args(args.split(' ')).env("FUELBOX_HOME", self.0.path());
        command.env_remove("FUELBOX_DATABASE_URL").env_remove("FUELBOX_ALERTS").output().unwrap()
    }

    fn stdout(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn stderr(&self, args: &str, code: i32) -> String {
        let output = self.run(args);
        assert_eq!(output.status.code(), Some(code), "{args}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{args} --json"))).unwrap()
    }

    /// Each row of the CSV as an object of strings.
    fn csv(&self, args: &str) -> Vec<Value> {
        let text = self.stdout(&format!("{args} --csv"));
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let keys = reader.headers().unwrap().clone();
        reader.records().map(|row| keys.iter().zip(&row.unwrap()).collect()).collect()
    }

    fn ids(&self, flags: &str) -> String {
        let page = self.json(format!("history {flags}").trim());
        Vec::from_iter(page.as_array().unwrap().iter().map(|row| row["execution_id"].as_str().unwrap()))
            .join(" ")
    }
}

fn failures_just_now(count: u32, error_type: &str, message: &str) -> Vec<Value> {
    let failure = |n| {
        json!({
            "execution_id": format!("f{n}"), "timestamp": jiff::Timestamp::now().to_string(), "status": "FAILURE",
            "error_type": error_type, "error_message": message, "exit_code": -1,
        })
    };
    (0..count).map(failure).collect()
}

#[test]
fn history_is_a_table_with_pages() {
    let home = Home::filled();
    let table = "\
EXECUTION  STARTED (UTC)        STATUS     TIME   FUEL  MEMORY  LABEL   ERROR
e3         2025-01-03 12:00:00  SUCCESS  1.20 s  4.5 M  3.0 MB
e2         2025-01-02 12:00:00  FAILURE  800 ms  3.0 M  2.0 MB  second  KeyError: 'x'
";
    assert_eq!(home.stdout("history -n 2 --before e4"), table);
    assert!(home.stderr("history -n 2", 0).contains("--before e3"));
    assert_eq!(home.stderr("history -n 4", 0), "");
}

#[test]
fn filters_choose_executions() {
    let home = Home::filled();
    for (flags, ids) in [
        ("", "e4 e3 e2 e1"),
        ("--since 2025-01-02 --until 2025-01-04", "e3 e2"),
        ("--since 24h", ""),
        ("--status timeout,Failure", "e2"),
        ("--meta odd=true --meta team=red", "e3 e1"),
        ("--code-hash b", "e4"),
    ] {
        assert_eq!(home.ids(flags), ids, "{flags}");
        assert_eq!(home.json(format!("stats {flags}").trim())["executions"], ids.split_whitespace().count());
    }
}

#[test]
fn the_csv_of_history_has_every_field_of_the_json() {
    let keys = |row: &Value| std::collections::BTreeSet::from_iter(row.as_object().unwrap().keys().cloned());
    let rows = Home::filled().csv("history");
    assert_eq!(keys(&rows[0]), keys(&json!(Record::default())));
    let metadata: Value = serde_json::from_str(rows[0]["metadata"].as_str().unwrap()).unwrap();
    assert_eq!((&rows[0]["fuel"], metadata), (&json!("6000000"), json!({"odd": false, "team": "red"})));
}

#[test]
fn stats_come_as_tables_and_as_csv() {
    let home = Home::filled();
    let tables = "\
STATUS   EXECUTIONS  SHARE
SUCCESS           3  75.0%
FAILURE           1  25.0%
all               4

MEASURE    MEAN     P50     P95     P99     MAX
time     1.00 s  800 ms  1.60 s  1.60 s  1.60 s
fuel      3.8 M   3.0 M   6.0 M   6.0 M   6.0 M
memory   2.5 MB  2.0 MB  4.0 MB  4.0 MB  4.0 MB

ERROR          EXECUTIONS
KeyError: 'x'           1

CODE HASH  EXECUTIONS  TOTAL FUEL  TOTAL TIME
aa                  3       9.0 M      2.40 s
bb                  1       6.0 M      1.60 s
";
    assert_eq!(home.stdout("stats"), tables);
    let csv = home.stdout("stats --csv");
    for line in [
        "group,name,figure,value",
        "all,,success_rate,0.75",
        "status,FAILURE,executions,1",
        "measure,execution_time_ms,p95,1600.0",
        "error,KeyError: 'x',executions,1",
        "code_hash,aa,total_fuel,9000000",
    ] {
        assert!(csv.lines().any(|found| found == line), "{line} is not in {csv}");
    }
}

#[test]
fn a_programs_text_stays_text() {
    let home = Home::empty();
    home.record(failures_just_now(5, "=1+1", " @A1,\"x\"\n\x1b[2J\u{9b}\u{202e}"));
    for args in ["history", "stats", "alerts", "history --csv", "stats --csv", "alerts --csv"] {
        let text = home.stdout(args);
        assert!(
            text.contains(r"\n\u{1b}[2J") && !text.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{args}: {text:?}"
        );
    }
    let row = &home.csv("history")[0];
    assert_eq!([&row["error_type"], &row["exit_code"]], ["'=1+1", "-1"]);
    assert_eq!(row["error_message"], r#"' @A1,"x"\n\u{1b}[2J\u{9b}\u{202e}"#);
    assert!(home.csv("alerts")[0]["subject"].as_str().unwrap().starts_with("'=1+1"));
}

#[test]
fn an_empty_answer_is_explained() {
    let home = Home::empty();
    for command in ["history", "stats"] {
        assert_eq!(home.stdout(command), "");
        assert!(home.stderr(command, 0).contains("no executions yet"));
        assert!(home.stderr(&format!("{command} --since 1h"), 0).contains("passes these filters"));
    }
    assert!(home.stderr("alerts", 0).contains("no alerts"));
    assert_eq!([home.json("history"), home.json("alerts")], [json!([]), json!([])]);
}

#[test]
fn a_bad_flag_is_explained() {
    let home = Home::filled();
    for (args, cause) in [
        ("history --since yesterday", "such as 15m"),
        ("history --since 1h --until 2h", "earlier than"),
        ("history --before nope", "no execution has the id nope"),
        ("history --before e", "more of the id"),
        ("history --json --csv", "cannot be used with"),
        ("stats --status slow", "SUCCESS, FAILURE"),
        ("stats --meta a=1 --meta a=2", "twice"),
        ("prune", "--older-than"),
        ("prune --older-than 30", "such as 15m"),
    ] {
        let message = home.stderr(args, 125);
        assert!(message.contains(cause), "{args}: {message}");
    }
}

#[test]
fn prune_applies_a_retention() {
    let home = Home::filled();
    assert_eq!(home.stdout("prune --older-than 1d --dry-run"), "Would delete 4 executions.\n");
    assert_eq!(home.stdout("prune --older-than 2025-01-02"), "Deleted 1 execution.\n");
    assert_eq!(home.json("prune --keep 1"), json!({"executions": 2, "dry_run": false}));
    assert_eq!(home.ids(""), "e4");
}

#[test]
fn an_outage_is_shown_and_its_rows_are_delivered_after_it() {
    let home = Home::empty();
    let database = home.0.path().join("metrics.db");
    fs::create_dir(&database).unwrap();
    home.record(failures_just_now(2, "KeyError", "x"));
    assert!(home.stderr("history", 125).contains("Rows that wait on local disk: 2"));
    assert!(String::from_utf8(home.run("alerts").stdout).unwrap().contains("store_unwritable"));

    fs::remove_dir(&database).unwrap();
    assert_eq!(home.ids(""), "f1 f0");
    assert_eq!((&home.json("alerts")[0]["active"], home.json("alerts --active")), (&json!(false), json!([])));
}

#[test]
fn alerts_reports_a_broken_rules_file() {
    let home = Home::empty();
    fs::write(home.0.path().join("alerts.toml"), "[rules.failure_rate]\npercnt = 5").unwrap();
    assert!(home.stderr("alerts", 125).contains("alerts.toml: line 2: unknown field `percnt`"));
}
