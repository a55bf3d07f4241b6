//! Follows a few invocations through the interpreter, and notes what a source debugger would show.

use std::collections::{BTreeMap, HashMap};

use shoal_components::{FunctionId, InstId, Op, ReadIr, StorageClass, Traits, TypeId, Types, ValueId};
use shoal_systems::reference::environment::Launch;
use shoal_systems::reference::interpreter::{self, Pause};
use shoal_targets::spirv::assembler::append;
use spirv::{Capability, NonsemanticShaderDebuginfo100Op as DebugOp};

use super::Set;
use super::places::{Place, Places, Position};
use crate::module::Id;
use crate::route::Route;
use crate::{HEADER_WORDS, spirv_job};

/// The lanes that are followed in each subgroup.
const LANES: [usize; 3] = [0, 29, 58];
/// Among an instruction's operands in the IR, which start with its set and its number.
const SUBJECT: usize = 3;
const INDICES: usize = 5;
const DESCRIBED_VARIABLE: usize = 9;

/// A variable in one call, which must be the only one on its line. A global is in no call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub calls: Vec<Position>,
    pub description: Id,
}

pub type Scalars = Vec<Option<u64>>;

pub enum Event {
    /// What all variables in memory hold, and the place if it is that of a stop.
    State(Option<Place>, HashMap<Instance, Scalars>),
    /// A `DebugValue`, with its indices.
    Value(Instance, Vec<u32>, Scalars),
}

/// Whether to look at the variables that lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Read,
    Ignored,
}

#[derive(Default)]
pub struct Session {
    /// By invocation.
    pub events: BTreeMap<u32, Vec<Event>>,
    /// For each description of a declared variable: the indices of its scalars, in order.
    pub layouts: HashMap<Id, Vec<Vec<u32>>>,
}

struct Frame {
    function: FunctionId,
    calls: Vec<Position>,
}

struct Debugger<'i, 'a> {
    ir: &'i ReadIr<'a>,
    places: Places,
    memory: Memory,
    /// The descriptions and subjects of each function's declarations. The globals have no function.
    declared: HashMap<FunctionId, Vec<(Id, ValueId)>>,
    stacks: HashMap<u32, Vec<Frame>>,
    session: Session,
}

pub fn debug(module: &[u32], set: Set, launch: &Launch, memory: Memory) -> Result<Session, String> {
    // The interpreter cannot convert a type that the module may only store.
    let mut widened = module[..HEADER_WORDS].to_vec();
    for capability in [Capability::Int8, Capability::Int16, Capability::Float16] {
        append(&mut widened, spirv::Op::Capability, &[&[capability as u32]]);
    }
    let module = &[&widened, &module[HEADER_WORDS..]].concat();
    let run = |ir: &ReadIr, _: &_| {
        let (declared, stacks, session) = Default::default();
        let mut debugger =
            Debugger { ir, places: Places::read(module, set), memory, declared, stacks, session };
        ir.globals().chain(ir.all_insts()).for_each(|inst| debugger.note_declaration(inst));
        interpreter::watch(ir, launch, |pause| debugger.visit(pause)).map(|()| debugger.session)
    };
    let only_reading = Route { pass_limit: Some(1), ..Route::SPIRV };
    let session = only_reading.with_worker(|worker| worker.inspect(&spirv_job(module), run));
    session.map_err(|failure| failure.to_string())?.map_err(|stop| stop.to_string())
}

fn scalar_indices(types: &Types, ty: TypeId) -> Vec<Vec<u32>> {
    let Some(count) = types.part_count(ty) else { return vec![Vec::new()] };
    let below = |index| {
        let part = types.part(ty, index).expect("the index is in range");
        scalar_indices(types, part).into_iter().map(move |rest| [vec![index], rest].concat())
    };
    (0..count).flat_map(below).collect()
}

/// An access to memory that others see. No pass moves one, so both modules can be stopped there.
fn is_stop(ir: &ReadIr, inst: InstId) -> bool {
    let is_shared =
        |pointer| !ir.is_local(pointer) && ir.storage_class(pointer) != Some(StorageClass::UniformConstant);
    matches!(ir.op(inst), Op::Load | Op::Store) && is_shared(ir.argument(inst, 0))
}

impl Debugger<'_, '_> {
    fn note_declaration(&mut self, inst: InstId) {
        let ir = self.ir;
        let Some(remark) = self.places.remarks.get(&ir.origin[inst].at) else { return };
        let subject = match remark.op {
            DebugOp::DebugDeclare => ir.argument(inst, SUBJECT),
            DebugOp::DebugGlobalVariable => ir.argument(inst, DESCRIBED_VARIABLE),
            _ => return,
        };
        let ty = ir.pointee(subject).filter(|_| ir.is_local(subject)).unwrap_or(ir.ty(subject));
        self.session.layouts.insert(remark.description, scalar_indices(ir.types, ty));
        let function = ir.blocks[ir.block_of(inst)].function;
        self.declared.entry(function).or_default().push((remark.description, subject));
    }

    fn visit(&mut self, pause: &Pause) {
        let (ir, inst, invocation) = (self.ir, pause.inst, pause.invocation());
        let is_stop = is_stop(ir, inst);
        let may_write = ir.op(inst).is(Traits::EFFECT | Traits::TERMINATOR);
        if !LANES.contains(&pause.lane) || !is_stop && !may_write {
            return;
        }
        let entry = || vec![Frame { function: ir.shader.entry, calls: Vec::new() }];
        let stack = self.stacks.entry(invocation).or_insert_with(entry);
        let mut place = self.places.places[&ir.origin[inst].at].clone();
        place.calls.splice(..0, stack[stack.len() - 1].calls.iter().copied());
        let events = self.session.events.entry(invocation).or_default();
        if is_stop || self.memory == Memory::Read {
            let (globals, mut state) =
                (Frame { function: FunctionId::NONE, calls: Vec::new() }, HashMap::new());
            for frame in stack.iter().chain([&globals]).filter(|_| self.memory == Memory::Read) {
                for &(description, subject) in self.declared.get(&frame.function).into_iter().flatten() {
                    state
                        .insert(Instance { calls: frame.calls.clone(), description }, pause.scalars(subject));
                }
            }
            events.push(Event::State(is_stop.then(|| place.clone()), state));
        }
        match (ir.op(inst), self.places.remarks.get(&ir.origin[inst].at)) {
            (Op::Call, _) => {
                place.calls.push(place.position);
                stack.push(Frame { function: ir.operand(inst, 0).function(), calls: place.calls });
            }
            (Op::Return, _) => _ = stack.pop(),
            (_, Some(remark)) if remark.op == DebugOp::DebugValue => {
                let index =
                    |position| ir.as_constant(ir.argument(inst, position)).expect("a constant") as u32;
                let indices = (INDICES..ir.operands(inst).len()).map(index).collect();
                let instance = Instance { calls: place.calls, description: remark.description };
                events.push(Event::Value(instance, indices, pause.scalars(ir.argument(inst, SUBJECT))));
            }
            _ => {}
        }
    }
}
