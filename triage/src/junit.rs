//! JUnit XML, for a nightly job.

use std::path::Path;

use anyhow::Result;
use corpus::write_atomically;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

pub struct JunitCase {
    pub name: String,
    pub verdict: JunitVerdict,
    pub message: String,
    pub details: String,
}

pub enum JunitVerdict {
    Passed,
    Skipped,
    Failed,
    Error,
}

pub fn write_junit(path: &Path, target: &str, cases: impl IntoIterator<Item = JunitCase>) -> Result<()> {
    let (mut report, mut suite) = (Report::new("hifuzz"), TestSuite::new(target));
    for JunitCase { name, verdict, message, details } in cases {
        let mut status = match verdict {
            JunitVerdict::Passed => TestCaseStatus::success(),
            JunitVerdict::Skipped => TestCaseStatus::skipped(),
            JunitVerdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            JunitVerdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(message).set_description(details);
        let mut case = TestCase::new(name, status);
        case.set_classname(target);
        suite.add_test_case(case);
    }
    write_atomically(path, report.add_test_suite(suite).to_string()?.as_bytes())
}
