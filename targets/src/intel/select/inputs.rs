//! The thread's payload and the built-in inputs. What many blocks may share is made once, at the start.

use shoal_components::{Constraint, Cursor, Failure, InstId, Placement, ValueId};
use spirv::BuiltIn;

use super::Selector;
use super::build::View;
use crate::intel::abi;
use crate::intel::isa::{Element, Opcode};
use crate::intel::machine::{Form, Pseudo, WAVE_FILE, fixed};
use crate::selection::Selected;

const DWORDS: u32 = abi::REGISTER_BYTES / 4;
const PUSH_CONSTANT_DWORDS: usize = abi::PUSH_CONSTANT_BYTES as usize / 4;
/// The bits of the thread header's sixth dword that hold the offset of its scratch.
const SCRATCH_OFFSET: u32 = !0x3ff;
/// Enough that a multiply and a shift divide any local index by any workgroup size exactly.
const RECIPROCAL_BITS: u32 = 21;

#[derive(Clone, Copy)]
enum Shared {
    WorkgroupCount(u32),
    PushConstant(u32),
    ThreadNumber,
    LaneIndex,
    LocalIndex,
    PrivateBase,
}

pub(super) struct Inputs {
    made: [Option<View>; 7 + PUSH_CONSTANT_DWORDS],
    /// The first instruction behind them.
    end: InstId,
    /// What depends on sizes that are known only at the end.
    thread_number: ValueId,
    private_stride: InstId,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            made: [None; _],
            end: InstId::NONE,
            thread_number: ValueId::NONE,
            private_stride: InstId::NONE,
        }
    }
}

/// The wave registers start behind the thread header.
fn wave_register(register: u32, dword: u32) -> u32 {
    (register - 1) * DWORDS + dword
}

fn header(dword: u32) -> View {
    View::fixed(4 * dword)
}

impl Selector<'_, '_> {
    pub(super) fn start_thread(&mut self) {
        self.inputs.end = self.set_float_modes();
    }

    pub(super) fn finish_inputs(&mut self) {
        if let Some(value) = self.inputs.thread_number.get() {
            self.placements[value].register =
                wave_register(self.kernel.interface.thread_number_register(), 0) as u16;
        }
        if let Some(product) = self.inputs.private_stride.get() {
            self.ir.operands_mut(product)[2].payload = self.kernel.private_bytes;
        }
    }

    fn shared(&mut self, which: Shared) -> View {
        let index = match which {
            Shared::ThreadNumber => 0,
            Shared::LaneIndex => 1,
            Shared::LocalIndex => 2,
            Shared::PrivateBase => 3,
            Shared::WorkgroupCount(axis) => 4 + axis as usize,
            Shared::PushConstant(dword) => 7 + dword as usize,
        };
        if let Some(view) = self.inputs.made[index] {
            return view;
        }
        let start =
            Cursor { block: self.ir.block_of(self.inputs.end), before: self.inputs.end, ..self.ir.cursor };
        let outer = std::mem::replace(&mut self.ir.cursor, start);
        let view = self.in_lanes(|this| this.make(which));
        self.ir.cursor = outer;
        *self.inputs.made[index].insert(view)
    }

    fn make(&mut self, which: Shared) -> View {
        match which {
            Shared::WorkgroupCount(axis) => {
                self.payload_dword(wave_register(abi::WORKGROUP_COUNT_REGISTER, axis)).1
            }
            Shared::PushConstant(dword) => {
                self.payload_dword(wave_register(abi::FIRST_PUSH_CONSTANT_REGISTER, dword)).1
            }
            Shared::ThreadNumber => {
                let view;
                (self.inputs.thread_number, view) = self.payload_dword(0);
                view
            }
            Shared::LaneIndex => {
                let lanes = self.temporary(Element::Ud);
                self.add_views(Pseudo::LaneIndex, Form::default(), lanes, &[]);
                lanes
            }
            Shared::LocalIndex => {
                let (thread, lane) = (self.shared(Shared::ThreadNumber), self.lane_index());
                let first = self.once(|this| {
                    this.apply(Opcode::Mul, &[thread, View::fixed(fixed::WIDTH).typed(Element::Uw)])
                });
                self.apply(Opcode::Add, &[lane, first])
            }
            Shared::PrivateBase => {
                let scratch =
                    self.once(|this| this.apply(Opcode::And, &[header(5), View::dword(SCRATCH_OFFSET)]));
                let first =
                    self.once(|this| this.apply(Opcode::Add, &[scratch, View::fixed(fixed::SPILL_BYTES)]));
                let (lane, distance) = (self.lane_index(), self.temporary(Element::Ud));
                self.inputs.private_stride =
                    self.put(Opcode::Mul, Form::default(), distance, &[lane, View::dword(0)]);
                self.apply(Opcode::Add, &[distance, first])
            }
        }
    }

    /// The fixed value, and a copy of it that may be spilled.
    fn payload_dword(&mut self, register: u32) -> (ValueId, View) {
        let fixed = self.once(|this| this.temporary(Element::Ud));
        let value = fixed.operand.value();
        self.placements[value] =
            Placement { register: register as u16, constraint: Constraint::Fixed, ..Placement::default() };
        let first = self.ir.body[self.ir.cursor.block].first;
        let later = std::mem::replace(&mut self.ir.cursor.before, first);
        self.unset(fixed);
        self.ir.cursor.before = later;
        (value, self.once(|this| this.copied(fixed)))
    }

