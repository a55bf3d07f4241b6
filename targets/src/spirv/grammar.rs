//! The Khronos grammar, indexed by opcode and joined with the IR's opcode table.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use shoal_components::{COMMON_OPCODES, Op, Spelling};
use spirv::{ImageOperands, MemoryAccess, Op as Spv, TensorAddressingOperands, TensorOperands};

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub opcode: Spv,
    /// The IR's opcode, or one of the opaque ones.
    pub op: Op,
    pub has_type: bool,
    pub has_result: bool,
    /// How many ids must follow the result, ahead of any other operand.
    pub leading_ids: u8,
    /// Whether nothing but those ids may follow the result.
    pub only_ids: bool,
    /// The operands behind the result.
    pub operands: &'static [LogicalOperand],
    /// A module needs one of them, if there are any.
    pub capabilities: &'static [spirv::Capability],
}

pub struct Grammar {
    /// By opcode: a position in `forms`, or one past its end.
    positions: Vec<u16>,
    forms: Vec<Form>,
    /// By GLSL.std.450 number.
    glsl: Vec<Option<Op>>,
}

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::new);

/// Instructions that Shoal does not model, but may remove when nothing uses them.
const WITHOUT_EFFECT: &[Spv] = &[
    Spv::CooperativeMatrixLengthKHR,
    Spv::CooperativeMatrixLengthNV,
    Spv::CompositeConstructReplicateEXT,
    Spv::ConvertUToAccelerationStructureKHR,
    Spv::CreateTensorLayoutNV,
    Spv::CreateTensorViewNV,
    Spv::TensorLayoutSetDimensionNV,
    Spv::TensorLayoutSetStrideNV,
    Spv::TensorLayoutSliceNV,
    Spv::TensorLayoutSetClampValueNV,
    Spv::TensorLayoutSetBlockSizeNV,
    Spv::TensorViewSetDimensionNV,
    Spv::TensorViewSetStrideNV,
    Spv::TensorViewSetClipNV,
    Spv::UntypedAccessChainKHR,
    Spv::UntypedInBoundsAccessChainKHR,
    Spv::BufferPointerEXT,
    Spv::PtrEqual,
    Spv::PtrNotEqual,
    Spv::PtrDiff,
    Spv::ExpectKHR,
    Spv::FmaKHR,
];

const EXITS: &[Spv] = &[Spv::TerminateRayKHR, Spv::IgnoreIntersectionKHR, Spv::EmitMeshTasksEXT];

/// Second spellings of the IR's opcodes.
const ALIASES: &[(Spv, Op)] = &[
    (Spv::InBoundsAccessChain, Op::AccessChain),
    (Spv::InBoundsPtrAccessChain, Op::PointerAccessChain),
    (Spv::Return, Op::Return),
    (Spv::ReturnValue, Op::Return),
    (Spv::Kill, Op::Kill),
    (Spv::TerminateInvocation, Op::Kill),
    (Spv::Switch, Op::Switch),
    (Spv::Variable, Op::Variable),
];

pub fn is_id(kind: OperandKind) -> bool {
    matches!(kind, OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics)
}

/// How many literals, and then ids, follow an operand. `None` for a mask that is newer than the grammar.
#[inline]
pub fn mask_parameters(kind: OperandKind, mask: u32) -> Option<(u32, u32)> {
    let (known, with_literal, with_id, with_second_id) = match kind {
        OperandKind::ImageOperands => {
            let without = ImageOperands::NON_PRIVATE_TEXEL
                | ImageOperands::VOLATILE_TEXEL
                | ImageOperands::SIGN_EXTEND
                | ImageOperands::ZERO_EXTEND
                | ImageOperands::NONTEMPORAL;
            (ImageOperands::all().bits(), 0, !without.bits(), ImageOperands::GRAD.bits())
        }
        OperandKind::MemoryAccess => {
            let without = MemoryAccess::VOLATILE
                | MemoryAccess::ALIGNED
                | MemoryAccess::NONTEMPORAL
                | MemoryAccess::NON_PRIVATE_POINTER;
            (MemoryAccess::all().bits(), MemoryAccess::ALIGNED.bits(), !without.bits(), 0)
        }
        OperandKind::TensorAddressingOperands => (TensorAddressingOperands::all().bits(), 0, u32::MAX, 0),
        OperandKind::TensorOperands => {
            let without = TensorOperands::NONTEMPORAL_ARM | TensorOperands::NON_PRIVATE_ELEMENT_ARM;
            (TensorOperands::all().bits(), 0, !without.bits(), 0)
        }
        _ => return Some((0, 0)),
    };
    let count = |bits: u32| (mask & bits).count_ones();
    (mask & !known == 0).then(|| (count(with_literal), count(with_id) + count(with_second_id)))
}

impl Form {
    fn new(row: &'static rspirv::grammar::Instruction) -> Self {
        let has = |kind| row.operands.iter().take(2).any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(OperandKind::IdResultType), has(OperandKind::IdResult));
        let operands = &row.operands[usize::from(has_type) + usize::from(has_result)..];
        let is_required_id =
            |operand: &&LogicalOperand| is_id(operand.kind) && operand.quantifier == OperandQuantifier::One;
        let leading_ids = operands.iter().take_while(is_required_id).count();
        Self {
            opcode: row.opcode,
            op: Op::Opaque,
            has_type,
            has_result,
            leading_ids: leading_ids as u8,
            only_ids: leading_ids == operands.len(),
            operands,
            capabilities: row.capabilities,
        }
    }
}

impl Grammar {
    fn new() -> Self {
        let mut forms: Vec<_> = INSTRUCTION_TABLE.iter().map(Form::new).collect();
        let opcode_count = forms.iter().map(|form| form.opcode as usize + 1).max().unwrap_or(0);
        let mut positions = vec![forms.len() as u16; opcode_count];
        for (position, form) in forms.iter().enumerate() {
            positions[form.opcode as usize] = position as u16;
        }
        let mut model = |opcode: Spv, op| forms[usize::from(positions[opcode as usize])].op = op;
        let mut glsl = vec![None; spirv::GlslStd450Op::NClamp as usize + 1];
        for (row, info) in COMMON_OPCODES.iter().enumerate() {
            match info.spelling {
                Spelling::Core(opcode) => model(opcode, Op(row as u16)),
                Spelling::Glsl(number) => glsl[number as usize] = Some(Op(row as u16)),
                Spelling::Own => {}
            }
        }
        ALIASES.iter().for_each(|&(opcode, op)| model(opcode, op));
        WITHOUT_EFFECT.iter().for_each(|&opcode| model(opcode, Op::OpaquePure));
        EXITS.iter().for_each(|&opcode| model(opcode, Op::OpaqueExit));
        Self { positions, forms, glsl }
    }

    #[inline]
    pub fn form(&self, opcode: u32) -> Option<&Form> {
        self.forms.get(usize::from(*self.positions.get(opcode as usize)?))
    }

    #[inline]
    pub fn glsl(&self, number: u32) -> Option<Op> {
        *self.glsl.get(number as usize)?
    }
}
