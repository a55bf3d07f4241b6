//! The properties of `tests/properties`, on a few fixed seeds.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use quickcheck::{Gen, QuickCheck};
use shoal::archive::{Archive, ArchiveSet, EntryEncoder, EntryId, FILE_HEADER, Reader, module_hash};
use shoal_components::job::{Job, Outcome};
use shoal_properties::agreement::{Judges, Trial};
use shoal_properties::generator::{generate, generate_plain};
use shoal_properties::notes::Note;
use shoal_properties::route::Route;
use shoal_properties::{Choices, Verdict, damage, round_trip, spirv_job, text_job, to_bytes, to_words};
use shoal_targets::spirv::entry_points;

use crate::cases;
use crate::support::{Folder, repository_path};

/// Each property has its own seed, so that they see different programs.
fn check(seed: u64, count: u64, property: fn(Choices) -> Verdict) {
    QuickCheck::new().rng(Gen::from_size_and_seed(1, seed)).tests(count).quickcheck(property);
}

fn generated_jobs(count: u64) -> Vec<Job> {
    (0..count).map(|seed| spirv_job(&generate(&Choices::from_seed(seed)))).collect()
}

/// Each is a shrunk program that once failed, named for the fault.
#[test]
fn past_findings_agree_on_every_target() {
    let mut paths = std::fs::read_dir(repository_path("tests/findings")).unwrap().peekable();
    assert!(paths.peek().is_some());
    for path in paths.map(|entry| entry.unwrap().path()) {
        let verdict =
            Trial::new(&to_words(&std::fs::read(&path).unwrap())).and_then(|trial| trial.on_each_target());
        assert_eq!(verdict, Ok(()), "{}", path.display());
    }
}

