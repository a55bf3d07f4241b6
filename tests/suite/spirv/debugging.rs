//! What a source debugger finds in an optimised module.

use std::collections::BTreeSet;

use shoal_components::job::{ModuleOptions, Options};
use shoal_properties::agreement::Trial;
use shoal_properties::debugging::{Arms, Set, described, shows_the_truth};
use shoal_properties::generator::generate;
use shoal_properties::route::Route;
use shoal_properties::{Choices, damage, instructions, spirv_job, to_words};
use shoal_systems::reference::environment::Launch;
use shoal_targets::spirv::assembler::append;
use shoal_targets::spirv::entry_points;
use shoal_targets::{Target, Worker};
use spirv::{FunctionControl, NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::template::shader;
use super::{Module, complaint, fixture};
use crate::cases;

fn rewritten(words: &[u32], options: Options) -> Vec<u32> {
    let outcome =
        Worker::new(Target::SPIRV, &Options { verify: true, ..options }).run(&[spirv_job(words)]).remove(0);
    assert_eq!((outcome.failure, outcome.product.warnings), (None, vec![]));
    to_words(&outcome.product.bytes)
}

fn optimized(words: &[u32], arms: Arms) -> Vec<u32> {
    let skip_passes = if arms == Arms::Guarded { vec!["select-conversion".into()] } else { vec![] };
    rewritten(words, Options { skip_passes, ..Options::default() })
}

/// Without debug information, and with ids in the order of their first use.
fn bare_code(words: &[u32]) -> Vec<(Op, Vec<u32>)> {
    let module = ModuleOptions {
        keep_code: true,
        strip_debug: true,
        strip_non_semantic: true,
        compact_ids: true,
        ..ModuleOptions::default()
    };
    let stripped = rewritten(words, Options { module, ..Options::default() });
    instructions(&stripped).map(|(op, operands)| (op, operands.to_vec())).collect()
}

/// Returns how many scalars the debugger compared.
fn judge(name: &str, plain: &[u32], set: Set, launch: &Launch) -> usize {
    let (input, mut compared) = (described(plain, set), 0);
    for arms in [Arms::Guarded, Arms::Flattened] {
        let (output, context) = (optimized(&input, arms), format!("{name} in {set:?}"));
        assert_eq!(complaint(&output), None, "{context}");
        assert!(bare_code(&output) == bare_code(&optimized(plain, arms)), "{context} has other code");
        // The interpreter cannot tell a whole module's entry points apart.
        if entry_points(plain).unwrap().len() == 1 {
            let verdict = shows_the_truth([&input, &output], set, arms, launch);
            compared += verdict.unwrap_or_else(|cause| panic!("{context}: {cause}"));
        }
    }
    compared
}

#[test]
fn each_value_is_what_its_variable_held_in_the_cases() {
    let frozen = ModuleOptions { keep_code: true, freeze_spec_constants: true, ..ModuleOptions::default() };
    let judged = cases::all().into_iter().zip(Set::ALL.into_iter().cycle()).map(|(case, set)| {
        let plain = rewritten(&case.words, Options { module: frozen, ..Options::default() });
        judge(&case.name, &plain, set, &cases::launch())
    });
    assert!(judged.sum::<usize>() > 100_000);
}

/// The last two have variables that are promoted late: a table, and one that has lost stores.
#[test]
fn each_value_is_what_its_variable_held_in_generated_programs() {
    let judged = (0..16).chain([22, 52]).zip(Set::ALL.into_iter().cycle()).map(|(seed, set)| {
        let plain = generate(&Choices::from_seed(seed));
        judge(&format!("seed {seed}"), &plain, set, Trial::new(&plain).unwrap().launch())
    });
    assert!(judged.sum::<usize>() > 100_000);
}

fn is(op: DebugOp) -> impl Fn(&&[u32]) -> bool {
    move |operands| operands[3] == op as u32
}

impl Module {
    /// The arguments of each debug instruction of a kind. The module has no other extended ones.
    fn arguments(&self, op: DebugOp) -> Vec<&[u32]> {
        self.all(Op::ExtInst).into_iter().filter(is(op)).map(|operands| &operands[4..]).collect()
    }
}

const LOCALS: &str = "%to_local = TypePointer Function %u32; %unary = TypeFunction %u32 %u32";

/// `v = x; out[0] = 1; v = helper(v); out[1] = v`, where the helper stores too.
fn with_a_call() -> Vec<u32> {
    let body = "%v = Variable %to_local Function; Store %v %x; %a = Load %u32 %v; Store %out %1
        %b = FunctionCall %u32 %helper %a; Store %v %b; %c = Load %u32 %v
        %next = AccessChain %to_word %buffer %0 %1; Store %next %c; Return; FunctionEnd
        %helper = Function %u32 0 %unary; %p = FunctionParameter %u32; %start = Label
        %q = IAdd %u32 %p %3; %last = AccessChain %to_word %buffer %0 %2; Store %last %q; ReturnValue %q";
    variables_first(&shader("", LOCALS, body))
}

/// The template's first block starts with code.
fn variables_first(words: &[u32]) -> Vec<u32> {
    let mut all = Vec::from_iter(instructions(words));
    let start = all.iter().position(|&(op, _)| op == Op::Label).unwrap() + 1;
    all[start..].sort_by_key(|&(op, _)| op != Op::Variable);
    reassembled(words, all)
}

fn reassembled<'w>(header: &[u32], all: impl IntoIterator<Item = (Op, &'w [u32])>) -> Vec<u32> {
    let mut words = header[..5].to_vec();
    all.into_iter().for_each(|(op, operands)| append(&mut words, op, &[operands]));
    words
}

