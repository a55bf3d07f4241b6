use super::*;

fn job(factor: &str) -> Job {
    let text = format!(
        "shoal-ir 1 fragment
        %in: ptr<Input, f32> = variable !location(0)
        %out: ptr<Output, f32> = variable !location(1)
        function @main {{
          %x = load %in
          %product = fmul %x, {factor}
          store %out, %product
          return
        }}"
    );
    Job { source: Source::Text(text.into()), ..Job::default() }
}

/// A source with the other sign stands for a compiler that goes wrong from its first pass on.
#[test]
fn a_mismatch_names_the_output_and_the_pass() {
    let (right, wrong) = (job("3.0"), job("-3.0"));
    let mut checker = Checker::new(Target::Gfx900, &Options::default(), 1);
    let trial = checker
        .reader
        .inspect(&right, |ir, bump| search::search(ir, bump, 1, search::Subgroups::default()))
        .unwrap()
        .trials
        .remove(0);
    let mut compare = |job| {
        let compiled = compile(&mut checker.compiler, Target::Gfx900, job, &mut String::new()).unwrap();
        checker.compare(&compiled, &trial).unwrap()
    };
    assert_eq!(compare(&right), None);
    assert!(compare(&wrong).unwrap().starts_with("location 1 component 0 of invocation "));
    assert_eq!(checker.blame(&wrong, &trial), "read");
}
