//! A panic hook belongs to the whole process, so this test has one to itself.

use std::sync::atomic::{AtomicUsize, Ordering};

use shoal_components::FailureKind;
use shoal_components::job::{Job, Options, Source};
use shoal_components::target::TargetDescription;
use shoal_components::view::ReadCode;
use shoal_systems::batch::BatchRunner;
use shoal_systems::pipeline::Pipeline;

const PANIC_LINE: u32 = line!() + 3;
fn fussy(mut code: ReadCode) {
    code.each_shader(|ir, _| {
        assert!(matches!(ir.job.source, Source::Spirv(_)), "no text");
        Ok(())
    });
}

#[test]
fn a_panic_names_its_pass_and_place_and_still_reaches_the_hosts_hook() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        SEEN.fetch_add(1, Ordering::Relaxed);
        usual(panic);
    }));
    let mut runner = BatchRunner::new(TargetDescription::PLAIN, || {
        let mut pipeline = Pipeline::new::<()>(&Options::default());
        pipeline.required("before", |_: ReadCode| {});
        pipeline.required("fussy", fussy);
        pipeline.required("after", |_: ReadCode| {});
        pipeline
    });
    let jobs = [Job { source: Source::Text("".into()), ..Job::default() }, Job::default()];
    let outcomes = runner.run(&jobs);
    let failure = outcomes[0].failure.as_ref().unwrap();
    assert_eq!((failure.kind(), failure.cause()), (FailureKind::Internal, "the compiler panicked: no text"));
    assert_eq!(failure.place().unwrap(), format!("in fussy, at {}:{PANIC_LINE}:9", file!()));
    assert_eq!((&outcomes[1].failure, SEEN.load(Ordering::Relaxed)), (&None, 1));

    let inspected = runner.inspect::<()>(&jobs[1], |_, _| panic!("no look")).unwrap_err();
    assert!(inspected.place().unwrap().starts_with("in the inspection, at "), "{inspected}");

    // A hook that the host sets later stays in charge.
    let ours = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| _ = SEEN.fetch_add(10, Ordering::Relaxed)));
    let failure = runner.run(&jobs).remove(0).failure;
    std::panic::set_hook(ours);
    assert_eq!((failure.unwrap().place(), SEEN.load(Ordering::Relaxed)), (Some("in fussy"), 12));
}