#[test]
fn the_debugger_notices_a_stale_value_a_wrong_one_and_a_lost_call() {
    let input = described(&with_a_call(), Set::OpenCl);
    let output = Module::optimized(&input);
    let verdict =
        |words: &[u32]| shows_the_truth([&input, words], Set::OpenCl, Arms::Guarded, &cases::launch());
    assert!(verdict(&output.0).unwrap() > 0);
    let edited = |old: &[u32], new: &[u32]| {
        let edit = |(op, own)| if own == old { (op, new) } else { (op, own) };
        reassembled(
            &output.0,
            instructions(&output.0).map(edit).filter(|own| own.0 != Op::ExtInst || !own.1.is_empty()),
        )
    };
    let all = output.all(Op::ExtInst);
    let [first, _, second] = Vec::from_iter(all.iter().copied().filter(is(DebugOp::DebugValue)))[..] else {
        panic!("the variable has two values, and the parameter one");
    };
    assert!(verdict(&edited(second, &[])).unwrap_err().contains("never has"));
    let wrong = [&second[..5], &first[5..]].concat();
    assert!(verdict(&edited(second, &wrong)).is_err());
    let inlined = all.iter().copied().filter(is(DebugOp::DebugScope)).find(|scope| scope.len() == 6).unwrap();
    assert!(verdict(&edited(inlined, &inlined[..5])).is_err());
}

fn with_controls(words: &[u32], controls: impl IntoIterator<Item = FunctionControl>) -> Vec<u32> {
    let mut all = Vec::from_iter(instructions(words).map(|(op, operands)| (op, operands.to_vec())));
    let functions = all.iter_mut().filter(|own| own.0 == Op::Function);
    functions.zip(controls).for_each(|(function, control)| function.1[2] = control.bits());
    reassembled(words, all.iter().map(|own| (own.0, &own.1[..])))
}

fn calls() -> Vec<u32> {
    cases::all().into_iter().find(|case| case.name == "calls").unwrap().words
}

#[test]
fn a_second_optimisation_keeps_the_values_and_extends_the_calls() {
    for set in Set::ALL {
        let input = described(&calls(), set);
        // The fourth function calls the second.
        let hints = [FunctionControl::NONE; 3].into_iter().chain([FunctionControl::DONT_INLINE]);
        let once = optimized(&with_controls(&input, hints), Arms::Guarded);
        let twice = optimized(&with_controls(&once, [FunctionControl::NONE; 2]), Arms::Guarded);
        for (output, calls) in [(Module(once), 2), (Module(twice), 0)] {
            assert_eq!((complaint(&output.0), output.count(Op::FunctionCall)), (None, calls));
            assert!(
                shows_the_truth([&input, &output.0], set, Arms::Guarded, &cases::launch()).unwrap() > 100
            );
        }
    }
}

