//! The number, kinds and types of each common opcode's operands, and the type of its result.

use shoal_components::{
    FlowIr, Function, FunctionId, InstId, Length, Op, Operand, OperandKind, Phase, Scalar, StorageClass,
    Type, TypeId, Types, ValueId, class, text,
};

use super::declarations::UnsizedTypes;
use super::{Place, Verdict};

/// One instruction. Its questions never panic: an operand that is absent, or no value, is void.
#[derive(Clone, Copy)]
pub struct Checked<'c, 'a> {
    pub ir: &'c FlowIr<'a>,
    pub op: Op,
    pub operands: &'c [Operand],
    /// Void if there is none.
    pub result: TypeId,
    pub unsized_types: UnsizedTypes<'c>,
    pub function: FunctionId,
    inst: InstId,
}

#[inline(never)]
pub fn check(ir: &FlowIr, inst: InstId, function: FunctionId, unsized_types: UnsizedTypes) -> Verdict {
    Place::Inst(inst).require(ir.op(inst) < Op::Move, "this opcode needs the machine phase")?;
    let checked = Checked::new(ir, inst, ir.op(inst), function, unsized_types);
    if checked.is_right() { Ok(()) } else { Place::Inst(inst).fault(checked.describe()) }
}

/// As [`check`], with a copy of the rules for each frequent opcode, from which the others' are compiled away.
#[inline(always)]
pub fn check_inline(ir: &FlowIr, inst: InstId, function: FunctionId, unsized_types: UnsizedTypes) -> Verdict {
    macro_rules! is_one_of {
        ($($op:ident)*) => {
            match ir.op(inst) {
                $(Op::$op => Checked::new(ir, inst, Op::$op, function, unsized_types).is_right(),)*
                _ => false,
            }
        };
    }
    let is_right =
        is_one_of!(Load Store AccessChain Variable Branch Extract Construct Shuffle FAdd FSub FMul IAdd IMul);
    if is_right { Ok(()) } else { check(ir, inst, function, unsized_types) }
}

#[inline]
pub fn is_integer(ty: TypeId) -> bool {
    ty.is_integer() && !ty.is_matrix()
}

#[inline]
pub fn is_float(ty: TypeId) -> bool {
    ty.is_float() && !ty.is_matrix()
}

#[inline]
pub fn is_integer_scalar(ty: TypeId) -> bool {
    ty.is_integer() && ty.is_scalar()
}

#[inline]
pub fn is_float_scalar(ty: TypeId) -> bool {
    ty.is_float() && ty.is_scalar()
}

/// Integers of one shape, signed or not.
#[inline]
fn are_alike(left: TypeId, right: TypeId) -> bool {
    let unsigned = |ty: TypeId| ty.with_component(TypeId::scalar(Scalar::Unsigned, ty.bits()));
    is_integer(left) && (left == right || right.is_integer() && unsigned(left) == unsigned(right))
}

#[cold]
fn are_one_pointer(types: &Types, left: TypeId, right: TypeId) -> bool {
    types.as_pointer(left).is_some() && types.as_pointer(left) == types.as_pointer(right)
}

fn is_integers(ty: TypeId, bits: u32, lanes: u32) -> bool {
    is_integer(ty) && (ty.bits(), ty.lanes()) == (bits, lanes)
}

impl<'c, 'a> Checked<'c, 'a> {
    #[inline(always)]
    fn new(
        ir: &'c FlowIr<'a>,
        inst: InstId,
        op: Op,
        function: FunctionId,
        unsized_types: UnsizedTypes<'c>,
    ) -> Self {
        Self {
            ir,
            op,
            operands: ir.operands(inst),
            result: ir.result_type(inst),
            unsized_types,
            function,
            inst,
        }
    }

    #[inline(always)]
    fn is_right(&self) -> bool {
        let (op, count) = (self.op, self.operands.len());
        let least = usize::from(op.info().least_operands);
        let has_count = count == least || count > least && op.info().variadic;
        let has_void_result = self.result == TypeId::VOID && self.ir.result(self.inst).is_some();
        let may_be_void = op.is_in(class::OPAQUE) || op == Op::Call;
        has_count && (!has_void_result || may_be_void) && self.has_right_types()
    }

