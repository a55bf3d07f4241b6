//! Corners of SPIR-V that GLSL cannot spell, checked on every target.

use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_bytes};

use super::template::shader;
use crate::support::Folder;

#[track_caller]
fn each_target_reports(result: &str, words: &[u32]) {
    let folder = Folder::new();
    folder.write("shader.spv", to_bytes(words));
    let exit_code = if result == "1 matched" { 0 } else { 2 };
    for target in
        Route::plain().filter(|route| !route.lacks(&spirv_job(words))).map(|route| route.target.name())
    {
        folder.shoal(&format!("check shader.spv --verify --target {target}"), exit_code).reports(result);
    }
}

/// Stores `%result` behind `%x`, so that no workgroup reads what another writes.
const STORE_RESULT: &str =
    "%bits = Bitcast %u32 %result; %next = AccessChain %to_word %buffer %0 %1; Store %next %bits; Return";

#[test]
fn ldexp_sees_all_of_a_64_bit_exponent() {
    let globals = "%one = Constant %f32 1065353216; %far = Constant %u64 0 4294967040";
    let body = format!(
        "%low = BitwiseAnd %u32 %x %3; %wide = UConvert %u64 %low; %exponent = BitwiseOr %u64 %wide %far
        %tiny = ExtInst %f32 %glsl 53 %one %exponent; %result = FAdd %f32 %tiny %one; {STORE_RESULT}"
    );
    each_target_reports("1 matched", &shader("", globals, &body));
}

#[test]
fn frexp_may_take_a_denormal_for_zero() {
    let globals = "%i32 = TypeInt 32 1; %parts = TypeStruct %f32 %i32";
    let body = format!(
        "%other = AccessChain %to_word %buffer %0 %2; Store %other %x
        %low = BitwiseAnd %u32 %x %3; %odd = BitwiseOr %u32 %low %1; %denormal = Bitcast %f32 %odd
        %both = ExtInst %parts %glsl 52 %denormal; %result = CompositeExtract %f32 %both 0; {STORE_RESULT}"
    );
    each_target_reports("1 matched", &shader("", globals, &body));
}

#[test]
fn frexp_of_infinity_leaves_no_defined_exponent() {
    let globals = "%to_local = TypePointer Function %u32; %infinity = Constant %u32 2139095040";
    let body = format!(
        "%exponent = Variable %to_local Function; Store %exponent %3
        %other = AccessChain %to_word %buffer %0 %2; Store %other %x
        %special = BitwiseOr %u32 %x %infinity; %number = Bitcast %f32 %special
        %mantissa = ExtInst %f32 %glsl 51 %number %exponent; %power = Load %u32 %exponent
        %result = Bitcast %f32 %power; {STORE_RESULT}"
    );
    each_target_reports("writes an undefined value", &shader("", globals, &body));
}

#[test]
fn an_unused_shared_block_clears_the_one_that_aliases_it() {
    let decorations = "Decorate %cells Block; MemberDecorate %cells 0 Offset 0; Decorate %cleared Aliased; Decorate %read Aliased";
    let globals = "%cells = TypeStruct %u32; %to_cells = TypePointer Workgroup %cells
        %to_cell = TypePointer Workgroup %u32; %null = ConstantNull %cells
        %cleared = Variable %to_cells Workgroup %null; %read = Variable %to_cells Workgroup";
    let body = format!(
        "%cell = AccessChain %to_cell %read %0; %zero = Load %u32 %cell; %sum = IAdd %u32 %zero %x
        %result = ConvertUToF %f32 %sum; {STORE_RESULT}"
    );
    each_target_reports("1 matched", &shader(decorations, globals, &body));
}
