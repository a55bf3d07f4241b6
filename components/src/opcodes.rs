//! The common opcodes, one row each.
//!
//! An opcode with a SPIR-V or GLSL.std.450 counterpart means what that instruction means and takes
//! its operands in the same order: ids as values, and literals and masks as literals.

use bitflags::bitflags;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Op(pub u16);

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The result depends on the operands alone, and nothing else happens.
        const PURE = 1;
        /// Each component of the result depends on that component of each vector operand.
        const COMPONENTWISE = 1 << 1;
        /// The first two operands can swap.
        const COMMUTATIVE = 1 << 2;
        /// It carries float permissions.
        const FLOAT = 1 << 3;
        /// Its float operands can take the target's modifiers.
        const FLOAT_SOURCES = 1 << 4;
        /// Its result can saturate and take a factor.
        const FLOAT_RESULT = 1 << 5;
        /// Its operands can take the target's integer modifiers.
        const INTEGER_SOURCES = 1 << 6;
        /// It reads memory or state that may change.
        const READS = 1 << 7;
        /// It has an effect, so it stays even if nothing uses its result.
        const EFFECT = 1 << 8;
        /// It depends on which other lanes run it, so it may not move to other control flow.
        const CONVERGENT = 1 << 9;
        /// It needs the whole quad.
        const DERIVATIVE = 1 << 10;
        const TERMINATOR = 1 << 11;
        /// It is pure, and no operand value can make it trap or give it undefined behaviour: at worst its
        /// result is undefined. Only such an instruction may run where the shader did not ask for it.
        const SPECULABLE = 1 << 12;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Core(spirv::Op),
    Glsl(spirv::GlslStd450Op),
    Own,
}

#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub spelling: Spelling,
    pub least_operands: u8,
    /// More operands may follow.
    pub variadic: bool,
    pub traits: Traits,
}

const fn all(first: Traits, second: Traits) -> Traits {
    first.union(second)
}

const PLAIN: Traits = Traits::empty();
const PURE: Traits = Traits::PURE;
const SAFE: Traits = all(PURE, Traits::SPECULABLE);
const LANES: Traits = all(SAFE, Traits::COMPONENTWISE);
const LANES_SWAP: Traits = all(LANES, Traits::COMMUTATIVE);
const INTEGER: Traits = all(LANES, Traits::INTEGER_SOURCES);
const INTEGER_SWAP: Traits = all(INTEGER, Traits::COMMUTATIVE);
const DIVIDE: Traits = LANES.difference(Traits::SPECULABLE);
const GEOMETRY: Traits = all(SAFE, Traits::FLOAT);
const FORMULA: Traits = all(LANES, Traits::FLOAT);
const FROM_FLOAT: Traits = all(FORMULA, Traits::FLOAT_SOURCES);
/// SPIR-V makes the behaviour undefined if the number is out of range.
const TO_INTEGER: Traits = FROM_FLOAT.difference(Traits::SPECULABLE);
const COMPARE_SWAP: Traits = all(FROM_FLOAT, Traits::COMMUTATIVE);
const FLOAT: Traits = all(FROM_FLOAT, Traits::FLOAT_RESULT);
const FLOAT_SWAP: Traits = all(FLOAT, Traits::COMMUTATIVE);
const READS: Traits = Traits::READS;
const EFFECT: Traits = all(Traits::EFFECT, READS);
const GROUP: Traits = Traits::CONVERGENT;
const QUAD: Traits = all(GROUP, Traits::DERIVATIVE);
const BARRIER: Traits = all(EFFECT, GROUP);
const END: Traits = all(Traits::EFFECT, Traits::TERMINATOR);