    #[inline(always)]
    pub fn value(&self, position: usize) -> Option<ValueId> {
        self.operands.get(position)?.as_value()
    }

    #[inline(always)]
    pub fn ty(&self, position: usize) -> TypeId {
        self.value(position).map_or(TypeId::VOID, |value| self.ir.ty(value))
    }

    #[inline(always)]
    pub fn literal(&self, position: usize) -> Option<u32> {
        self.operands.get(position).filter(|own| own.kind == OperandKind::Literal).map(|own| own.payload)
    }

    /// The value of a constant integer.
    #[inline(always)]
    pub fn number(&self, position: usize) -> Option<u64> {
        self.ir.as_constant(self.value(position).filter(|&value| is_integer_scalar(self.ir.ty(value)))?)
    }

    /// A constant, or one that specialisation will make. The scalar phase constructs even constant vectors.
    pub fn is_constant(&self, position: usize) -> bool {
        let maker = if self.ir.shader.phase == Phase::Scalar { Op::Construct } else { Op::Specialized };
        let is_made = |value| self.ir.produced_by(value, maker).is_some();
        self.value(position).is_some_and(|value| self.ir.is_constant(value) || is_made(value))
    }

    pub fn is_constant_integer(&self, position: usize) -> bool {
        is_integer_scalar(self.ty(position)) && self.is_constant(position)
    }

    pub fn is_scope(&self, position: usize) -> bool {
        let is_known = |scope| spirv::Scope::from_u32(scope as u32).is_some();
        self.is_constant_integer(position) && self.number(position).is_none_or(is_known)
    }

    /// Pointer types that differ only in their stride or their declaration count as one.
    #[inline(always)]
    pub fn same(&self, left: TypeId, right: TypeId) -> bool {
        left == right && left != TypeId::VOID || are_one_pointer(self.ir.types, left, right)
    }

    #[inline(always)]
    fn all(&self, holds: impl Fn(TypeId) -> bool) -> bool {
        self.operands.iter().all(|operand| operand.is_value() && holds(self.ir.ty(operand.value())))
    }

    #[inline(always)]
    fn all_are(&self, ty: TypeId) -> bool {
        self.all(|own| own == ty)
    }

    #[inline(always)]
    fn is_block(&self, position: usize) -> bool {
        self.operands.get(position).is_some_and(|operand| operand.kind == OperandKind::Block)
    }

    #[cold]
    fn describe(&self) -> String {
        let type_name = |ty| text::print_type_outline(self.ir.types, ty);
        let operand = |operand: &Operand| match operand.kind {
            OperandKind::Value => type_name(self.ir.ty(operand.value())),
            OperandKind::Literal => operand.payload.to_string(),
            kind => format!("{kind:?}").to_lowercase(),
        };
        let mut operands: Vec<_> = self.operands.iter().take(8).map(operand).collect();
        operands.extend((self.operands.len() > 8).then(|| "...".into()));
        format!("`{:?}` cannot take ({}) and give {}", self.op, operands.join(", "), type_name(self.result))
    }

    #[inline(always)]
    fn has_right_types(&self) -> bool {
        match self.op {
            op if op <= Op::IsHelper => self.control(),
            op if op <= Op::IndexedWrite => self.memory(),
            op if op <= Op::Part => self.composite(),
            op if op <= Op::SUDotSaturate => self.integer(),
            op if op <= Op::IsInf => self.logical(),
            op if op <= Op::FrexpExponent => self.float(),
            op if op <= Op::FwidthCoarse => self.geometry(),
            op if op <= Op::InterpolateAtOffset => self.interpolation(),
            op if op <= Op::TexelsResident => self.image(),
            op if op <= Op::GroupLogicalXor => self.subgroup(),
            _ => self.lowered(),
        }
    }

