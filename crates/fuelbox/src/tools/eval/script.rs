//! Problems whose tests are Python source: HumanEval, MBPP, and Hugging Face's form of HumanEval+ and MBPP+.

use fuelbox_metrics::Status;

use super::grader::{EVALPLUS_MEMORY_MB, Grade, Grader, Once, result_of, with_tests};
use super::row::Row;
use super::sample::Code;
use crate::util::Result;

#[derive(Debug)]
pub(super) struct Script {
    /// What comes before a completion.
    prompt: String,
    /// The part of the prompt before its function, which the tests may use too.
    helpers: String,
    tests: String,
    /// The extended tests, which run in a sandbox of their own.
    plus_tests: Option<String>,
    /// The problem's own completion.
    canonical: Option<String>,
    canonical_grade: Once<Grade>,
}

impl Script {
    pub(super) fn read_humaneval(row: &mut Row) -> Result<Self, String> {
        let prompt: String = row.require("prompt")?;
        let test: String = row.require("test")?;
        let entry_point: String = row.require("entry_point")?;
        let function_start =
            prompt.rfind(&format!("\ndef {entry_point}(")).map_or(0, |line_end| line_end + 1);
        Ok(Self {
            helpers: prompt[..function_start].to_owned(),
            prompt,
            tests: format!("{test}\ncheck({entry_point})"),
            plus_tests: None,
            canonical: row.take("canonical_solution")?,
            canonical_grade: Once::new(),
        })
    }

    pub(super) fn read_mbpp(row: &mut Row) -> Result<Self, String> {
        // The setup code may use the solution's classes, so it runs after the solution.
        let mut setup: Vec<String> = row.take("test_imports")?.unwrap_or_default();
        setup.extend(row.take::<String>("test_setup_code")?);
        let after_setup =
            |tests: Vec<String>| (!tests.is_empty()).then(|| [setup.clone(), tests].concat().join("\n"));
        let plus = row.take::<String>("test")?.filter(|test| !test.trim().is_empty());
        Ok(Self {
            prompt: String::new(),
            helpers: String::new(),
            tests: after_setup(row.require("test_list")?).unwrap_or_default(),
            plus_tests: after_setup(Vec::from_iter(plus)),
            canonical: row.take("code")?,
            canonical_grade: Once::new(),
        })
    }

    pub(super) fn has_no_tests(&self) -> bool {
        self.tests.is_empty() && self.plus_tests.is_none()
    }

    pub(super) fn grade(&self, code: Code, grader: &Grader) -> Result<Grade> {
        let program = match (code.completion, code.solution.unwrap_or_default()) {
            (Some(completion), _) => [&self.prompt, completion].concat(),
            // Such an import must be a program's first statement.
            (None, solution) if solution.contains("from __future__") => solution.to_owned(),
            (None, solution) => [&self.helpers, solution].concat(),
        };
        let mut grade = self.test(&program, grader)?;
        let hit_a_limit = matches!(grade.status, Status::CpuLimit | Status::Timeout | Status::MemoryLimit);
        if let Some(canonical) = self.canonical.as_ref().filter(|_| grade.passed || hit_a_limit) {
            let own_program = [self.prompt.as_str(), canonical].concat();
            let run =
                || if own_program == program { Ok(grade.clone()) } else { self.test(&own_program, grader) };
            let own = self.canonical_grade.get_or_run(run)?;
            grade.canonical_fuel = (grade.passed && own.passed).then_some(own.fuel);
            grade.canonical_result = (!own.passed).then_some(own.result);
        }
        Ok(grade)
    }

    fn test(&self, program: &str, grader: &Grader) -> Result<Grade> {
        let run = |tests: &str, memory_mb| {
            grader.run(with_tests(program, tests), grader.options_for(grader.evaluation.timeout_s, memory_mb))
        };
        let mut grade = Grade::new();
        let base = run(&self.tests, None)?;
        grade.add(&base, result_of(&base));
        grade.base_passed = self.plus_tests.is_some().then_some(grade.passed);
        if let Some(tests) = self.plus_tests.as_ref().filter(|_| grade.passed) {
            let plus = run(tests, Some(EVALPLUS_MEMORY_MB))?;
            grade.add(&plus, result_of(&plus));
        }
        Ok(grade)
    }
}
