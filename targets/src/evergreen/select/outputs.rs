//! A fragment's outputs, which live in registers until the program's end exports them.

use shoal_components::{Failure, InstId, Operand, Stage};
use spirv::BuiltIn;

use super::Selector;
use super::build::ZERO;
use crate::evergreen::isa::opcodes::control;
use crate::evergreen::isa::select::MASKED;
use crate::evergreen::isa::{Export, ExportTarget};
use crate::selection::Selected;
use crate::selection::ports::{Port, find_leaf};

const COLOR_TARGETS: usize = 8;
const DEPTH_TARGET: u8 = 61;

/// By target, with the depth's last, and by channel.
#[derive(Default)]
pub(super) struct Outputs {
    registers: [[Option<Operand>; 4]; COLOR_TARGETS + 1],
    /// What the export takes: the registers, or the value that the last block has stored.
    stored: [[Option<Operand>; 4]; COLOR_TARGETS + 1],
}

impl Selector<'_, '_> {
    /// `None` for the words of a sample mask that hold no sample.
    fn output(&self, access: InstId) -> Selected<Option<(usize, usize)>> {
        Ok(Some(match find_leaf(self.ir, access)?.port {
            _ if self.ir.shader.stage != Stage::Fragment => {
                return Err(Failure::invalid("a compute shader has an output"));
            }
            Port::BuiltIn(BuiltIn::FragDepth, ..) => (COLOR_TARGETS, 0),
            Port::BuiltIn(BuiltIn::FragStencilRefEXT, ..) => (COLOR_TARGETS, 1),
            Port::BuiltIn(BuiltIn::SampleMask, 0, _) => (COLOR_TARGETS, 2),
            Port::BuiltIn(BuiltIn::SampleMask, ..) => return Ok(None),
            Port::BuiltIn(builtin, ..) => {
                return Err(Failure::unsupported(format!("the built-in {builtin:?}")));
            }
            Port::Location { location, component, blend_source } => {
                match location.saturating_add(blend_source) as usize {
                    target @ ..COLOR_TARGETS => (target, component as usize),
                    _ => return Err(Failure::unsupported("more than 8 colour outputs")),
                }
            }
        }))
    }

    fn output_register(&mut self, target: usize, channel: usize) -> Operand {
        let register = self.outputs.registers[target][channel].unwrap_or_else(|| {
            let register = self.fresh(1);
            if self.ir.flow[self.ir.cursor.block].loop_depth > 0 {
                // What a loop carries is first written outside it.
                self.in_prologue(|this| this.unset(register));
            }
            register
        });
        *self.outputs.registers[target][channel].insert(register)
    }

    pub(super) fn load_output(&mut self, load: InstId) -> Selected<Operand> {
        let Some((target, channel)) = self.output(load)? else { return Ok(ZERO) };
        let value =
            self.outputs.stored[target][channel].unwrap_or_else(|| self.output_register(target, channel));
        Ok(self.copied(value))
    }

    pub(super) fn store_output(&mut self, store: InstId) -> Selected {
        let Some((target, channel)) = self.output(store)? else { return Ok(()) };
        let (mut value, block) = (self.source(store, 3), self.ir.cursor.block);
        if self.plan.notes[block].next.is_some() {
            let register = self.output_register(target, channel);
            self.copy(register, std::mem::replace(&mut value, register));
        }
        self.outputs.stored[target][channel] = Some(value);
        Ok(())
    }

    pub(super) fn export_outputs(&mut self) {
        let mut exports = arrayvec::ArrayVec::<_, { COLOR_TARGETS + 1 }>::new();
        for (target, channels) in self.outputs.stored.into_iter().enumerate().filter(|own| own.1 != [None; 4])
        {
            let (registers, selects) = self.swizzled(channels, MASKED);
            exports.push((
                if target == COLOR_TARGETS { DEPTH_TARGET } else { target as u8 },
                selects,
                registers,
            ));
        }
        if exports.is_empty() {
            exports.push((0, [MASKED; 4], ZERO));
        }
        for (number, &(target, selects, registers)) in (1..).zip(&exports) {
            if target != DEPTH_TARGET {
                self.kernel.interface.color_targets = u32::from(target) + 1;
            }
            let opcode = if number == exports.len() { control::EXPORT_DONE } else { control::EXPORT };
            let target = ExportTarget::Pixel { target, selects };
            self.export(Export { opcode, element_size: 3, target, ..Export::default() }, &[registers]);
        }
    }
}