#[test]
fn generated_programs_run_most_of_their_blocks() {
    let coverage = |seed| Trial::new(&generate(&Choices::from_seed(seed))).unwrap().coverage();
    let [reached, all] = (0..20).map(coverage).fold([0, 0], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    println!("{reached} of {all} blocks");
    assert!(all > 500 && 2 * reached > all);
}

/// `hunt programs SEED 1` repeats one of them.
#[test]
fn generated_programs_are_valid_and_agree_on_every_route() {
    for seed in 0..50 {
        println!("seed {seed}");
        check(seed, 1, |choices| {
            let trial = Trial::judged_by(&generate(&choices), Judges::All)?;
            Route::all_for(&choices).into_iter().try_for_each(|route| trial.blaming(route))
        });
    }
}

/// They refuse most of the other programs.
#[test]
fn plain_programs_agree_on_the_older_chips() {
    let (routes, mut refused) =
        (Vec::from_iter(Route::compiled().into_iter().filter(|route| route.is_older())), 0);
    for seed in 0..20 {
        let choices = Choices::from_seed(seed);
        let module = generate_plain(&choices);
        let trial = Trial::new(&module).unwrap();
        for route in routes.iter().copied().chain([Route::older(&choices)]) {
            assert_eq!(trial.blaming(route), Ok(()), "seed {seed}");
        }
        let job = Job { entry: entry_points(&module).unwrap().pop(), ..spirv_job(&module) };
        refused += routes.iter().filter(|route| route.lacks(&job)).count();
    }
    assert!(refused < 5 * routes.len(), "{refused} were refused, which tells little");
}

#[test]
fn generated_programs_agree_after_every_pass() {
    check(2, 12, |choices| {
        let trial = Trial::new(&generate(&choices))?;
        [Route::SPIRV, Route::GFX900].into_iter().try_for_each(|route| trial.after_each_pass(route))
    });
}

#[test]
fn text_round_trips_before_and_after_optimising() {
    check(3, 30, |choices| {
        let module = generate(&choices);
        let job = spirv_job(&module);
        let passes = Route::GFX900.with_worker(|worker| worker.passes().to_vec());
        let scalar = passes.iter().position(|pass| pass.name == "scalarize").map(|before| before + 2);
        round_trip::through_text(Route::IR, &job)?;
        if Note::ChoosesHandles.is_in(&module) {
            return Ok(());
        }
        round_trip::through_text(Route { pass_limit: scalar, ..Route::GFX900 }, &job)
    });
    cases::all().iter().for_each(|case| round_trip::through_text(Route::IR, &case.job()).unwrap());
}

#[test]
fn text_with_crlf_and_a_byte_order_mark_reads_the_same() {
    let clean = round_trip::printed(Route::IR, &generated_jobs(1)[0]).unwrap();
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert!(shoal_components::text::is_text(saved.as_bytes()));
    assert_eq!(round_trip::printed(Route::IR, &text_job(&saved)).unwrap(), clean);
}

#[test]
fn spirv_round_trips() {
    check(4, 30, |choices| round_trip::through_spirv(&spirv_job(&generate(&choices))));
}

#[test]
fn archives_round_trip() {
    check(5, 10, |mut choices| {
        let modules: Vec<_> =
            (0..choices.below(6)).map(|_| generate(&Choices::from_seed(choices.word().into()))).collect();
        let (mut file, mut encoder) = (tempfile::NamedTempFile::new().unwrap(), EntryEncoder::default());
        file.write_all(FILE_HEADER).unwrap();
        for words in &modules {
            file.write_all(&encoder.module(module_hash(words, 0), words, 0)).unwrap();
        }
        let mut set = ArchiveSet::default();
        let archive = set.add(Archive::open(file.path()).unwrap());
        let (mut reader, entries) =
            (Reader::new(&set), 0..set.archive(archive).contents.entries.len() as u32);
        let read: Vec<_> =
            entries.map(|entry| reader.module(EntryId { archive, entry }).unwrap().words).collect();
        if read == modules { Ok(()) } else { Err("the modules came back changed".into()) }
    });
}

#[test]
fn output_is_the_same_in_any_order_and_company() {
    let mut jobs = generated_jobs(12);
    jobs.extend(cases::all().iter().step_by(3).map(cases::Case::job));
    jobs.push(spirv_job(&[0x0723_0203, 0x1_0000, 0, 9, 0, 1]));
    for route in Route::compiled() {
        let run = |batch: &[Job]| route.with_worker(|worker| worker.run(batch));
        let alone: Vec<Outcome> = jobs.chunks(1).flat_map(run).collect();
        let reversed: Vec<_> = jobs.iter().rev().cloned().collect();
        assert!(run(&jobs) == alone, "{route} depends on its batch");
        assert!(reversed.chunks(5).flat_map(run).eq(alone.into_iter().rev()), "{route} depends on the order");
    }
}

#[test]
fn output_is_the_same_for_any_thread_count_and_with_verifying() {
    let folder = Folder::new();
    let modules = (0..).map(|seed| generate(&Choices::from_seed(seed)));
    let gives_one_object = |module: &Vec<u32>| {
        entry_points(module).unwrap().len() == 1 && Route::GFX900.compile(&spirv_job(module)).is_ok()
    };
    for (number, module) in modules.take(100).filter(gives_one_object).take(24).enumerate() {
        folder.write(&format!("in/{number}.spv"), to_bytes(&module));
    }
    for command in ["opt", "compile"] {
        folder.shoal(&format!("{command} in -j 1 -o {command}/single"), 0);
        folder.shoal(&format!("{command} in -j 5 --verify -o {command}/several"), 0);
        let single = folder.tree(&format!("{command}/single"));
        assert_eq!(single.len(), 24);
        assert!(single == folder.tree(&format!("{command}/several")));
    }
}

#[test]
fn damaged_modules_are_refused_or_compiled() {
    static COMPILED: AtomicUsize = AtomicUsize::new(0);
    static MODULES: std::sync::LazyLock<Vec<Vec<u32>>> = std::sync::LazyLock::new(|| {
        let small = cases::all().into_iter().map(|case| case.words).filter(|words| words.len() < 2500);
        small
            .chain((0..8).map(|seed| generate(&Choices::new(&Choices::from_seed(seed).bytes()[..200]))))
            .collect()
    });
    check(6, 2000, |mut choices| {
        let module = &MODULES[choices.below(MODULES.len() as u32) as usize];
        let is_compiled = damage::is_survived(&spirv_job(&damage::damaged(module, &mut choices)))?;
        COMPILED.fetch_add(is_compiled.into(), Ordering::Relaxed);
        Ok(())
    });
    let compiled = COMPILED.load(Ordering::Relaxed);
    assert!((100..1900).contains(&compiled), "{compiled} got past the reader, which tells little");
}