    #[inline(always)]
    fn control(&self) -> bool {
        let (result, count) = (self.result, self.operands.len());
        let gives_nothing = result == TypeId::VOID;
        let is_portable = |own: &Operand| !matches!(own.kind, OperandKind::Block | OperandKind::Register);
        match self.op {
            op if op.is_in(class::OPAQUE) => self.operands.iter().all(is_portable),
            Op::Specialized | Op::Parameter => self.unsized_types.is_value_type(result),
            Op::Composite => self.has_one_operand_for_each_part(),
            Op::Variable => self.variable(),
            Op::Copy => self.same(result, self.ty(0)),
            Op::CopyLogical => self.match_logically(result, self.ty(0)),
            Op::Phi => {
                self.unsized_types.is_value_type(result)
                    && (0..count).step_by(2).all(|position| self.same(result, self.ty(position)))
            }
            Op::Call => self.call(),
            Op::Branch => gives_nothing && self.is_block(0),
            Op::BranchIf => {
                let has_weights = count == 5 && self.literal(3).is_some() && self.literal(4).is_some();
                let has_targets = self.is_block(1) && self.is_block(2) && (count == 3 || has_weights);
                gives_nothing && self.ty(0) == TypeId::BOOL && has_targets
            }
            Op::Switch => {
                let is_case = |at| {
                    self.number(at).is_some() && are_alike(self.ty(at), self.ty(0)) && self.is_block(at + 1)
                };
                let has_targets = self.is_block(1) && (2..count).step_by(2).all(is_case);
                gives_nothing && is_integer_scalar(self.ty(0)) && has_targets
            }
            Op::Return => match self.ir.functions[self.function].return_type {
                TypeId::VOID => gives_nothing && count == 0,
                ty => gives_nothing && count == 1 && self.same(ty, self.ty(0)),
            },
            Op::IsHelper => result == TypeId::BOOL,
            _ => gives_nothing && self.all_are(TypeId::BOOL),
        }
    }

    fn call(&self) -> bool {
        let ir = self.ir;
        if self.operands[0].kind != OperandKind::Function {
            return false;
        }
        let callee = self.operands[0].function();
        let Function { first_block, return_type, .. } = ir.functions[callee];
        if return_type != self.result && !self.same(return_type, self.result) || callee == ir.shader.entry {
            return false;
        }
        // A whole module may import a function.
        let Some(block) = first_block.get() else { return ir.target.has_calls };
        let mut parameters = ir.insts(block).take_while(|&inst| ir.op(inst) == Op::Parameter);
        let mut fits =
            |at| parameters.next().is_some_and(|parameter| self.same(ir.result_type(parameter), self.ty(at)));
        (1..self.operands.len()).all(&mut fits) && parameters.next().is_none()
    }

    /// Whether two types differ only in their decorations.
    fn match_logically(&self, left: TypeId, right: TypeId) -> bool {
        let reduce = |left, right| self.same(left, right).then_some((left, left));
        self.ir.types.have_one_shape(left, right, reduce) && self.unsized_types.is_value_type(left)
    }

    fn has_one_operand_for_each_part(&self) -> bool {
        let (types, count) = (&*self.ir.types, self.operands.len());
        let is_open = matches!(types.get(self.result), Type::Array { length: Length::Specialized(_), .. });
        let fits = |at| types.part(self.result, at as u32).is_some_and(|part| self.same(part, self.ty(at)));
        self.unsized_types.is_value_type(self.result)
            && (is_open || types.part_count(self.result) == Some(count as u32))
            && (0..count).all(fits)
    }

    /// The type that the literals from `first` on select in the operand before them.
    #[inline(always)]
    fn selected(&self, first: usize) -> Option<TypeId> {
        let types = &*self.ir.types;
        let mut ty = Some(self.ty(first - 1)).filter(|&ty| self.unsized_types.is_value_type(ty))?;
        for position in first..self.operands.len() {
            let index = self.literal(position)?;
            ty = match ty.is_vector() {
                true => (index < ty.lanes()).then_some(ty.component()),
                false => {
                    types.part(ty, index).filter(|_| types.part_count(ty).is_none_or(|count| index < count))
                }
            }?;
        }
        Some(ty)
    }

