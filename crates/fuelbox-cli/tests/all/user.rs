//! Runs the command as a user who has their own folder and database. The cache is the machine's shared one.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct User(TempDir);

#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl User {
    pub(crate) fn new() -> Self {
        Self(tempfile::Builder::new().prefix("Zoë's files ").tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    pub(crate) fn database(&self) -> String {
        format!("sqlite:{}", self.path("state/metrics.db").display())
    }

    /// Builds the command, to run in the user's folder. `words` are split at spaces.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fuelbox"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command.env("FUELBOX_DATABASE_URL", self.database());
        command
    }

    /// Runs the command. `more` arguments follow `words` as they are.
    pub(crate) fn fuelbox_fed(&self, words: &str, more: &[&str], stdin: &str) -> Done {
        let mut command = self.command(words);
        command.args(more);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    pub(crate) fn fuelbox(&self, words: &str) -> Done {
        self.fuelbox_fed(words, &[], "")
    }

    /// Runs a program, with a timeout that a busy machine does not reach.
    pub(crate) fn run(&self, flags: &str, code: &str) -> Done {
        self.fuelbox_fed(&format!("run --timeout 100 {flags} -c"), &[code], "")
    }

    pub(crate) fn outcome(&self, flags: &str, code: &str) -> Value {
        self.run(&format!("--json {flags}"), code).json()
    }
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Done {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub(crate) fn printed(&self, stdout: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (0, stdout), "{}", self.stderr);
    }

    #[track_caller]
    pub(crate) fn refused(&self, why: &str) {
        assert!(self.code == 125 && self.stderr.contains(why), "{why:?} is not the error of {self:?}");
    }
}
