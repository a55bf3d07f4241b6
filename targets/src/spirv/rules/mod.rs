//! Holds the output to those rules of SPIR-V and Vulkan that the IR's own verifier does not know.
//!
//! What compilers of HLSL leave to an optimiser must be gone, or the module is refused. With `--verify`,
//! breaking any other rule that the input kept is an internal error.

mod table;

use bevy_ecs::component::Component;
use bumpalo::Bump;
use shoal_components::storage::PerShader;
use shoal_components::view::ReadCode;
use shoal_components::{BlockId, Column, Failure, InstId, Kind, Op, ReadIr, Types, text};
use shoal_systems::analysis::find_enclosing_headers;

use self::table::{Force, Judge, RULES};
use super::legalize::stays_illegal;
use super::module_words;
use super::preamble::Preamble;
use super::repeat_handles::Handles;
use super::source_line::locate;

/// SPIR-V's own universal limit.
const MAX_NESTING: u32 = 1023;

/// What a shader's input was guilty of. No pass is blamed for it.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct InputBreaches {
    /// By rule. It is only filled in for `--verify`.
    rules: [bool; RULES.len()],
    nests_too_deeply: bool,
}

pub fn note_input(mut code: ReadCode, mut noted: PerShader<InputBreaches>) {
    code.each_shader(|ir, bump| {
        let noted = noted.of(ir);
        *noted = InputBreaches { nests_too_deeply: nests_too_deeply(ir, bump), ..InputBreaches::default() };
        if let Some(words) = module_words(ir.job).filter(|_| ir.options.verify) {
            noted.rules = first_breaches(ir, words, Force::Verified, bump)?.map(|inst| inst.is_some());
        }
        Ok(())
    });
}

pub fn check_output(mut code: ReadCode, mut noted: PerShader<InputBreaches>) {
    code.each_shader(|ir, bump| {
        let input = *noted.of(ir);
        let Some(words) = module_words(ir.job) else { return Ok(()) };
        if !input.nests_too_deeply && nests_too_deeply(ir, bump) {
            return Err(Failure::unsupported(format!(
                "inlined constructs nest deeper than {MAX_NESTING} levels"
            )));
        }
        let enforced = match ir.options.module.demands_legal_hlsl {
            true => Force::OnDemand,
            false if ir.shader.awaits_legalizing => Force::ForHlsl,
            false => Force::Always,
        };
        let checked = if ir.options.verify { Force::Verified } else { enforced };
        if !may_breach(ir, checked, bump) {
            return Ok(());
        }
        let breaches = first_breaches(ir, words, checked, bump)?;
        // Promoting an illegal variable turns one breach into another.
        let was_illegal =
            RULES.iter().zip(input.rules).any(|(rule, broken)| broken && rule.force == Force::Always);
        for ((rule, breach), was_broken) in RULES.iter().zip(breaches).zip(input.rules) {
            let Some(inst) = breach else { continue };
            if ir.options.verify && !was_broken && !was_illegal {
                let failure =
                    Failure::internal(format!("the output breaks a rule of SPIR-V: {}", rule.breach));
                return Err(failure.at(format!("`{}`", text::print_inst(ir, inst))));
            }
            if rule.force <= enforced {
                return Err(locate(ir, inst, stays_illegal(rule.breach)));
            }
        }
        Ok(())
    });
}

/// False for most shaders, which spares them the rules of at least the force `weakest`.
fn may_breach(ir: &ReadIr, weakest: Force, bump: &Bump) -> bool {
    let is_hlsl = weakest == Force::ForHlsl;
    let has_struct_of_handles = || {
        let handles = Handles::find(ir, bump);
        let mut types = (0..ir.types.interned_count()).map(Types::interned_id);
        types.any(|ty| handles.are_in(ty) && !ir.types.members(ty).is_empty())
    };
    let is_suspect = |inst| match ir.op(inst) {
        Op::Call | Op::Gather | Op::SparseGather if is_hlsl => true,
        Op::Construct | Op::Insert if is_hlsl => !ir.is_data(ir.result_type(inst)),
        Op::Phi | Op::Select | Op::Call => !ir.is_data(ir.result_type(inst)),
        Op::Store => !ir.is_data(ir.ty(ir.argument(inst, 1))),
        _ => false,
    };
    weakest > Force::ForHlsl || is_hlsl && has_struct_of_handles() || ir.all_insts().any(is_suspect)
}

/// For each rule of at least the force `weakest`, the first instruction that breaks it.
fn first_breaches(
    ir: &ReadIr,
    words: &[u32],
    weakest: Force,
    bump: &Bump,
) -> Result<[Option<InstId>; RULES.len()], Failure> {
    let preamble = Preamble::read(words, bump)?;
    let judge = Judge::new(ir, &preamble, bump);
    let mut breaches = [None; RULES.len()];
    for inst in ir.all_insts().filter(|&inst| ir.op(inst) != Op::Debug) {
        for (rule, first) in RULES.iter().zip(&mut breaches) {
            if first.is_none() && rule.force <= weakest && (rule.is_broken)(&judge, inst) {
                *first = Some(inst);
            }
        }
    }
    Ok(breaches)
}

fn nests_too_deeply(ir: &ReadIr, bump: &Bump) -> bool {
    if ir.count(Kind::Block) <= MAX_NESTING as usize {
        return false;
    }
    let mut enclosing = ir.table(bump, BlockId::NONE);
    let mut depths: Column<BlockId, u32> = ir.table(bump, 0);
    ir.function_ids().any(|function| {
        find_enclosing_headers(ir, function, &mut enclosing);
        ir.blocks_of(function).any(|block| {
            depths[block] = enclosing[block].get().map_or(0, |header| depths[header] + 1);
            depths[block] > MAX_NESTING
        })
    })
}