    #[inline(always)]
    fn composite(&self) -> bool {
        let (result, first, second) = (self.result, self.ty(0), self.ty(1));
        let is_of_result =
            |ty: TypeId| (ty.is_scalar() || ty.is_vector()) && ty.component() == result.component();
        let are_integers = is_integer_scalar(first) && is_integer_scalar(result);
        match self.op {
            Op::Construct if result.is_vector() => {
                let lanes = (0..self.operands.len()).map(|position| self.ty(position).lanes());
                self.all(is_of_result) && lanes.sum::<u32>() == result.lanes()
            }
            Op::Construct => self.has_one_operand_for_each_part(),
            Op::Extract => self.selected(1).is_some_and(|part| self.same(part, result)),
            Op::Insert => result == second && self.selected(2).is_some_and(|part| self.same(part, first)),
            Op::Shuffle => {
                let is_lane = |lane| lane < first.lanes() + second.lanes() || lane == u32::MAX;
                [result, first, second].into_iter().all(|ty| ty.is_vector() && is_of_result(ty))
                    && self.operands.len() == 2 + result.lanes() as usize
                    && (2..self.operands.len()).all(|position| self.literal(position).is_some_and(is_lane))
            }
            Op::ExtractDynamic => {
                first.is_vector() && result == first.component() && is_integer_scalar(second)
            }
            Op::InsertDynamic => {
                let is_indexed = first.is_vector() && is_integer_scalar(self.ty(2));
                is_indexed && (result, second) == (first, first.component())
            }
            Op::Select => {
                (first == TypeId::BOOL || result.is_vector() && first == result.with_component(TypeId::BOOL))
                    && self.unsized_types.is_value_type(result)
                    && self.same(result, second)
                    && self.same(result, self.ty(2))
            }
            Op::Bitcast => self.bit_size(result).is_some() && self.bit_size(result) == self.bit_size(first),
            Op::Join => {
                let width = u64::from(first.bits()) * self.operands.len() as u64;
                are_integers && self.all_are(first) && width == result.bits().into()
            }
            _ => are_integers && self.ir.immediate(self.inst) < first.bits() / result.bits(),
        }
    }

    fn bit_size(&self, ty: TypeId) -> Option<u32> {
        match self.ir.types.as_pointer(ty) {
            Some((class, _)) => self.has_addresses(class).then_some(64),
            None => (is_integer(ty) || is_float(ty)).then(|| ty.bits() * ty.lanes()),
        }
    }

    /// The two members of the result.
    fn result_pair(&self) -> (TypeId, TypeId) {
        match self.ir.types.members(self.result) {
            [first, second] => (first.ty, second.ty),
            _ => (TypeId::VOID, TypeId::VOID),
        }
    }