macro_rules! opcodes {
    (@spelling own) => { Spelling::Own };
    (@spelling core $name:ident) => { Spelling::Core(spirv::Op::$name) };
    (@spelling glsl $name:ident) => { Spelling::Glsl(spirv::GlslStd450Op::$name) };
    (@variadic) => { false };
    (@variadic more) => { true };
    ($($(#[$doc:meta])* $op:ident $text:literal [$($spelling:ident)+] $least:literal $(or $more:ident)?, $traits:expr;)*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Numbering { $($op),* }

        // Opcodes read as the variants of an enum that each target extends.
        #[allow(non_upper_case_globals)]
        impl Op {
            $($(#[$doc])* pub const $op: Op = Op(Numbering::$op as u16);)*
        }

        pub const COMMON_OPCODES: &[OpInfo] = &[$(OpInfo {
            name: $text,
            spelling: opcodes!(@spelling $($spelling)+),
            least_operands: $least,
            variadic: opcodes!(@variadic $($more)?),
            traits: $traits,
        }),*];
    };
}

opcodes! {
    /// What a removed instruction turns into.
    Nop "nop" [own] 0, PURE;
    /// The immediate is its SPIR-V opcode. Its result may be void, or absent.
    Opaque "opaque" [own] 0 or more, BARRIER;
    /// An opaque instruction that is known to have no effect and to read no memory.
    OpaquePure "opaque_pure" [own] 0 or more, PURE;
    /// An opaque terminator that leaves the shader.
    OpaqueExit "opaque_exit" [own] 0 or more, all(END, READS);
    /// Non-semantic debug information, opaque like the others. It keeps no variable in memory.
    Debug "debug" [own] 0 or more, Traits::EFFECT;
    /// A global whose value is not known until pipeline creation. The immediate is its SPIR-V opcode.
    Specialized "specialized" [own] 0 or more, PLAIN;
    /// An interned constant in no block, with one constant or undef for each part.
    Composite "composite" [own] 0 or more, SAFE;
    Parameter "parameter" [core FunctionParameter] 0, Traits::EFFECT;
    /// Its one optional operand is the initialiser; the immediate names its decorations.
    Variable "variable" [own] 0 or more, PLAIN;
    Copy "copy" [core CopyObject] 1, SAFE;
    CopyLogical "copy_logical" [core CopyLogical] 1, SAFE;
    /// Pairs of a value and a predecessor, each predecessor once.
    Phi "phi" [core Phi] 0 or more, PLAIN;
    Call "call" [core FunctionCall] 1 or more, BARRIER;

    Branch "branch" [core Branch] 1, END;
    BranchIf "branch_if" [core BranchConditional] 3 or more, END;
    /// The selector, the default, then pairs of a constant value and a block.
    Switch "switch" [own] 2 or more, END;
    /// With the returned value, if any.
    Return "return" [own] 0 or more, END;
    /// The immediate is 1 for `OpTerminateInvocation`, and 0 for `OpKill`.
    Kill "kill" [own] 0, END;
    Unreachable "unreachable" [core Unreachable] 0, END;
    /// Ends the invocation if its operand is true. The immediate is as for `Kill`.
    KillIf "kill_if" [own] 1, EFFECT;
    Demote "demote" [core DemoteToHelperInvocation] 0, EFFECT;
    DemoteIf "demote_if" [own] 1, EFFECT;
    IsHelper "is_helper" [core IsHelperInvocationEXT] 0, READS;

    Load "load" [core Load] 1 or more, READS;
    Store "store" [core Store] 2 or more, EFFECT;
    /// The immediate is 1 for `OpInBoundsAccessChain`.
    AccessChain "access_chain" [core AccessChain] 1 or more, PURE;
    PointerAccessChain "pointer_access_chain" [core PtrAccessChain] 2 or more, PURE;
    ArrayLength "array_length" [core ArrayLength] 2, PURE;
    PointerToInteger "pointer_to_integer" [core ConvertPtrToU] 1, SAFE;
    IntegerToPointer "integer_to_pointer" [core ConvertUToPtr] 1, PURE;
    ControlBarrier "control_barrier" [core ControlBarrier] 3, BARRIER;
    MemoryBarrier "memory_barrier" [core MemoryBarrier] 2, EFFECT;
    AtomicLoad "atomic_load" [core AtomicLoad] 3, EFFECT;
    AtomicStore "atomic_store" [core AtomicStore] 4, EFFECT;
    AtomicExchange "atomic_exchange" [core AtomicExchange] 4, EFFECT;
    AtomicCompareExchange "atomic_compare_exchange" [core AtomicCompareExchange] 6, EFFECT;
    AtomicIncrement "atomic_increment" [core AtomicIIncrement] 3, EFFECT;
    AtomicDecrement "atomic_decrement" [core AtomicIDecrement] 3, EFFECT;
    AtomicAdd "atomic_add" [core AtomicIAdd] 4, EFFECT;
    AtomicSub "atomic_sub" [core AtomicISub] 4, EFFECT;
    AtomicSMin "atomic_smin" [core AtomicSMin] 4, EFFECT;
    AtomicUMin "atomic_umin" [core AtomicUMin] 4, EFFECT;
    AtomicSMax "atomic_smax" [core AtomicSMax] 4, EFFECT;
    AtomicUMax "atomic_umax" [core AtomicUMax] 4, EFFECT;
    AtomicAnd "atomic_and" [core AtomicAnd] 4, EFFECT;
    AtomicOr "atomic_or" [core AtomicOr] 4, EFFECT;
    AtomicXor "atomic_xor" [core AtomicXor] 4, EFFECT;
    AtomicFAdd "atomic_fadd" [core AtomicFAddEXT] 4, EFFECT;
    AtomicFMin "atomic_fmin" [core AtomicFMinEXT] 4, EFFECT;
    AtomicFMax "atomic_fmax" [core AtomicFMaxEXT] 4, EFFECT;

    /// Scalar phase. Loads a scalar. Its three operands are a place: a variable, the index in its
    /// descriptor array (0 without one) and a byte offset; or a 64-bit address, 0 and a byte offset.
    /// The immediate adds to the offset, modulo 2^32.
    LoadAt "load_at" [own] 3, READS;
    /// Scalar phase. A place as for `LoadAt`, and the scalar to store.
    StoreAt "store_at" [own] 4, EFFECT;
    /// Scalar phase. A place as for `LoadAt`, the number of an `Atomic*` opcode as a literal, its value
    /// and, to compare and exchange, the comparator. It orders no other access.
    AtomicAt "atomic_at" [own] 5 or more, EFFECT;
    /// Scalar phase. The size in bytes of a buffer, given as a variable and a descriptor index.
    BufferSize "buffer_size" [own] 2, PURE;
    /// Scalar phase. An input at a place as for `LoadAt`, interpolated elsewhere: with no more operands at
    /// the centroid, with one at that sample, and with two at that offset.
    InterpolateAt "interpolate_at" [own] 3 or more, QUAD;
    /// Reads a scalar from an array of scalars that is one wide value, at an index plus the immediate.
    /// Out of range, the result is undefined.
    IndexedRead "indexed_read" [own] 2, PURE;
    /// The array (first operand) with the element at the index (second) plus the immediate replaced
    /// by the third. Out of range, any of its elements may be replaced, or none.
    IndexedWrite "indexed_write" [own] 3, PURE;

    Construct "construct" [core CompositeConstruct] 0 or more, SAFE;
    Extract "extract" [core CompositeExtract] 1 or more, SAFE;
    Insert "insert" [core CompositeInsert] 2 or more, SAFE;
    Shuffle "shuffle" [core VectorShuffle] 2 or more, SAFE;
    ExtractDynamic "extract_dynamic" [core VectorExtractDynamic] 2, PURE;
    InsertDynamic "insert_dynamic" [core VectorInsertDynamic] 3, PURE;
    Select "select" [core Select] 3, LANES;
    Bitcast "bitcast" [core Bitcast] 1, SAFE;
    /// Scalar phase. An integer made of narrower ones of one width, the lowest first.
    Join "join" [own] 2 or more, SAFE;
    /// Scalar phase. The part of an integer that the immediate counts, in units of the result's width.
    Part "part" [own] 1, SAFE;

    FToU "f_to_u" [core ConvertFToU] 1, TO_INTEGER;
    FToS "f_to_s" [core ConvertFToS] 1, TO_INTEGER;
    SToF "s_to_f" [core ConvertSToF] 1, FORMULA;
    UToF "u_to_f" [core ConvertUToF] 1, FORMULA;
    UConvert "uconvert" [core UConvert] 1, LANES;
    SConvert "sconvert" [core SConvert] 1, LANES;
    /// The immediate is 0, or one more than its `FPRoundingMode`.
    FConvert "fconvert" [core FConvert] 1, FROM_FLOAT;
    Quantize "quantize" [core QuantizeToF16] 1, FORMULA;

    INeg "ineg" [core SNegate] 1, LANES;
    IAdd "iadd" [core IAdd] 2, INTEGER_SWAP;
    ISub "isub" [core ISub] 2, INTEGER;
    IMul "imul" [core IMul] 2, INTEGER_SWAP;
    /// The upper half of the double-width product.
    UMulHigh "umul_high" [own] 2, LANES_SWAP;
    SMulHigh "smul_high" [own] 2, LANES_SWAP;
    UDiv "udiv" [core UDiv] 2, DIVIDE;
    SDiv "sdiv" [core SDiv] 2, DIVIDE;
    UMod "umod" [core UMod] 2, DIVIDE;
    SRem "srem" [core SRem] 2, DIVIDE;
    SMod "smod" [core SMod] 2, DIVIDE;
    AddCarry "add_carry" [core IAddCarry] 2, SAFE;
    SubBorrow "sub_borrow" [core ISubBorrow] 2, SAFE;
    UMulExtended "umul_extended" [core UMulExtended] 2, SAFE;
    SMulExtended "smul_extended" [core SMulExtended] 2, SAFE;
    IAbs "iabs" [glsl SAbs] 1, LANES;
    ISign "isign" [glsl SSign] 1, LANES;
    UMin "umin" [glsl UMin] 2, LANES_SWAP;
    SMin "smin" [glsl SMin] 2, LANES_SWAP;
    UMax "umax" [glsl UMax] 2, LANES_SWAP;
    SMax "smax" [glsl SMax] 2, LANES_SWAP;
    UClamp "uclamp" [glsl UClamp] 3, LANES;
    SClamp "sclamp" [glsl SClamp] 3, LANES;
    Shl "shl" [core ShiftLeftLogical] 2, LANES;
    UShr "ushr" [core ShiftRightLogical] 2, LANES;
    SShr "sshr" [core ShiftRightArithmetic] 2, LANES;
    And "and" [core BitwiseAnd] 2, LANES_SWAP;
    Or "or" [core BitwiseOr] 2, LANES_SWAP;
    Xor "xor" [core BitwiseXor] 2, LANES_SWAP;
    Not "not" [core Not] 1, LANES;
    BitInsert "bit_insert" [core BitFieldInsert] 4, LANES;
    SBitExtract "sbit_extract" [core BitFieldSExtract] 3, LANES;
    UBitExtract "ubit_extract" [core BitFieldUExtract] 3, LANES;
    BitReverse "bit_reverse" [core BitReverse] 1, LANES;
    BitCount "bit_count" [core BitCount] 1, LANES;
    FindLsb "find_lsb" [glsl FindILsb] 1, LANES;
    FindSMsb "find_smsb" [glsl FindSMsb] 1, LANES;
    FindUMsb "find_umsb" [glsl FindUMsb] 1, LANES;
    SDot "sdot" [core SDot] 2 or more, SAFE;
    UDot "udot" [core UDot] 2 or more, SAFE;
    SUDot "sudot" [core SUDot] 2 or more, SAFE;
    SDotSaturate "sdot_saturate" [core SDotAccSat] 3 or more, SAFE;
    UDotSaturate "udot_saturate" [core UDotAccSat] 3 or more, SAFE;
    SUDotSaturate "sudot_saturate" [core SUDotAccSat] 3 or more, SAFE;

    LogicalEq "logical_eq" [core LogicalEqual] 2, LANES_SWAP;
    LogicalNe "logical_ne" [core LogicalNotEqual] 2, LANES_SWAP;
    LogicalOr "logical_or" [core LogicalOr] 2, LANES_SWAP;
    LogicalAnd "logical_and" [core LogicalAnd] 2, LANES_SWAP;
    LogicalNot "logical_not" [core LogicalNot] 1, LANES;
    Any "any" [core Any] 1, SAFE;
    All "all" [core All] 1, SAFE;
    IEq "ieq" [core IEqual] 2, LANES_SWAP;
    INe "ine" [core INotEqual] 2, LANES_SWAP;
    UGt "ugt" [core UGreaterThan] 2, LANES;
    SGt "sgt" [core SGreaterThan] 2, LANES;
    UGe "uge" [core UGreaterThanEqual] 2, LANES;
    SGe "sge" [core SGreaterThanEqual] 2, LANES;
    ULt "ult" [core ULessThan] 2, LANES;
    SLt "slt" [core SLessThan] 2, LANES;
    ULe "ule" [core ULessThanEqual] 2, LANES;
    SLe "sle" [core SLessThanEqual] 2, LANES;
    FEq "feq" [core FOrdEqual] 2, COMPARE_SWAP;
    FNe "fne" [core FOrdNotEqual] 2, COMPARE_SWAP;
    FLt "flt" [core FOrdLessThan] 2, FROM_FLOAT;
    FGt "fgt" [core FOrdGreaterThan] 2, FROM_FLOAT;
    FLe "fle" [core FOrdLessThanEqual] 2, FROM_FLOAT;
    FGe "fge" [core FOrdGreaterThanEqual] 2, FROM_FLOAT;
    FUnordEq "funord_eq" [core FUnordEqual] 2, COMPARE_SWAP;
    FUnordNe "funord_ne" [core FUnordNotEqual] 2, COMPARE_SWAP;
    FUnordLt "funord_lt" [core FUnordLessThan] 2, FROM_FLOAT;
    FUnordGt "funord_gt" [core FUnordGreaterThan] 2, FROM_FLOAT;
    FUnordLe "funord_le" [core FUnordLessThanEqual] 2, FROM_FLOAT;
    FUnordGe "funord_ge" [core FUnordGreaterThanEqual] 2, FROM_FLOAT;
    IsNan "is_nan" [core IsNan] 1, FORMULA;
    IsInf "is_inf" [core IsInf] 1, FORMULA;

    FNeg "fneg" [core FNegate] 1, FORMULA;
    FAbs "fabs" [glsl FAbs] 1, FORMULA;
    FAdd "fadd" [core FAdd] 2, FLOAT_SWAP;
    FSub "fsub" [core FSub] 2, FLOAT;
    FMul "fmul" [core FMul] 2, FLOAT_SWAP;
    /// Fused or not, as the target likes; but without `CONTRACT` always fused.
    Fma "fma" [glsl Fma] 3, FLOAT_SWAP;
    FDiv "fdiv" [core FDiv] 2, FORMULA;
    FRem "frem" [core FRem] 2, FORMULA;
    FMod "fmod" [core FMod] 2, FORMULA;
    Reciprocal "reciprocal" [own] 1, FLOAT;
    Sqrt "sqrt" [glsl Sqrt] 1, FLOAT;
    InverseSqrt "inverse_sqrt" [glsl InverseSqrt] 1, FLOAT;
    Round "round" [glsl Round] 1, FORMULA;
    RoundEven "round_even" [glsl RoundEven] 1, FLOAT;
    Trunc "trunc" [glsl Trunc] 1, FLOAT;
    Floor "floor" [glsl Floor] 1, FLOAT;
    Ceil "ceil" [glsl Ceil] 1, FLOAT;
    Fract "fract" [glsl Fract] 1, FLOAT;
    FSign "fsign" [glsl FSign] 1, FORMULA;
    FMin "fmin" [glsl FMin] 2, FLOAT_SWAP;
    FMax "fmax" [glsl FMax] 2, FLOAT_SWAP;
    FClamp "fclamp" [glsl FClamp] 3, FLOAT;
    NMin "nmin" [glsl NMin] 2, FLOAT_SWAP;
    NMax "nmax" [glsl NMax] 2, FLOAT_SWAP;
    NClamp "nclamp" [glsl NClamp] 3, FORMULA;
    Mix "mix" [glsl FMix] 3, FORMULA;
    Step "step" [glsl Step] 2, FORMULA;
    SmoothStep "smooth_step" [glsl SmoothStep] 3, FORMULA;
    Radians "radians" [glsl Radians] 1, FORMULA;
    Degrees "degrees" [glsl Degrees] 1, FORMULA;
    /// The sine of an angle that is given in whole turns.
    SinTurns "sin_turns" [own] 1, FLOAT;
    CosTurns "cos_turns" [own] 1, FLOAT;
    Sin "sin" [glsl Sin] 1, FORMULA;
    Cos "cos" [glsl Cos] 1, FORMULA;
    Tan "tan" [glsl Tan] 1, FORMULA;
    Asin "asin" [glsl Asin] 1, FORMULA;
    Acos "acos" [glsl Acos] 1, FORMULA;
    Atan "atan" [glsl Atan] 1, FORMULA;
    Atan2 "atan2" [glsl Atan2] 2, FORMULA;
    Sinh "sinh" [glsl Sinh] 1, FORMULA;
    Cosh "cosh" [glsl Cosh] 1, FORMULA;
    Tanh "tanh" [glsl Tanh] 1, FORMULA;
    Asinh "asinh" [glsl Asinh] 1, FORMULA;
    Acosh "acosh" [glsl Acosh] 1, FORMULA;
    Atanh "atanh" [glsl Atanh] 1, FORMULA;
    Pow "pow" [glsl Pow] 2, FORMULA;
    Exp "exp" [glsl Exp] 1, FORMULA;
    Log "log" [glsl Log] 1, FORMULA;
    Exp2 "exp2" [glsl Exp2] 1, FLOAT;
    Log2 "log2" [glsl Log2] 1, FLOAT;
    Ldexp "ldexp" [glsl Ldexp] 2, FORMULA;
    Modf "modf" [glsl Modf] 2, all(EFFECT, Traits::FLOAT);
    ModfStruct "modf_struct" [glsl ModfStruct] 1, GEOMETRY;
    Frexp "frexp" [glsl Frexp] 2, all(EFFECT, Traits::FLOAT);
    FrexpStruct "frexp_struct" [glsl FrexpStruct] 1, GEOMETRY;
    FrexpMantissa "frexp_mantissa" [own] 1, FORMULA;
    FrexpExponent "frexp_exponent" [own] 1, FORMULA;

    VectorTimesScalar "vector_times_scalar" [core VectorTimesScalar] 2, FORMULA;
    MatrixTimesScalar "matrix_times_scalar" [core MatrixTimesScalar] 2, GEOMETRY;
    VectorTimesMatrix "vector_times_matrix" [core VectorTimesMatrix] 2, GEOMETRY;
    MatrixTimesVector "matrix_times_vector" [core MatrixTimesVector] 2, GEOMETRY;
    MatrixTimesMatrix "matrix_times_matrix" [core MatrixTimesMatrix] 2, GEOMETRY;
    OuterProduct "outer_product" [core OuterProduct] 2, GEOMETRY;
    Transpose "transpose" [core Transpose] 1, SAFE;
    Determinant "determinant" [glsl Determinant] 1, GEOMETRY;
    MatrixInverse "matrix_inverse" [glsl MatrixInverse] 1, GEOMETRY;
    Dot "dot" [core Dot] 2, all(GEOMETRY, Traits::COMMUTATIVE);
    Length "length" [glsl Length] 1, GEOMETRY;
    Distance "distance" [glsl Distance] 2, GEOMETRY;
    Cross "cross" [glsl Cross] 2, GEOMETRY;
    Normalize "normalize" [glsl Normalize] 1, GEOMETRY;
    FaceForward "face_forward" [glsl FaceForward] 3, GEOMETRY;
    Reflect "reflect" [glsl Reflect] 2, GEOMETRY;
    Refract "refract" [glsl Refract] 3, GEOMETRY;
    PackSnorm4x8 "pack_snorm4x8" [glsl PackSnorm4x8] 1, GEOMETRY;
    PackUnorm4x8 "pack_unorm4x8" [glsl PackUnorm4x8] 1, GEOMETRY;
    PackSnorm2x16 "pack_snorm2x16" [glsl PackSnorm2x16] 1, GEOMETRY;
    PackUnorm2x16 "pack_unorm2x16" [glsl PackUnorm2x16] 1, GEOMETRY;
    PackHalf2x16 "pack_half2x16" [glsl PackHalf2x16] 1, GEOMETRY;
    PackDouble2x32 "pack_double2x32" [glsl PackDouble2x32] 1, SAFE;
    UnpackSnorm4x8 "unpack_snorm4x8" [glsl UnpackSnorm4x8] 1, GEOMETRY;
    UnpackUnorm4x8 "unpack_unorm4x8" [glsl UnpackUnorm4x8] 1, GEOMETRY;
    UnpackSnorm2x16 "unpack_snorm2x16" [glsl UnpackSnorm2x16] 1, GEOMETRY;
    UnpackUnorm2x16 "unpack_unorm2x16" [glsl UnpackUnorm2x16] 1, GEOMETRY;
    UnpackHalf2x16 "unpack_half2x16" [glsl UnpackHalf2x16] 1, GEOMETRY;
    UnpackDouble2x32 "unpack_double2x32" [glsl UnpackDouble2x32] 1, SAFE;

    Dx "dx" [core DPdx] 1, QUAD;
    Dy "dy" [core DPdy] 1, QUAD;
    Fwidth "fwidth" [core Fwidth] 1, QUAD;
    DxFine "dx_fine" [core DPdxFine] 1, QUAD;
    DyFine "dy_fine" [core DPdyFine] 1, QUAD;
    FwidthFine "fwidth_fine" [core FwidthFine] 1, QUAD;
    DxCoarse "dx_coarse" [core DPdxCoarse] 1, QUAD;
    DyCoarse "dy_coarse" [core DPdyCoarse] 1, QUAD;
    FwidthCoarse "fwidth_coarse" [core FwidthCoarse] 1, QUAD;
    InterpolateAtCentroid "interpolate_at_centroid" [glsl InterpolateAtCentroid] 1, all(QUAD, READS);
    InterpolateAtSample "interpolate_at_sample" [glsl InterpolateAtSample] 2, all(QUAD, READS);
    InterpolateAtOffset "interpolate_at_offset" [glsl InterpolateAtOffset] 2, all(QUAD, READS);

    SampledImage "sampled_image" [core SampledImage] 2, PURE;
    Image "image" [core Image] 1, PURE;
    TexelPointer "texel_pointer" [core ImageTexelPointer] 3, PURE;
    Sample "sample" [core ImageSampleImplicitLod] 2 or more, QUAD;
    SampleLod "sample_lod" [core ImageSampleExplicitLod] 4 or more, PLAIN;
    SampleCompare "sample_compare" [core ImageSampleDrefImplicitLod] 3 or more, QUAD;
    SampleCompareLod "sample_compare_lod" [core ImageSampleDrefExplicitLod] 5 or more, PLAIN;
    SampleProj "sample_proj" [core ImageSampleProjImplicitLod] 2 or more, QUAD;
    SampleProjLod "sample_proj_lod" [core ImageSampleProjExplicitLod] 4 or more, PLAIN;
    SampleProjCompare "sample_proj_compare" [core ImageSampleProjDrefImplicitLod] 3 or more, QUAD;
    SampleProjCompareLod "sample_proj_compare_lod" [core ImageSampleProjDrefExplicitLod] 5 or more, PLAIN;
    Fetch "fetch" [core ImageFetch] 2 or more, PLAIN;
    Gather "gather" [core ImageGather] 3 or more, PLAIN;
    GatherCompare "gather_compare" [core ImageDrefGather] 3 or more, PLAIN;
    ImageRead "image_read" [core ImageRead] 2 or more, READS;
    ImageWrite "image_write" [core ImageWrite] 3 or more, EFFECT;
    QuerySizeLod "query_size_lod" [core ImageQuerySizeLod] 2, PLAIN;
    QuerySize "query_size" [core ImageQuerySize] 1, PLAIN;
    QueryLod "query_lod" [core ImageQueryLod] 2, QUAD;
    QueryLevels "query_levels" [core ImageQueryLevels] 1, PLAIN;
    QuerySamples "query_samples" [core ImageQuerySamples] 1, PLAIN;
    SparseSample "sparse_sample" [core ImageSparseSampleImplicitLod] 2 or more, QUAD;
    SparseSampleLod "sparse_sample_lod" [core ImageSparseSampleExplicitLod] 4 or more, PLAIN;
    SparseSampleCompare "sparse_sample_compare" [core ImageSparseSampleDrefImplicitLod] 3 or more, QUAD;
    SparseSampleCompareLod "sparse_sample_compare_lod" [core ImageSparseSampleDrefExplicitLod] 5 or more, PLAIN;
    SparseFetch "sparse_fetch" [core ImageSparseFetch] 2 or more, PLAIN;
    SparseGather "sparse_gather" [core ImageSparseGather] 3 or more, PLAIN;
    SparseGatherCompare "sparse_gather_compare" [core ImageSparseDrefGather] 3 or more, PLAIN;
    SparseRead "sparse_read" [core ImageSparseRead] 2 or more, READS;
    /// A residency code is 0 where every texel is resident.
    TexelsResident "texels_resident" [core ImageSparseTexelsResident] 1, PURE;

    Elect "elect" [core GroupNonUniformElect] 1, GROUP;
    VoteAll "vote_all" [core GroupNonUniformAll] 2, GROUP;
    VoteAny "vote_any" [core GroupNonUniformAny] 2, GROUP;
    VoteEqual "vote_equal" [core GroupNonUniformAllEqual] 2, GROUP;
    Broadcast "broadcast" [core GroupNonUniformBroadcast] 3, GROUP;
    BroadcastFirst "broadcast_first" [core GroupNonUniformBroadcastFirst] 2, GROUP;
    Ballot "ballot" [core GroupNonUniformBallot] 2, GROUP;
    InverseBallot "inverse_ballot" [core GroupNonUniformInverseBallot] 2, GROUP;
    BallotBit "ballot_bit" [core GroupNonUniformBallotBitExtract] 3, GROUP;
    BallotCount "ballot_count" [core GroupNonUniformBallotBitCount] 3, GROUP;
    BallotLsb "ballot_lsb" [core GroupNonUniformBallotFindLSB] 2, GROUP;
    BallotMsb "ballot_msb" [core GroupNonUniformBallotFindMSB] 2, GROUP;
    LaneShuffle "lane_shuffle" [core GroupNonUniformShuffle] 3, GROUP;
    LaneShuffleXor "lane_shuffle_xor" [core GroupNonUniformShuffleXor] 3, GROUP;
    LaneShuffleUp "lane_shuffle_up" [core GroupNonUniformShuffleUp] 3, GROUP;
    LaneShuffleDown "lane_shuffle_down" [core GroupNonUniformShuffleDown] 3, GROUP;
    LaneRotate "lane_rotate" [core GroupNonUniformRotateKHR] 3 or more, GROUP;
    QuadBroadcast "quad_broadcast" [core GroupNonUniformQuadBroadcast] 3, QUAD;
    QuadSwap "quad_swap" [core GroupNonUniformQuadSwap] 3, QUAD;
    GroupIAdd "group_iadd" [core GroupNonUniformIAdd] 3 or more, GROUP;
    GroupFAdd "group_fadd" [core GroupNonUniformFAdd] 3 or more, GROUP;
    GroupIMul "group_imul" [core GroupNonUniformIMul] 3 or more, GROUP;
    GroupFMul "group_fmul" [core GroupNonUniformFMul] 3 or more, GROUP;
    GroupSMin "group_smin" [core GroupNonUniformSMin] 3 or more, GROUP;
    GroupUMin "group_umin" [core GroupNonUniformUMin] 3 or more, GROUP;
    GroupFMin "group_fmin" [core GroupNonUniformFMin] 3 or more, GROUP;
    GroupSMax "group_smax" [core GroupNonUniformSMax] 3 or more, GROUP;
    GroupUMax "group_umax" [core GroupNonUniformUMax] 3 or more, GROUP;
    GroupFMax "group_fmax" [core GroupNonUniformFMax] 3 or more, GROUP;
    GroupAnd "group_and" [core GroupNonUniformBitwiseAnd] 3 or more, GROUP;
    GroupOr "group_or" [core GroupNonUniformBitwiseOr] 3 or more, GROUP;
    GroupXor "group_xor" [core GroupNonUniformBitwiseXor] 3 or more, GROUP;
    GroupLogicalAnd "group_logical_and" [core GroupNonUniformLogicalAnd] 3 or more, GROUP;
    GroupLogicalOr "group_logical_or" [core GroupNonUniformLogicalOr] 3 or more, GROUP;
    GroupLogicalXor "group_logical_xor" [core GroupNonUniformLogicalXor] 3 or more, GROUP;

    /// A pointer to any type, in the same memory as the first operand and a signed number of bytes on.
    Displace "displace" [own] 2, PURE;
    /// Whether a pointer leads into a variable.
    PointsInto "points_into" [own] 2, PURE;
    /// A pointer that is known to lead into a variable, as one that starts from it.
    Rebase "rebase" [own] 2, PURE;
    /// The 64-bit address in an acceleration structure's descriptor.
    SceneAddress "scene_address" [own] 1, PURE;
    /// Tests a ray against one node in the target's layout: the node's 64-bit pointer, the ray's extent, and its
    /// origin, direction and the direction's reciprocals.
    IntersectNode "intersect_node" [own] 5, PLAIN;
    /// A subgroup's product of two matrices of 16 by 16, plus a third. The operands are the lane's elements of
    /// each, and the result is an array of its elements of the sum. See [`matrix`](crate::matrix).
    MatrixProduct "matrix_product" [own] 33 or more, GROUP;

    /// Machine phase. Copies the second operand to the first, which is as wide. Coalescing removes it where it can.
    Move "move" [own] 2, PURE;
    /// Machine phase. Starts the life of the operand that it writes, with any content.
    Unset "unset" [own] 1, PURE;
    /// Machine phase. Writes its operand from the slot that the immediate names. The literal
    /// after it counts registers into the slot.
    Reload "reload" [own] 2, READS;
    /// Machine phase. The opposite of `Reload`.
    Spill "spill" [own] 2, EFFECT;
    /// Machine phase. A destination, a tuple, the index of one of its elements, and what the target clobbers.
    IndirectRead "indirect_read" [own] 3 or more, PURE;
    /// Machine phase. It modifies a tuple, and its other operands are the target's own.
    IndirectWrite "indirect_write" [own] 3 or more, PURE;
    /// Machine phase. Ends a block with the blocks that its lanes go to, as many as the immediate
    /// says, and then those that the wave may run next.
    Edges "edges" [own] 0 or more, END;
}

impl Op {
    /// Opcodes from here on index the target's own table.
    pub const FIRST_TARGET: u16 = 512;

    #[inline]
    pub fn is_common(self) -> bool {
        self.0 < Self::FIRST_TARGET
    }

    /// The row of a common opcode.
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &COMMON_OPCODES[self.0 as usize]
    }

    /// Whether a common opcode has any of these traits.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        const TRAITS: [Traits; Op::FIRST_TARGET as usize] = {
            let mut traits = [Traits::empty(); Op::FIRST_TARGET as usize];
            let mut row = 0;
            while row < COMMON_OPCODES.len() {
                traits[row] = COMMON_OPCODES[row].traits;
                row += 1;
            }
            traits
        };
        TRAITS.get(self.0 as usize).is_some_and(|own| own.intersects(traits))
    }
}

impl std::fmt::Debug for Op {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match COMMON_OPCODES.get(self.0 as usize) {
            Some(info) => formatter.write_str(info.name),
            None => write!(formatter, "target opcode {}", self.0),
        }
    }
}
