//! Runs each `.sir` file under `tests/filetests`, whose directives `docs/ir.md` describes.
//! `SHOAL_FILETEST=part/of/a/path` selects files.

mod checks;
mod passes;
mod settings;

use std::path::Path;

use checks::Check;
use settings::Settings;
use shoal_components::job::{Emit, Job, Options, Source};
use shoal_components::target::TargetDescription;
use shoal_components::view::EditFlow;
use shoal_components::{Phase, text};
use shoal_systems::batch::BatchRunner;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::verify;
use shoal_targets::{Target, Worker};

#[test]
fn every_file_test_passes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests");
    let selection = std::env::var("SHOAL_FILETEST").unwrap_or_default();
    let (mut count, mut failures) = (0, Vec::new());
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|end| end == "sir") && path.to_string_lossy().contains(&selection) {
            for (name, text) in split(&std::fs::read_to_string(&path).unwrap()) {
                count += 1;
                failures.extend(run(&text).err().map(|cause| format!("{} {name}: {cause}", path.display())));
            }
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

/// Each named test, behind what all of them share. Blank lines stand for the other tests, so that
/// line numbers are the file's.
fn split(file: &str) -> Vec<(&str, String)> {
    let mut sections = file.split("// ----");
    let mut start = sections.next().unwrap_or_default().to_string();
    let mut tests = Vec::new();
    for section in sections {
        tests.push((section.lines().next().unwrap_or_default().trim(), format!("{start}//{section}")));
        start.extend(section.matches('\n'));
    }
    if tests.is_empty() { vec![("", start)] } else { tests }
}

fn run(text: &str) -> Result<(), String> {
    let (mut settings, mut checks, mut expected_error) = (Settings::default(), Vec::new(), None);
    let comments = text.lines().filter_map(|line| line.trim().strip_prefix("//")?.split_once(':'));
    for (directive, rest) in comments.map(|(directive, rest)| (directive.trim(), rest.trim())) {
        match directive {
            "passes" => settings.passes = rest,
            "target" => settings.target = rest,
            "options" => settings.options = rest,
            "error" => expected_error = Some(rest),
            _ if directive.starts_with("check") => {
                checks.push(Check::new(directive, rest).ok_or(format!("unknown directive `{directive}`"))?);
            }
            _ => {}
        }
    }
    let (target, options, passes) = settings.resolve()?;
    if passes == ["gen9-assembly"] {
        let output = gen9_assembly(text, options)?;
        return checks::run(&checks, &output).map_err(|cause| format!("{cause}\n{output}"));
    }
    match (transform(text, &target, options, passes), expected_error) {
        (Err(message), Some(expected)) if message.contains(expected) => Ok(()),
        (Err(message), _) => Err(message),
        (Ok(output), Some(expected)) => Err(format!("no error `{expected}`\n{output}")),
        (Ok(_), None) if checks.is_empty() => Err("the test checks nothing".into()),
        (Ok(output), None) => checks::run(&checks, &output)
            .and_then(|()| parses_back(&output, &target))
            .map_err(|cause| format!("{cause}\n{output}")),
    }
}

/// What the whole pipeline makes of it.
fn gen9_assembly(text: &str, options: Options) -> Result<String, String> {
    let job = Job { source: Source::Text(text.into()), ..Job::default() };
    let mut worker = Worker::new(Target::GEN9, &Options { emit: Emit::Assembly, verify: true, ..options });
    let outcome = worker.run(&[job]).remove(0);
    outcome.failure.map_or(Ok(String::from_utf8_lossy(&outcome.product.bytes).into()), |failure| {
        Err(failure.to_string())
    })
}

/// Printed IR parses to a shader that prints the same.
pub fn parses_back(printed: &str, target: &TargetDescription) -> Result<(), String> {
    match transform(printed, target, Options::default(), Vec::new())? {
        again if again == printed => Ok(()),
        again => Err(format!("the printed IR parses back as\n{again}")),
    }
}

fn transform(
    text: &str,
    target: &TargetDescription,
    options: Options,
    passes: Vec<String>,
) -> Result<String, String> {
    let options = Options { emit: Emit::Ir, verify: true, ..options };
    let build = move || {
        let mut pipeline = Pipeline::new::<()>(&options);
        let is_input = !passes.is_empty();
        pipeline.required("parse", move |code: EditFlow| parse(code, is_input));
        for name in &passes {
            assert!(passes::add(&mut pipeline, name), "tests/suite/filetests/passes.rs has no pass `{name}`");
        }
        pipeline.emit_ir_here();
        pipeline
    };
    let job = Job { source: Source::Text(text.into()), ..Job::default() };
    let outcome = BatchRunner::new(target.clone(), build).run(&[job]).remove(0);
    match outcome.failure {
        Some(failure) => Err(format!("{:?}: {failure}", failure.kind())),
        None => Ok(String::from_utf8(outcome.product.bytes).unwrap()),
    }
}

/// Input is checked as a reader checks it, which also puts its blocks in order.
fn parse(mut code: EditFlow, is_input: bool) {
    code.each_shader(|ir, bump| {
        let job = ir.job;
        let Source::Text(source) = &job.source else { unreachable!("a file test is text") };
        text::parse(ir, source)?;
        if is_input && ir.shader.phase != Phase::Machine { verify::input(ir, bump) } else { Ok(()) }
    });
}