    pub(super) fn lane_index(&mut self) -> View {
        self.shared(Shared::LaneIndex)
    }

    /// Where each lane's private arrays start.
    pub(super) fn private_base(&mut self) -> View {
        self.shared(Shared::PrivateBase)
    }

    /// None if the payload has no room for it.
    pub(super) fn pushed_constant(&mut self, offset: u32, element: Element) -> Option<View> {
        let room = (self.ir.target.registers.counts[WAVE_FILE] / DWORDS - 2)
            .min(abi::PUSH_CONSTANT_BYTES / abi::REGISTER_BYTES);
        let registers = offset / abi::REGISTER_BYTES + 1;
        if registers > room || !offset.is_multiple_of(element.bytes()) {
            return None;
        }
        let pushed = &mut self.kernel.interface.push_constant_registers;
        *pushed = registers.max(*pushed);
        let dword = self.shared(Shared::PushConstant(offset / 4));
        Some(match element.bytes() {
            8 => {
                let high = self.shared(Shared::PushConstant(offset / 4 + 1));
                self.joined(&[dword, high])
            }
            bytes => dword.part(offset % 4 / bytes, element),
        })
    }

    pub(super) fn builtin(&mut self, builtin: Option<BuiltIn>, offset: u32) -> Selected<View> {
        let builtin =
            builtin.ok_or_else(|| Failure::invalid("an input of a compute shader that is not built in"))?;
        let axis = (offset as usize / 4).min(2);
        let (size, workgroup) = (self.ir.shader.workgroup_size[axis], header(abi::WORKGROUP_ID[axis]));
        Ok(match builtin {
            BuiltIn::WorkgroupId => workgroup,
            BuiltIn::WorkgroupSize => View::dword(size),
            BuiltIn::NumWorkgroups => self.shared(Shared::WorkgroupCount(axis as u32)),
            BuiltIn::LocalInvocationIndex => self.shared(Shared::LocalIndex),
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::GlobalInvocationId if size == 1 => workgroup,
            BuiltIn::GlobalInvocationId => {
                let (local, first) =
                    (self.local_id(axis), self.once(|this| this.multiply(workgroup, View::dword(size))));
                self.apply(Opcode::Add, &[local, first])
            }
            BuiltIn::SubgroupId => self.shared(Shared::ThreadNumber),
            BuiltIn::SubgroupSize => self.in_register(View::fixed(fixed::WIDTH)),
            BuiltIn::NumSubgroups => self.in_register(View::fixed(fixed::THREAD_COUNT)),
            BuiltIn::SubgroupLocalInvocationId => self.lane_index(),
            BuiltIn::DeviceIndex => View::dword(0),
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => {
                if offset == 0 {
                    self.lane_mask(builtin)
                } else {
                    View::dword(0)
                }
            }
            other => return Err(Failure::unsupported(format!("the built-in {other:?} in a compute shader"))),
        })
    }

    pub(super) fn lane_mask(&mut self, builtin: BuiltIn) -> View {
        let first_lanes = match builtin {
            BuiltIn::SubgroupEqMask => 1,
            BuiltIn::SubgroupGeMask | BuiltIn::SubgroupLtMask => !0,
            _ => !1,
        };
        let lane = self.lane_index();
        let mask = self.apply(Opcode::Shl, &[View::dword(first_lanes), lane]);
        match builtin {
            BuiltIn::SubgroupLeMask | BuiltIn::SubgroupLtMask => self.apply(Opcode::Not, &[mask]),
            _ => self.apply(Opcode::And, &[mask, View::fixed(fixed::LANE_MASK)]),
        }
    }

    fn local_id(&mut self, axis: usize) -> View {
        let sizes = self.ir.shader.workgroup_size;
        if sizes[axis] == 1 {
            return View::dword(0);
        }
        let index = self.shared(Shared::LocalIndex);
        let rows = self.quotient(index, sizes[..axis].iter().product());
        match sizes[axis] {
            _ if sizes[axis + 1..].iter().all(|&size| size == 1) => rows,
            size if size.is_power_of_two() => self.apply(Opcode::And, &[rows, View::dword(size - 1)]),
            size => {
                let planes = self.quotient(rows, size);
                let taken = self.multiply(planes, View::dword(size));
                self.apply(Opcode::Add, &[rows.signed(), taken.signed().negated()])
            }
        }
    }

    /// For a dividend below 2,048, and a divisor up to 1,024.
    pub(super) fn quotient(&mut self, dividend: View, divisor: u32) -> View {
        if divisor == 1 {
            return dividend;
        }
        if divisor.is_power_of_two() {
            return self.apply(Opcode::Shr, &[dividend, View::dword(divisor.trailing_zeros())]);
        }
        let scaled = self.multiply(dividend, View::dword((1u32 << RECIPROCAL_BITS).div_ceil(divisor)));
        self.apply(Opcode::Shr, &[scaled, View::dword(RECIPROCAL_BITS)])
    }
}
