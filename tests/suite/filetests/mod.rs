//! Runs each `.sir` file under `tests/filetests`, whose directives `docs/testing.md` describes.
//! `SHOAL_FILETEST=part/of/a/path` selects files.

mod checks;
mod machine_text;
mod settings;
mod setup;

use std::path::{Path, PathBuf};

use checks::Check;
use settings::Settings;
use setup::Setup;

use crate::support::repository_path;

#[test]
fn every_file_test_passes() {
    let selection = std::env::var("SHOAL_FILETEST").unwrap_or_default();
    let (mut count, mut failures) = (0, Vec::new());
    for path in files("").filter(|path| path.to_string_lossy().contains(&selection)) {
        for (name, text) in split(&path) {
            count += 1;
            let verdict = FileTest::new(&text).and_then(|test| test.run());
            failures.extend(verdict.err().map(|cause| format!("{} {name}: {cause}", path.display())));
        }
    }
    assert!(count > 0, "no file test was found");
    assert!(
        failures.is_empty(),
        "{}\n{} of {count} file tests failed",
        failures.join("\n\n"),
        failures.len()
    );
}

#[test]
fn each_file_in_the_folder_of_a_pass_has_a_test_that_fails_without_it() {
    let five = ["ssa", "fold", "select-conversion", "spill-typing", "indirect-expansion"];
    for pass in
        five.into_iter().chain(["hoist-loads", "schedule", "allocate", "tidy-branches", "waits", "hazards"])
    {
        assert!(files(pass).count() > 0, "{pass} has no file tests");
        for path in files(pass) {
            let is_missed = split(&path).iter().any(|(_, text)| FileTest::new(text).unwrap().misses(pass));
            assert!(is_missed, "every test of {} passes without {pass}", path.display());
        }
    }
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(repository_path("tests/filetests").join(folder)).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "sir"))
}

/// Each named test, behind what all of them share. Blank lines stand for the other tests, so that
/// line numbers are the file's.
fn split(path: &Path) -> Vec<(String, String)> {
    let file = std::fs::read_to_string(path).unwrap();
    let mut sections = file.split("// ----");
    let mut start = sections.next().unwrap_or_default().to_string();
    let mut tests = Vec::new();
    for section in sections {
        tests.push((section.lines().next().unwrap_or_default().trim().into(), format!("{start}//{section}")));
        start.extend(section.matches('\n'));
    }
    if tests.is_empty() { vec![(String::new(), start)] } else { tests }
}

struct FileTest<'t> {
    text: &'t str,
    setup: Setup,
    checks: Vec<Check<'t>>,
    expected_error: Option<&'t str>,
}

impl<'t> FileTest<'t> {
    fn new(text: &'t str) -> Result<Self, String> {
        let (mut settings, mut checks, mut expected_error) = (Settings::default(), Vec::new(), None);
        let comments = text.lines().filter_map(|line| line.trim().strip_prefix("//")?.split_once(':'));
        for (directive, rest) in comments.map(|(directive, rest)| (directive.trim(), rest.trim())) {
            match directive {
                "passes" => settings.passes = rest,
                "target" => settings.target = rest,
                "options" => settings.options = rest,
                "error" => expected_error = Some(rest),
                _ if directive.starts_with("check") => {
                    checks
                        .push(Check::new(directive, rest).ok_or(format!("unknown directive `{directive}`"))?);
                }
                _ => {}
            }
        }
        Ok(Self { text, setup: settings.resolve()?, checks, expected_error })
    }

    fn run(&self) -> Result<(), String> {
        match (self.setup.transform(self.text), self.expected_error) {
            (Err(message), Some(expected)) if message.contains(expected) => Ok(()),
            (Err(message), _) => Err(message),
            (Ok(output), Some(expected)) => Err(format!("no error `{expected}`\n{output}")),
            (Ok(_), None) if self.checks.is_empty() => Err("the test checks nothing".into()),
            (Ok(output), None) => checks::run(&self.checks, &output)
                .and_then(|()| self.parses_back(&output))
                .map_err(|cause| format!("{cause}\n{output}")),
        }
    }

    /// Printed IR parses to a shader that prints the same.
    fn parses_back(&self, printed: &str) -> Result<(), String> {
        if self.setup.gives_assembly() {
            return Ok(());
        }
        match Setup::new(self.setup.target, self.setup.description.clone()).transform(printed)? {
            again if again == printed => Ok(()),
            again => Err(format!("the printed IR parses back as\n{again}")),
        }
    }

    /// Whether the other passes run without this one, and a check line then fails.
    fn misses(mut self, pass: &str) -> bool {
        self.setup.passes.retain(|own| own != pass);
        self.setup.transform(self.text).is_ok_and(|output| checks::run(&self.checks, &output).is_err())
    }
}