#[test]
fn a_parameter_may_be_declared_ahead_of_the_first_block() {
    let input = described(&with_a_call(), Set::OpenCl);
    let mut all = Vec::from_iter(instructions(&input));
    // Its scope, its line and its declaration follow the last label.
    let label = all.iter().rposition(|&(op, _)| op == Op::Label).unwrap();
    all[label..label + 4].rotate_left(1);
    assert!(is(DebugOp::DebugDeclare)(&all[label + 2].1));
    let output = Module::optimized(&reassembled(&input, all));
    assert_eq!(output.arguments(DebugOp::DebugValue).len(), 3);
}

#[test]
fn the_part_of_a_struct_that_stays_in_memory_is_named_by_its_address() {
    let globals = "%to_local = TypePointer Function %u32; %row = TypeArray %u32 %3
        %both = TypeStruct %u32 %row; %to_both = TypePointer Function %both";
    let body = "%v = Variable %to_both Function; %count = AccessChain %to_local %v %0; Store %count %x
        %cell = AccessChain %to_local %v %1 %x; Store %cell %2
        %first = AccessChain %to_local %v %1 %0; %y = Load %u32 %first; Store %out %y; Return";
    for set in Set::ALL {
        let output = Module::optimized(&described(&variables_first(&shader("", globals, body)), set));
        let number = |id| output.all(Op::Constant).iter().find(|words| words[1] == id).unwrap()[2];
        let [array, count] = output.arguments(DebugOp::DebugValue)[..] else { panic!("two parts") };
        assert_eq!(array[1], output.all(Op::Variable).last().unwrap()[1]);
        assert_eq!((number(array[3]), number(count[3])), (1, 0));
        assert_eq!(output.arguments(DebugOp::DebugOperation).len(), 1);
        assert_ne!(array[2], count[2]);
    }
}

#[test]
fn a_module_from_glslang_keeps_its_variables_and_its_code() {
    let (input, output) =
        (fixture("lighting-debug.frag"), Module::optimized(&fixture("lighting-debug.frag")));
    let set = output.all(Op::ExtInst)[0][2];
    let named = |module: &Module, ops: &[DebugOp]| {
        let own = module.all(Op::ExtInst).into_iter().filter(|words| words[2] == set);
        BTreeSet::from_iter(own.filter(|words| ops.iter().any(|&op| is(op)(words))).map(|words| words[4]))
    };
    let declared = named(&Module(input.clone()), &[DebugOp::DebugDeclare]);
    assert!(
        declared.len() > 10
            && declared.is_subset(&named(&output, &[DebugOp::DebugDeclare, DebugOp::DebugValue]))
    );
    assert!(!named(&output, &[DebugOp::DebugInlinedAt]).is_empty());
    let module = ModuleOptions { strip_debug: true, ..ModuleOptions::default() };
    assert!(bare_code(&output.0) == bare_code(&Module::optimized_with(&input, module, &[]).0));
}

#[test]
fn machine_code_is_the_same_with_debug_information() {
    let plain = calls();
    for route in Route::plain().filter(|route| route.target.is_machine()) {
        let code = |words: &[u32]| route.compile(&spirv_job(words)).unwrap().bytes;
        assert!(Set::ALL.iter().all(|&set| code(&described(&plain, set)) == code(&plain)), "{route}");
    }
}

#[test]
fn damaged_debug_information_is_refused_or_optimised() {
    let modules = Set::ALL.map(|set| described(&with_a_call(), set));
    let is_compiled = |seed: &u64| {
        let damaged = damage::damaged(&modules[*seed as usize % 2], &mut Choices::from_seed(*seed));
        damage::is_survived(&spirv_job(&damaged)).unwrap_or_else(|cause| panic!("seed {seed}: {cause}"))
    };
    assert!((0..600).filter(is_compiled).count() > 60);
}
