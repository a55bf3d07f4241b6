//! What a launch must know of a shader before any code: its stage, workgroup and float mode.

use shoal_components::{Denormals, Failure, Op, Scalar, Stage, TypeId};

use crate::amd::abi::Interface;
use crate::amd::builder::Builder;
use crate::amd::chips::Generation;
use crate::amd::isa::operands::SCALAR_FILE;
use crate::selection::Selected;

const MAX_WORKGROUP_SIZE: u32 = 1024;

pub fn describe_shader(b: &mut Builder) -> Selected<Interface> {
    let mut interface = Interface::default();
    let shader = *b.ir.shader;
    let [half, single, double] = shader.float_modes;
    let denormals = [half.denormals, double.denormals];
    if denormals.contains(&Denormals::Flush) && denormals.contains(&Denormals::Preserve) {
        return Err(Failure::unsupported("different denormal modes for 16 and 64 bits"));
    }
    if half.round_to_zero != double.round_to_zero && rounds_to(b, 16) && rounds_to(b, 64) {
        return Err(Failure::unsupported("different rounding modes for 16 and 64 bits"));
    }
    if !b.wave.chip.wave_sizes.contains(&b.wave.lanes) {
        return Err(Failure::unsupported(format!("subgroups of {} invocations", b.wave.lanes)));
    }
    // One field serves both widths.
    let shared = if half.round_to_zero != double.round_to_zero && rounds_to(b, 16) { half } else { double };
    let field = |is_set: bool, shift: u8| if is_set { 3 << shift } else { 0 };
    interface.float_mode = field(single.round_to_zero, 0)
        | field(shared.round_to_zero, 2)
        | field(single.denormals == Denormals::Preserve, 4)
        | field(!denormals.contains(&Denormals::Flush), 6);
    (interface.stage, interface.generation, interface.wave_size) =
        (shader.stage, b.wave.chip.generation, b.wave.lanes);
    if shader.stage == Stage::Compute {
        if !(1..=MAX_WORKGROUP_SIZE).contains(&shader.invocations()) {
            return Err(Failure::unsupported(format!(
                "a workgroup of none or of more than {MAX_WORKGROUP_SIZE} invocations"
            )));
        }
        interface.workgroup_size = shader.workgroup_size;
    }
    b.usage.files[SCALAR_FILE].for_scratch = if b.wave.is_since(Generation::Rdna3) {
        0
    } else {
        0xf << b.arguments.ring[0] | 1 << b.arguments.ring[1]
    };
    interface.kills = shader.stage == Stage::Fragment && b.survey_helpers();
    Ok(interface)
}

/// Whether some instruction computes a float of b width.
fn rounds_to(b: &Builder, bits: u32) -> bool {
    let ir = &*b.ir;
    let mut insts = ir.blocks_of(ir.shader.entry).flat_map(|block| ir.insts(block));
    let ty = TypeId::scalar(Scalar::Float, bits);
    insts.any(|inst| ir.result_type(inst) == ty && !matches!(ir.op(inst), Op::LoadAt | Op::Bitcast))
}