    #[inline(always)]
    fn integer(&self) -> bool {
        let (result, first) = (self.result, self.ty(0));
        let has_result_lanes = |ty: TypeId| ty.lanes() == result.lanes();
        let are_scalars =
            |from| (from..self.operands.len()).all(|position| is_integer_scalar(self.ty(position)));
        let converts =
            |from: fn(_) -> _, to: fn(_) -> _| from(first) && to(result) && has_result_lanes(first);
        match self.op {
            Op::FToU | Op::FToS => converts(is_float, is_integer),
            Op::SToF | Op::UToF => converts(is_integer, is_float),
            Op::UConvert | Op::SConvert | Op::BitCount => converts(is_integer, is_integer),
            Op::FindLsb | Op::FindSMsb | Op::FindUMsb if self.ir.shader.phase == Phase::Scalar => {
                is_integer(result) && is_integer_scalar(first)
            }
            Op::FConvert => converts(is_float, is_float) && self.ir.immediate(self.inst) <= 4,
            Op::Quantize => is_float(result) && result.bits() == 32 && first == result,
            Op::Shl | Op::UShr | Op::SShr => {
                are_alike(result, first) && is_integer(self.ty(1)) && has_result_lanes(self.ty(1))
            }
            Op::BitInsert => are_alike(result, first) && are_alike(result, self.ty(1)) && are_scalars(2),
            Op::SBitExtract | Op::UBitExtract => are_alike(result, first) && are_scalars(1),
            Op::AddCarry | Op::SubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let (low, high) = self.result_pair();
                low == high && self.all(|ty| are_alike(low, ty))
            }
            op if op >= Op::SDot => {
                let values = usize::from(op.info().least_operands);
                let is_packed = is_integers(first, 32, 1) && self.literal(values) == Some(0);
                is_integer_scalar(result)
                    && are_alike(first, self.ty(1))
                    && (values == 2 || self.ty(2) == result)
                    && self.operands.len() == values + usize::from(is_packed)
                    && (is_packed || first.is_vector() && first.bits() <= result.bits())
            }
            _ => self.all(|ty| are_alike(result, ty)),
        }
    }

    fn logical(&self) -> bool {
        let (result, first) = (self.result, self.ty(0));
        let compares = result == first.with_component(TypeId::BOOL);
        match self.op {
            Op::Any | Op::All => result == TypeId::BOOL && first.is_bool() && first.is_vector(),
            op if op <= Op::LogicalNot => result.is_bool() && self.all_are(result),
            op if op <= Op::SLe => compares && are_alike(first, self.ty(1)),
            _ => compares && is_float(first) && self.all_are(first),
        }
    }

    #[inline(always)]
    fn float(&self) -> bool {
        let (result, first) = (self.result, self.ty(0));
        let is_exponent = |ty: TypeId| is_integer(ty) && ty.lanes() == first.lanes();
        is_float(first)
            && match self.op {
                Op::Ldexp => result == first && is_exponent(self.ty(1)),
                Op::Modf => result == first && self.written(1) == Some(first),
                Op::Frexp => result == first && self.written(1).is_some_and(is_exponent),
                Op::ModfStruct => self.result_pair() == (first, first),
                Op::FrexpStruct => self.result_pair().0 == first && is_exponent(self.result_pair().1),
                Op::FrexpExponent => is_exponent(result),
                _ => self.all_are(result),
            }
    }

    fn geometry(&self) -> bool {
        let (result, first, second) = (self.result, self.ty(0), self.ty(1));
        let is_matrix = |ty: TypeId| ty.is_float() && ty.is_matrix();
        let is_vector = |ty: TypeId| ty.is_float() && ty.is_vector();
        let row = |matrix: TypeId| matrix.with_lanes(matrix.columns());
        let is_square = is_matrix(first) && first.lanes() == first.columns();
        let is_word = |ty| is_integers(ty, 32, 1);
        let floats = |lanes| TypeId::F32.with_lanes(lanes);
        match self.op {
            Op::VectorTimesScalar => is_vector(result) && (first, second) == (result, result.component()),
            Op::MatrixTimesScalar => is_matrix(result) && (first, second) == (result, result.component()),
            Op::VectorTimesMatrix => is_matrix(second) && (first, result) == (second.column(), row(second)),
            Op::MatrixTimesVector => is_matrix(first) && (second, result) == (row(first), first.column()),
            Op::MatrixTimesMatrix => {
                is_matrix(first)
                    && is_matrix(second)
                    && (second.column(), result) == (row(first), first.with_columns(second.columns()))
            }
            Op::OuterProduct => is_matrix(result) && (first, second) == (result.column(), row(result)),
            Op::Transpose => is_matrix(first) && result == row(first).with_columns(first.lanes()),
            Op::Determinant => is_square && result == first.component(),
            Op::MatrixInverse => is_square && result == first,
            Op::Dot => is_vector(first) && second == first && result == first.component(),
            Op::Length | Op::Distance => {
                is_float(first) && self.all_are(first) && result == first.component()
            }
            Op::Cross => is_vector(result) && result.lanes() == 3 && self.all_are(result),
            Op::Refract => {
                is_float(result) && (first, second) == (result, result) && is_float_scalar(self.ty(2))
            }
            Op::PackSnorm4x8 | Op::PackUnorm4x8 => is_word(result) && first == floats(4),
            Op::PackSnorm2x16 | Op::PackUnorm2x16 | Op::PackHalf2x16 => is_word(result) && first == floats(2),
            Op::PackDouble2x32 => result == TypeId::F64 && is_integers(first, 32, 2),
            Op::UnpackSnorm4x8 | Op::UnpackUnorm4x8 => is_word(first) && result == floats(4),
            Op::UnpackSnorm2x16 | Op::UnpackUnorm2x16 | Op::UnpackHalf2x16 => {
                is_word(first) && result == floats(2)
            }
            Op::UnpackDouble2x32 => first == TypeId::F64 && is_integers(result, 32, 2),
            _ => is_float(result) && self.all_are(result),
        }
    }

    fn interpolation(&self) -> bool {
        let where_ = self.ty(1);
        is_float(self.result)
            && self.ir.types.as_pointer(self.ty(0)) == Some((StorageClass::Input, self.result))
            && match self.op {
                Op::InterpolateAtSample => is_integers(where_, 32, 1),
                Op::InterpolateAtOffset => is_float(where_) && where_.lanes() == 2,
                _ => true,
            }
    }

    fn subgroup(&self) -> bool {
        let (result, first) = (self.result, self.ty(1));
        let is_data = |ty: TypeId| ty.is_scalar() || ty.is_vector();
        let is_ballot = |ty| is_integers(ty, 32, 4);
        let moves = is_data(result) && first == result;
        self.is_scope(0)
            && match self.op {
                Op::Elect => result == TypeId::BOOL,
                Op::VoteAll | Op::VoteAny => (result, first) == (TypeId::BOOL, TypeId::BOOL),
                Op::VoteEqual => result == TypeId::BOOL && is_data(first),
                Op::BroadcastFirst => moves,
                Op::Ballot => is_ballot(result) && first == TypeId::BOOL,
                Op::InverseBallot => result == TypeId::BOOL && is_ballot(first),
                Op::BallotBit => result == TypeId::BOOL && is_ballot(first) && is_integer_scalar(self.ty(2)),
                Op::BallotCount => {
                    let is_scan = matches!(self.literal(1), Some(0..=2));
                    is_integer_scalar(result) && is_scan && is_ballot(self.ty(2))
                }
                Op::BallotLsb | Op::BallotMsb => is_integer_scalar(result) && is_ballot(first),
                Op::LaneRotate if self.operands.len() != 3 && !self.ends_with_cluster_size() => false,
                Op::QuadSwap => {
                    moves && self.is_constant_integer(2) && self.number(2).is_none_or(|way| way < 3)
                }
                op if op <= Op::QuadBroadcast => moves && is_integer_scalar(self.ty(2)),
                _ => self.reduction(),
            }
    }

    fn ends_with_cluster_size(&self) -> bool {
        self.operands.len() == 4
            && self.is_constant_integer(3)
            && self.number(3).is_none_or(u64::is_power_of_two)
    }

    fn reduction(&self) -> bool {
        use spirv::GroupOperation::*;
        let has_type = match self.op {
            Op::GroupFAdd | Op::GroupFMul | Op::GroupFMin | Op::GroupFMax => is_float(self.result),
            op if op >= Op::GroupLogicalAnd => self.result.is_bool(),
            _ => is_integer(self.result),
        };
        has_type
            && self.ty(2) == self.result
            && match self.literal(1).and_then(spirv::GroupOperation::from_u32) {
                Some(Reduce | InclusiveScan | ExclusiveScan) => self.operands.len() == 3,
                Some(ClusteredReduce) => self.ends_with_cluster_size(),
                Some(_partitioned) => self.operands.len() == 4 && is_integers(self.ty(3), 32, 4),
                None => false,
            }
    }
}
