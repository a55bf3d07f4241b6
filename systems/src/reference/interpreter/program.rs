//! What is worked out once for a shader: its constants, and where its variables lie.

use shoal_components::{
    Definition, Handle, InstId, Kind, Laid, Length, Op, Phase, ReadIr, Run, StorageClass, ValueId, class,
};

use super::cell::Cell;
use super::interface::{Global, MAX_LEAVES, Port, visit_leaves};
use super::{Stop, interface};
use crate::reference::environment::{BufferId, Slot, TexelPlace};

/// The most bytes of variables that an invocation, or a workgroup, may have.
const MAX_VARIABLE_BYTES: u32 = 1 << 18;
/// What a layout that comes from reflection gives an unsized array.
const UNSIZED_ARRAY_DESCRIPTORS: u32 = 1024;
const MAX_CONSTANT_CELLS: usize = 1 << 22;

/// What a pointer points into, or a handle stands for. A pointer's high half is a region's number, and
/// its low half an offset; but a physical pointer is a device address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Region {
    Nothing,
    Private {
        start: u32,
        size: u32,
    },
    Shared {
        start: u32,
        size: u32,
    },
    PushConstants,
    /// A variable that is bound to descriptors. Unless it is an array of them, it is its first.
    Binding {
        set: u32,
        binding: u32,
        array_length: Option<u32>,
        is_writable: bool,
    },
    Descriptor {
        slot: Slot,
        buffer: Option<BufferId>,
        is_writable: bool,
    },
    /// What an index past an array of descriptors leads to.
    NoDescriptor,
    Texel(TexelPlace),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Home {
    /// In [`Program::constants`], for a value that no function computes.
    pub constant: Option<u32>,
    pub leaves: u32,
}

#[derive(Default)]
pub(super) struct Program {
    /// By value.
    pub homes: Vec<Home>,
    pub constants: Vec<Cell>,
    /// As long as any value.
    pub undefined: Vec<Cell>,
    pub regions: Vec<Region>,
    pub private_bytes: u32,
    pub shared_bytes: u32,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// Whether it may write anything that outlives an invocation, beside its outputs.
    pub has_side_effects: bool,
}

impl Program {
    pub fn new(ir: &ReadIr) -> Result<Self, Stop> {
        if ir.shader.phase > Phase::Scalar {
            return Err(Stop::unsupported("machine instructions"));
        }
        if ir.shader.entry.get().is_none_or(|entry| !ir.has_body(entry)) {
            return Err(Stop::invalid("the shader has no entry point"));
        }
        let values = (0..ir.count(Kind::Value) as u32).map(ValueId);
        let home = |value| Home { constant: None, leaves: ir.types.extent(ir.ty(value)).leaves };
        let mut program = Self {
            homes: values.clone().map(home).collect(),
            regions: vec![Region::Nothing],
            inputs: interface::ports(ir, StorageClass::Input),
            outputs: interface::ports(ir, StorageClass::Output),
            ..Self::default()
        };
        let widest = program.homes.iter().map(|home| home.leaves).max().unwrap_or(0);
        if widest > MAX_LEAVES {
            return Err(Stop::unsupported(format_args!("values of more than {MAX_LEAVES} scalars")));
        }
        program.undefined = vec![Cell::UNDEFINED; widest as usize];
        // A composite is younger than its parts.
        for value in values {
            program.add_constant(ir, value)?;
        }
        program.has_side_effects = ir.all_insts().any(|inst| is_side_effect(ir, inst));
        Ok(program)
    }

    #[inline]
    pub fn constant(&self, value: ValueId) -> Option<&[Cell]> {
        let Home { constant, leaves } = self.homes[value.index()];
        Some(&self.constants[Run { first: constant?, count: leaves }.range()])
    }

    fn add_constant(&mut self, ir: &ReadIr, value: ValueId) -> Result<(), Stop> {
        let (start, leaves) = (self.constants.len(), self.homes[value.index()].leaves as usize);
        match ir.definition[value] {
            Definition::Constant(bits) => self.constants.resize(start + leaves, Cell::exact(bits)),
            Definition::Undef => visit_leaves(ir.types, Laid::new(ir.ty(value)), |leaf| {
                let cell = if leaf.ty.is_numeric() { Cell::undefined(leaf.ty) } else { Cell::UNDEFINED };
                self.constants.push(cell);
                self.constants.len() < start + leaves
            }),
            Definition::Inst(inst) if ir.op(inst) == Op::Composite => {
                for part in ir.operands(inst) {
                    let Home { constant, leaves } = self.homes[part.value().index()];
                    let first = constant.ok_or_else(|| Stop::unsupported("open specialisation constants"))?;
                    self.constants.extend_from_within(Run { first, count: leaves }.range());
                }
            }
            Definition::Inst(inst) if ir.block_of(inst).is_some() => {
                let Some(variable) = Global::of(ir, inst) else { return Ok(()) };
                let region = self.place(ir, &variable)?;
                self.constants.push(Cell::exact((self.regions.len() as u64) << 32));
                self.regions.push(region);
            }
            Definition::Inst(_) => return Ok(()),
        }
        if start > MAX_CONSTANT_CELLS {
            return Err(Stop::unsupported(format!("constants of more than {MAX_CONSTANT_CELLS} scalars")));
        }
        self.constants.resize(start + leaves, Cell::UNDEFINED);
        self.homes[value.index()].constant = Some(start as u32);
        Ok(())
    }

    fn place(&mut self, ir: &ReadIr, variable: &Global) -> Result<Region, Stop> {
        let size = ir.types.extent(variable.ty).bytes;
        let take = |used: &mut u32, start: u32| {
            *used = (*used).max(start.saturating_add(size));
            let too_large =
                || Stop::unsupported(format_args!("more than {MAX_VARIABLE_BYTES} bytes of variables"));
            (*used <= MAX_VARIABLE_BYTES).then_some(start).ok_or_else(too_large)
        };
        Ok(match variable.class {
            StorageClass::Function | StorageClass::Private | StorageClass::Input | StorageClass::Output => {
                let end = self.private_bytes;
                Region::Private { start: take(&mut self.private_bytes, end)?, size }
            }
            StorageClass::Workgroup => {
                // Blocks with an explicit layout all lie over the same memory.
                let start = if ir.types.is_block(variable.ty) { 0 } else { self.shared_bytes };
                Region::Shared { start: take(&mut self.shared_bytes, start)?, size }
            }
            StorageClass::PushConstant => Region::PushConstants,
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                let (set, binding) = variable.binding();
                let is_writable = variable.is_writable_buffer(ir.types);
                let mut layout = ir.job.state.layout.iter().flatten();
                let in_layout = layout.find(|known| (known.set, known.binding) == (set, binding));
                let array_length = variable.descriptors.map(|length| match (length, in_layout) {
                    (Length::Fixed(count), _) => in_layout.map_or(count, |known| known.count.min(count)),
                    _ => in_layout.map_or(UNSIZED_ARRAY_DESCRIPTORS, |known| known.count),
                });
                Region::Binding { set, binding, array_length, is_writable }
            }
            _ => Region::Nothing,
        })
    }
}

fn is_side_effect(ir: &ReadIr, inst: InstId) -> bool {
    let is_own = |pointer| ir.is_local(pointer) || ir.storage_class(pointer) == Some(StorageClass::Output);
    match ir.op(inst) {
        Op::Store | Op::StoreAt => !is_own(ir.argument(inst, 0)),
        op => op.is_in(class::WRITING_ATOMIC) || matches!(op, Op::AtomicAt | Op::ImageWrite),
    }
}
