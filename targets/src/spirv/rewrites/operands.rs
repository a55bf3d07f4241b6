//! Tells the ids among an instruction's words from the literals.

use std::iter::repeat_n;

use rspirv::grammar::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier, ext_inst_table};
use shoal_components::Failure;
use spirv::Op as Spv;

use super::module::Module;
use crate::spirv::grammar::{Form, GRAMMAR, mask_parameters};
use crate::spirv::words::Text;

/// Gives a kind for each word behind the result. `module` holds the instructions ahead of this one.
pub fn classify(module: &Module, form: &Form, args: &[u32], kinds: &mut Vec<Kind>) -> Result<(), Failure> {
    kinds.clear();
    let mut rest = Kind::LiteralInteger;
    match (form.opcode, args) {
        (Spv::Switch, &[selector, ..]) => {
            kinds.extend([Kind::IdRef; 2]);
            let literal_words = module.type_of(selector).arg(0).div_ceil(32) as usize;
            while kinds.len() < args.len() {
                kinds.extend(repeat_n(Kind::LiteralInteger, literal_words).chain([Kind::IdRef]));
            }
        }
        (Spv::SpecConstantOp, &[opcode, ..]) => {
            kinds.push(Kind::LiteralSpecConstantOpInteger);
            follow(GRAMMAR.form(opcode).map_or(&[], |form| form.operands), args, kinds)?;
        }
        (Spv::ExtInst, &[set, number, ..]) if Text(module.def(set).args).is("OpenCL.DebugInfo.100") => {
            kinds.extend([Kind::IdRef, Kind::LiteralExtInstInteger]);
            let row = ext_inst_table("OpenCL.DebugInfo.100").and_then(|table| table.lookup_opcode(number));
            let row = row.ok_or_else(|| Failure::unsupported(format!("debug instruction {number}")))?;
            follow(row.operands, args, kinds)?;
        }
        (opcode, _) => {
            follow(form.operands, args, kinds)?;
            if matches!(opcode, Spv::DecorateId | Spv::MemberDecorateIdEXT | Spv::ExecutionModeId) {
                rest = Kind::IdRef;
            }
        }
    }
    kinds.resize(args.len(), rest);
    Ok(())
}

fn follow(grammar: &[LogicalOperand], args: &[u32], kinds: &mut Vec<Kind>) -> Result<(), Failure> {
    for &LogicalOperand { kind, quantifier } in grammar {
        while let Some(&word) = args.get(kinds.len()) {
            match kind {
                Kind::PairIdRefIdRef => kinds.extend([Kind::IdRef; 2]),
                Kind::PairIdRefLiteralInteger => kinds.extend([Kind::IdRef, Kind::LiteralInteger]),
                Kind::LiteralString => {
                    kinds.extend(repeat_n(kind, Text::split(&args[kinds.len()..])?.0.0.len()))
                }
                _ => {
                    let unknown = || Failure::unsupported(format!("the {kind:?} mask {word:#x}"));
                    let (literals, ids) = mask_parameters(kind, word).ok_or_else(unknown)?;
                    kinds.push(kind);
                    kinds.extend(repeat_n(Kind::LiteralInteger, literals as usize));
                    kinds.extend(repeat_n(Kind::IdRef, ids as usize));
                }
            }
            if quantifier != Quantifier::ZeroOrMore {
                break;
            }
        }
    }
    Ok(())
}
