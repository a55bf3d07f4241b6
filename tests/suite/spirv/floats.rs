//! Float modes and permissions belong to their entry point or instruction.

use shoal_components::job::{FloatRules, ModuleOptions, Options};
use shoal_properties::{to_bytes, to_words};
use shoal_targets::spirv::assembler::assemble;
use shoal_targets::{Target, Worker};
use spirv::{Decoration, Op};

use super::template::shader;
use super::{Module, job};
use crate::support::Folder;

const STORE_RESULT: &str = "%bits = Bitcast %u32 %result; Store %out %bits; Return";

/// Adds an empty entry point `%other`, and modes for either.
fn with_modes(modes: &str, globals: &str, body: &str) -> Vec<u32> {
    let text = format!(
        r#"Capability Shader; Capability DenormPreserve; Capability DenormFlushToZero; Capability RoundingModeRTZ
        Capability RoundingModeRTE; Capability Float64; Extension "SPV_KHR_float_controls"
        %glsl = ExtInstImport "GLSL.std.450"; MemoryModel Logical GLSL450
        EntryPoint GLCompute %main "main"; EntryPoint GLCompute %other "other"
        ExecutionMode %main LocalSize 1 1 1; ExecutionMode %other LocalSize 1 1 1; {modes}
        Decorate %block Block; MemberDecorate %block 0 Offset 0
        Decorate %buffer DescriptorSet 0; Decorate %buffer Binding 0
        %void = TypeVoid; %action = TypeFunction %void; %u32 = TypeInt 32 0; %f32 = TypeFloat 32; %0 = Constant %u32 0
        %block = TypeStruct %u32; %to_block = TypePointer StorageBuffer %block
        %to_word = TypePointer StorageBuffer %u32; %buffer = Variable %to_block StorageBuffer; {globals}
        %other = Function %void 0 %action; %idle = Label; Return; FunctionEnd
        %main = Function %void 0 %action; %entry = Label; %out = AccessChain %to_word %buffer %0
        %word = Load %u32 %out; %x = Bitcast %f32 %word; {body}; {STORE_RESULT}; FunctionEnd"#
    );
    assemble(&text)
}

/// The first word of the buffer after `main` has run on it.
#[track_caller]
fn result(words: &[u32], target: &str, input: u32) -> u32 {
    let folder = Folder::new();
    folder.write("in.spv", to_bytes(words));
    folder.write("in.bin", input.to_le_bytes());
    folder.shoal(&format!("run in.spv --entry main --target {target} --buffer 0=in.bin --save 0=out.bin"), 0);
    to_words(&folder.read("out.bin"))[0]
}

#[test]
fn constants_fold_in_the_modes_of_their_own_entry_point() {
    let globals = "%large = Constant %f32 0x4b800000; %three = Constant %f32 0x40400000
        %least = Constant %f32 0x00800000; %half = Constant %f32 0x3f000000";
    let (sum, product) = ("%result = FAdd %f32 %large %three", "%result = FMul %f32 %least %half");
    let cases = [
        ("RoundingModeRTE", "RoundingModeRTZ", sum, 0x4b80_0002),
        ("RoundingModeRTZ", "RoundingModeRTE", sum, 0x4b80_0001),
        ("DenormPreserve", "DenormFlushToZero", product, 0x0040_0000),
        ("DenormFlushToZero", "DenormPreserve", product, 0),
    ];
    for (own, other, body, expected) in cases {
        let modes = format!("ExecutionMode %main {own} 32; ExecutionMode %other {other} 32");
        assert_eq!(
            result(&Module::optimized(&with_modes(&modes, globals, body)).0, "ir", 1),
            expected,
            "{own}"
        );
    }
    let exact =
        with_modes("ExecutionMode %other RoundingModeRTZ 32", globals, "%result = FMul %f32 %three %half");
    assert_eq!(Module::optimized(&exact).stored(), [Some(1.5f32.to_bits())]);
}

#[test]
fn a_specialised_conversion_follows_the_rounding_mode() {
    let globals = "%f64 = TypeFloat 64; %tenth = SpecConstant %f64 0x9999999a 0x3fb99999
        %result = SpecConstantOp %f32 FConvert %tenth";
    let module = with_modes("ExecutionMode %main RoundingModeRTZ 32", globals, "");
    assert_eq!(result(&module, "ir", 0), 0x3dcc_cccc);
    let frozen = ModuleOptions { freeze_spec_constants: true, ..ModuleOptions::default() };
    assert_eq!(result(&Module::optimized_with(&module, frozen, &[]).0, "ir", 0), 0x3dcc_cccc);
}

#[test]
fn a_change_of_sign_flushes_where_the_shader_asks_for_that() {
    let cases = [
        ("%result = FNegate %f32 %x", 0),
        ("%result = ExtInst %f32 %glsl 4 %x", 0),
        ("%y = FNegate %f32 %x; %result = FNegate %f32 %y", 0x8000_0000),
    ];
    for (body, expected) in cases {
        let module = Module::optimized(&with_modes("ExecutionMode %main DenormFlushToZero 32", "", body));
        for target in ["ir", "gfx900", "gen9"] {
            assert_eq!(result(&module.0, target, 0x8000_1234), expected, "{body} on {target}");
        }
    }
}

#[test]
fn a_select_keeps_a_denormal_and_its_answer_for_nan() {
    let globals = "%bool = TypeBool; %one = Constant %f32 0x3f800000";
    let cases = [("%x %one", 0x1234, 0x1234), ("%one %x", 0x7fc0_0001, 0x7fc0_0001)];
    for (operands, input, expected) in cases {
        let body = format!("%less = FOrdLessThan %bool {operands}; %result = Select %f32 %less {operands}");
        for target in ["gfx900", "gen9"] {
            assert_eq!(result(&with_modes("", globals, &body), target, input), expected, "{target}");
        }
    }
}

#[test]
fn only_what_was_precise_is_written_so() {
    let body = format!(
        "%y = Bitcast %f32 %x; %precise = FMul %f32 %y %y; %free = FMul %f32 %y %y
        %result = FAdd %f32 %precise %free; {STORE_RESULT}"
    );
    let module = shader("Decorate %precise NoContraction", "", &body);
    for floats in [FloatRules::Default, FloatRules::Fast, FloatRules::Strict] {
        let mut worker = Worker::new(Target::SPIRV, &Options { floats, ..Options::default() });
        let output = Module(to_words(&worker.run(&[job(&module, &[])])[0].product.bytes));
        assert_eq!(output.decorated(Decoration::NoContraction), [output.all(Op::FMul)[0][1]]);
    }
}

#[test]
fn fast_math_is_a_choice_in_the_library_and_on_the_command_line() {
    let body = format!("%y = Bitcast %f32 %x; %result = FSub %f32 %y %y; {STORE_RESULT}");
    let bytes: Vec<u8> = to_bytes(&shader("", "", &body));
    let folder = Folder::new();
    folder.write("in.spv", &bytes);
    folder.shoal("opt in.spv -o out.spv --fast-math --strict-float", 2);
    for (flag, is_fast) in [("", false), ("--strict-float", false), ("--fast-math", true)] {
        folder.shoal(&format!("opt in.spv -o out.spv {flag}"), 0);
        let options = shoal::Options::new(shoal::Target::Spirv).fast_math(is_fast).strict_float(false);
        let output = shoal::Compiler::new(options).compile(&shoal::Shader::new(&bytes)).unwrap();
        assert_eq!(output.bytes(), folder.read("out.spv"));
        assert_eq!(Module(to_words(output.bytes())).count(Op::FSub), usize::from(!is_fast));
    }
}
