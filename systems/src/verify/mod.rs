//! The verifier, in layers that each rely on the ones before:
//!
//! 1. `links`: handles and lists.
//! 2. `declarations`: types, constants, globals and the call graph.
//! 3. `structure`: structured, reducible control flow.
//! 4. `values`: phis, dominance, and each instruction's `signatures`.
//! 5. `phase`: what may appear at this point of the pipeline.
//! 6. `analyses`: what a pass claims to have preserved.

mod analyses;
mod declarations;
mod images;
mod interface;
mod links;
mod lowered;
mod memory;
mod phase;
mod signatures;
mod structure;
mod values;

use bumpalo::Bump;
use shoal_components::analysis::{require_dominance, require_order};
use shoal_components::{BlockId, Failure, FlowIr, FunctionId, InstId, Phase, text};

/// Checks what a reader has built, so that no pass meets a damaged shader. It leaves block order and
/// dominance valid, and an undef wherever unreachable code read a value from further on.
pub fn input(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    if ir.shader.is_linearized {
        return Err(Failure::unsupported("linearised code as input"));
    }
    meaning(ir, bump).map_err(|fault| {
        let inst = match fault.place {
            Place::Inst(inst) => inst.get(),
            Place::Block(block) => ir.terminator(block).get(),
            Place::Shader => None,
        };
        inst.into_iter().fold(Failure::invalid(fault.cause), |failure, inst| ir.locate(inst, failure))
    })
}

/// Checks the types of one instruction, also while a shader is still being read.
pub fn operation(ir: &FlowIr, inst: InstId) -> Result<(), Failure> {
    let function = ir.block_of(inst).get().map_or(FunctionId::NONE, |block| ir.blocks[block].function);
    let verdict = signatures::check(ir, inst, function, declarations::UnsizedTypes::UNKNOWN);
    verdict.map_err(|fault| Failure::invalid(fault.cause))
}

/// Checks every layer, and leaves the shader as it was. A fault is the compiler's own.
pub fn after_pass(ir: &mut FlowIr, bump: &Bump, pass: &str) -> Result<(), Failure> {
    let broken = |cause: &str| Failure::internal(format!("the IR is broken after {pass}: {cause}"));
    // Until the links hold, nothing can be printed.
    links::check(ir, bump).map_err(|fault| broken(&fault.cause).at(fault.place.handle(ir)))?;
    if ir.shader.phase == Phase::Machine {
        return Ok(());
    }
    let claimed = analyses::Claimed::set_aside(ir, bump);
    let verdict =
        links::check_definitions(ir).and_then(|()| meaning(ir, bump)).and_then(|()| claimed.compare(ir));
    claimed.restore(ir);
    verdict.map_err(|fault| {
        let shown = match fault.place {
            Place::Inst(inst) => text::print_inst(&ir.reading(), inst),
            Place::Block(block) => text::print_label(&ir.reading(), block),
            Place::Shader => return broken(&fault.cause),
        };
        broken(&fault.cause).at(format!("`{shown}`"))
    })
}

fn meaning(ir: &mut FlowIr, bump: &Bump) -> Verdict {
    let unsized_types = declarations::check_types(ir, bump)?;
    let mut values = values::Values::new(ir, unsized_types, bump);
    values.check_globals(ir)?;
    let mut structure = structure::Constructs::new(ir, bump);
    for function in ir.function_ids() {
        if ir.has_body(function) {
            structure::check_edges(ir, function)?;
            require_order(ir, function, bump);
            structure.check(ir, function)?;
            require_dominance(ir, function, bump);
            values.check_function(ir, function)?;
        }
    }
    declarations::check_entry_points(ir)?;
    declarations::check_calls(ir, &values.calls, &values.fragment_only, bump)
}

type Verdict<T = ()> = Result<T, Box<Fault>>;

struct Fault {
    cause: String,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Shader,
    Block(BlockId),
    Inst(InstId),
}

impl Place {
    fn handle(self, ir: &FlowIr) -> String {
        match self {
            Self::Shader => "the shader".into(),
            Self::Block(block) => format!("block row {}", block.0),
            Self::Inst(inst) => format!("instruction row {}, {:?}", inst.0, ir.op(inst)),
        }
    }

    #[cold]
    fn fault<T>(self, cause: impl Into<String>) -> Verdict<T> {
        Err(Box::new(Fault { cause: cause.into(), place: self }))
    }

    #[inline]
    fn require(self, holds: bool, otherwise: &'static str) -> Verdict {
        if holds { Ok(()) } else { self.fault(otherwise) }
    }
}
