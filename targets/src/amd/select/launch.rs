//! The start and the end of a program: its arguments, its float mode, and which lanes are real pixels.

use super::abi::sgpr;
use super::*;
use crate::amd::lower::LANES;

const MAX_WORKGROUP_SIZE: u64 = 1024;

/// The bits of `SPI_PS_INPUT_ENA` that Shoal uses.
pub(super) mod pixel_input {
    pub const PERSPECTIVE: u32 = 0;
    pub const LINEAR: u32 = 4;
    /// These three add to the two above.
    pub const SAMPLE: u32 = 0;
    pub const CENTER: u32 = 1;
    pub const CENTROID: u32 = 2;
    pub const POSITION: u32 = 8;
    pub const FRONT_FACE: u32 = 12;
    pub const ANCILLARY: u32 = 13;
    pub const COVERAGE: u32 = 14;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Argument {
    Scalar(u16),
    /// A register, or a fragment shader's input bit.
    Vector(u32),
    ScratchArrayBase,
    ConstantData,
    Derived(u32),
}

pub(super) struct LaunchState<'b> {
    /// Each with its value, and the fixed value that it was copied from.
    arguments: Vec<'b, (Argument, Operand, Operand)>,
    /// Markers: the copies of the arguments come first, and then what is derived from them.
    arguments_end: InstId,
    prologue_end: InstId,
    pub is_in_prologue: bool,
    /// The lanes that are no helpers, while EXEC may hold others.
    live: Option<Operand>,
    pub helper_uses_left: u32,
    sets_m0: bool,
    /// The restores of M0, which go if nothing interpolates.
    restores: Vec<'b, InstId>,
}

impl<'b> LaunchState<'b> {
    pub fn new(bump: &'b Bump) -> Self {
        let (arguments, restores) = (Vec::new_in(bump), Vec::new_in(bump));
        Self {
            arguments,
            arguments_end: InstId::NONE,
            prologue_end: InstId::NONE,
            is_in_prologue: false,
            live: None,
            helper_uses_left: 0,
            sets_m0: false,
            restores,
        }
    }

    /// Whether the prologue defines a value.
    pub fn defines(&self, value: ValueId) -> bool {
        self.arguments.iter().any(|argument| argument.1.as_value() == Some(value))
    }
}

impl Selector<'_, '_, '_> {
    pub(super) fn describe_shader(&mut self) -> Selected {
        let shader = *self.ir.shader;
        let [half, single, double] = shader.float_modes;
        let denormals = [half.denormals, double.denormals];
        if denormals.contains(&Denormals::Flush) && denormals.contains(&Denormals::Preserve) {
            return Err(Failure::unsupported("different denormal modes for 16 and 64 bits"));
        }
        if half.round_to_zero != double.round_to_zero && self.rounds_to(16) && self.rounds_to(64) {
            return Err(Failure::unsupported("different rounding modes for 16 and 64 bits"));
        }
        if let Some(size) = self.ir.job.state.subgroup_size.filter(|&size| size != LANES) {
            return Err(Failure::unsupported(format!("subgroups of {size} invocations")));
        }
        // One field serves both widths.
        let shared =
            if half.round_to_zero != double.round_to_zero && self.rounds_to(16) { half } else { double };
        let field = |is_set: bool, shift: u8| if is_set { 3 << shift } else { 0 };
        self.interface.float_mode = field(single.round_to_zero, 0)
            | field(shared.round_to_zero, 2)
            | field(single.denormals == Denormals::Preserve, 4)
            | field(!denormals.contains(&Denormals::Flush), 6);
        self.interface.stage = shader.stage;
        if shader.stage == Stage::Compute {
            let invocations =
                shader.workgroup_size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
            if !(1..=MAX_WORKGROUP_SIZE).contains(&invocations) {
                return Err(Failure::unsupported(format!(
                    "a workgroup of none or of more than {MAX_WORKGROUP_SIZE} invocations"
                )));
            }
            self.interface.workgroup_size = shader.workgroup_size;
        }
        self.usage.scratch_registers =
            0xf << sgpr::SCRATCH_DESCRIPTOR | 1 << sgpr::scratch_offset(shader.stage);
        if shader.stage == Stage::Fragment {
            for inst in self.ir.blocks_of(shader.entry).flat_map(|block| self.ir.insts(block)) {
                self.launch.helper_uses_left += u32::from(self.needs_helpers(self.ir.op(inst)));
                self.interface.kills |= matches!(self.ir.op(inst), Op::Demote | Op::DemoteIf);
            }
        }
        self.lay_out_sets()
    }

    /// Whether some instruction computes a float of this width.
    fn rounds_to(&self, bits: u32) -> bool {
        let ir = &*self.ir;
        let mut insts = ir.blocks_of(ir.shader.entry).flat_map(|block| ir.insts(block));
        let ty = TypeId::scalar(Scalar::Float, bits);
        insts.any(|inst| ir.result_type(inst) == ty && !matches!(ir.op(inst), Op::LoadAt | Op::Bitcast))
    }

    #[inline]
    pub(super) fn needs_helpers(&self, op: Op) -> bool {
        op.is(Traits::DERIVATIVE)
            || self.ir.shader.modes.contains(Modes::MAXIMAL_RECONVERGENCE) && op.is_in(class::SUBGROUP)
    }

    pub(super) fn begin_launch(&mut self) {
        if self.launch.helper_uses_left > 0 || self.interface.kills {
            self.launch.live = Some(self.own_copy(file::MASK, EXEC));
        }
        if self.launch.helper_uses_left > 0 {
            self.salu_to(EXEC, s_wqm_b64, &[EXEC]);
        }
        self.launch.arguments_end = self.put(Op::Nop, 0, &[]);
        self.launch.prologue_end = self.put(Op::Nop, 0, &[]);
    }

    /// Emits at the end of the prologue, where all lanes are active.
    pub(super) fn in_prologue<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let outside =
            (self.ir.cursor, std::mem::take(&mut self.copies), self.scc, self.launch.is_in_prologue);
        self.ir.insert_before(self.launch.prologue_end);
        self.launch.is_in_prologue = true;
        let result = emit(self);
        (self.ir.cursor, self.copies, self.scc, self.launch.is_in_prologue) = outside;
        result
    }

    fn once(&mut self, argument: Argument, make: impl FnOnce(&mut Self) -> (Operand, Operand)) -> Operand {
        if let Some(known) = self.launch.arguments.iter().find(|known| known.0 == argument) {
            return known.1;
        }
        let (value, fixed) = self.in_prologue(make);
        self.launch.arguments.push((argument, value, fixed));
        value
    }

    /// A value that the prologue computes once for each `key`.
    pub(super) fn derived_argument(&mut self, key: u32, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        self.once(Argument::Derived(key), |this| (make(this), OFF))
    }

    fn argument(&mut self, argument: Argument, file: u32, width: u32, register: u32) -> Operand {
        self.once(argument, |this| {
            let fixed = this.fixed(file, width, register);
            this.start_life(this.ir.cursor.block, fixed);
            this.ir.cursor.before = this.launch.arguments_end;
            (this.own_copy(file, fixed), fixed)
        })
    }

    pub(super) fn scalar_argument(&mut self, register: u16, width: u32) -> Operand {
        self.argument(Argument::Scalar(register), file::WAVE, width, register.into())
    }

    pub(super) fn vector_argument(&mut self, register: u32) -> Operand {
        self.argument(Argument::Vector(register), file::LANE, 1, register)
    }

    pub(super) fn pixel_argument(&mut self, bit: u32) -> Operand {
        self.interface.fragment_inputs |= 1 << bit;
        self.argument(Argument::Vector(bit), file::LANE, if bit < pixel_input::POSITION { 2 } else { 1 }, 0)
    }

    pub(super) fn scratch_array_base(&mut self) -> Operand {
        self.usage.uses_scratch = true;
        self.once(Argument::ScratchArrayBase, |this| {
            let base = this.fresh(file::WAVE, 1);
            this.put(scratch_array_base, 0, &[base.written()]);
            (base, OFF)
        })
    }

    /// Its size is set once all the data is known.
    pub(super) fn constant_data_descriptor(&mut self) -> Operand {
        self.once(Argument::ConstantData, |this| {
            let address = this.fresh(file::WAVE, 2);
            this.put(constant_data_address, 0, &[address.written()]);
            (this.raw_descriptor(address, u32::MAX), OFF)
        })
    }

    pub(super) fn require_primitive_mask(&mut self) {
        if !std::mem::replace(&mut self.launch.sets_m0, true) {
            let mask = self.scalar_argument(sgpr::FRAGMENT_PRIMITIVE_MASK, 1);
            self.in_prologue(|this| this.salu_to(M0, s_mov_b32, &[mask]));
        }
    }

    /// Indexing overwrites M0, which interpolation needs.
    pub(super) fn restore_primitive_mask(&mut self) {
        if self.ir.shader.stage == Stage::Fragment {
            let mask = self.scalar_argument(sgpr::FRAGMENT_PRIMITIVE_MASK, 1);
            let restore = self.put(s_mov_b32, 0, &[M0.written(), mask]);
            self.launch.restores.push(restore);
        }
    }

    pub(super) fn finish_launch(&mut self) {
        if !self.launch.sets_m0 {
            self.launch.restores.iter().for_each(|&restore| self.ir.remove(restore));
        }
        if let Some(&(_, descriptor, _)) =
            self.launch.arguments.iter().find(|known| known.0 == Argument::ConstantData)
        {
            let size = [descriptor.part(2, 1).written(), literal(u32::MAX)];
            let sets_size = self
                .ir
                .insts(self.ir.block_of(self.launch.prologue_end))
                .find(|&inst| self.ir.operands(inst) == size);
            self.ir.operands_mut(sets_size.expect("the prologue builds the descriptor"))[1] =
                literal(4 * self.constant_data.len() as u32);
        }
        self.ir.remove(self.launch.arguments_end);
        self.ir.remove(self.launch.prologue_end);
        self.trim_attribute_fetches();
        self.interface.vgprs = match self.ir.shader.stage {
            Stage::Fragment => self.place_pixel_arguments(),
            Stage::Vertex => 2,
            _ => 3,
        };
    }

    /// Returns how many registers they take.
    fn place_pixel_arguments(&mut self) -> u32 {
        use pixel_input::*;
        let enabled = &mut self.interface.fragment_inputs;
        // The hardware insists on some barycentrics, and on perspective ones with the position's w.
        if *enabled & 0x7f == 0 || *enabled >> (POSITION + 3) & 1 == 1 && *enabled & 0xf == 0 {
            *enabled |= 1 << (PERSPECTIVE + CENTER);
        }
        let registers = |bits: u32| bits.count_ones() + (bits & ((1 << POSITION) - 1)).count_ones();
        for &(argument, _, fixed) in &self.launch.arguments {
            if let Argument::Vector(bit) = argument {
                self.placements[fixed.value()].register = registers(*enabled & ((1 << bit) - 1)) as u16;
            }
        }
        registers(*enabled)
    }

    pub(super) fn demote(&mut self, inst: InstId) -> Selected {
        let live = self.launch.live.ok_or_else(|| Failure::invalid("a kill outside a fragment shader"))?;
        let mut killed = EXEC;
        if self.ir.op(inst) == Op::DemoteIf {
            killed = self.source(inst, 0);
            if !self.has_all_lanes() {
                killed = self.mask_operation(s_and_b64, &[killed, EXEC]);
            }
        }
        self.salu_to(live, s_andn2_b64, &[live, killed]);
        Ok(())
    }

    /// Whether every lane that started is active in this block, and stays so until its end.
    pub(super) fn has_all_lanes(&self) -> bool {
        let exit = self.ir.functions[self.ir.shader.entry].last_block;
        self.ir.flow[self.block].loop_depth == 0
            && self.reconvergence[self.block].next_waiting.is_none()
            && self.ir.dominates(self.block, exit)
    }

    /// Leaves whole-quad mode for good, if nothing needs it any more.
    pub(super) fn release_helpers(&mut self) {
        if self.launch.helper_uses_left == 0
            && !self.interface.kills
            && self.has_all_lanes()
            && let Some(live) = self.launch.live.take()
        {
            self.salu_to(EXEC, s_mov_b64, &[live]);
        }
    }

    pub(super) fn helper_lanes(&mut self) -> Operand {
        self.launch.live.map_or(NO_LANES, |live| self.mask_operation(s_not_b64, &[live]))
    }

    /// The lanes that take part in a subgroup operation: no helpers, unless there are only those or
    /// reconvergence is maximal.
    pub(super) fn participating_lanes(&mut self) -> Operand {
        if self.ir.shader.modes.contains(Modes::MAXIMAL_RECONVERGENCE) {
            return EXEC;
        }
        self.release_helpers();
        let Some(live) = self.launch.live else { return EXEC };
        let real = self.mask_operation(s_and_b64, &[EXEC, live]);
        self.mask_operation(s_cselect_b64, &[real, EXEC])
    }

    /// Emits a write to memory, which helpers must not make. Returns `OFF`.
    pub(super) fn put_effect(&mut self, op: Op, immediate: u32, operands: &[Operand]) -> Operand {
        let saved = self.launch.live.map(|live| self.mask_operation(s_and_saveexec_b64, &[live]));
        self.put(op, immediate, operands);
        if let Some(saved) = saved {
            self.salu_to(EXEC, s_mov_b64, &[saved]);
        }
        OFF
    }

    pub(super) fn end_program(&mut self) -> Selected {
        match self.ir.shader.stage {
            Stage::Vertex => self.export_vertex()?,
            Stage::Fragment => self.export_fragment(self.launch.live)?,
            _ => {}
        }
        self.put(s_endpgm, 0, &[]);
        self.put(Op::Edges, 0, &[]);
        Ok(())
    }
}
