//! What only machine code has, both ways: the register use, spill slots and the declarations of values.

use super::parse::Parser;
use super::scanner::Scanner;
use crate::analysis::nest_loops;
use crate::registers::RegisterUse;
use crate::{
    BlockId, Constraint, Failure, FlowIr, Kind, Op, Placement, ReadIr, Region, SpillSlot, TypeId, ValueId,
};

const CONSTRAINTS: [(&str, Constraint); 2] = [("fixed", Constraint::Fixed), ("pinned", Constraint::Pinned)];

/// What passes on machine code read beside the code. Each list is by handle, and defaults follow its end.
#[derive(Default)]
pub struct MachineState {
    pub usage: RegisterUse,
    pub placements: Vec<Placement>,
    pub slots: Vec<SpillSlot>,
    /// Of each block's [`Reconvergence`](crate::Reconvergence).
    pub waits_from: Vec<BlockId>,
}

pub(super) fn immediate_name(op: Op) -> &'static str {
    match op {
        Op::Spill | Op::Reload => "slot",
        Op::Edges => "of_lanes",
        _ => "immediate",
    }
}

/// A list's entry, which is added if it is missing.
pub(super) fn entry<T: Clone + Default>(list: &mut Vec<T>, index: u32) -> &mut T {
    list.resize(list.len().max(index as usize + 1), T::default());
    &mut list[index as usize]
}

fn spell_registers(ir: &ReadIr, ty: TypeId) -> String {
    match (ir.class_of(ty).name, ty.register_count()) {
        (class, 1) => class.into(),
        (class, count) => format!("{class}*{count}"),
    }
}

impl MachineState {
    fn placement(&self, value: ValueId) -> Placement {
        self.placements.get(value.0 as usize).copied().unwrap_or_default()
    }

    pub(super) fn register(&self, value: ValueId) -> Option<u16> {
        let Placement { register, constraint, .. } = self.placement(value);
        (self.usage.is_allocated || constraint == Constraint::Fixed).then_some(register)
    }

    pub(super) fn declaration(&self, ir: &ReadIr, value: ValueId) -> String {
        let constraint = CONSTRAINTS.iter().find(|named| named.1 == self.placement(value).constraint);
        constraint.map_or(String::new(), |(name, _)| format!("{name} ")) + &spell_registers(ir, ir.ty(value))
    }

    pub(super) fn header(&self, ir: &ReadIr) -> String {
        let mut text = String::new();
        for (file, usage) in ir.target.registers.files.iter().zip(self.usage.files) {
            text += &format!("file {}", file.name);
            text.extend(self.usage.is_allocated.then(|| format!(" allocated {}", usage.allocated)));
            text.extend((usage.withheld != 0).then(|| format!(" withheld {}", usage.withheld)));
            text.extend((usage.affordable != 0).then(|| format!(" affordable {}", usage.affordable)));
            text.extend((usage.slots != 0).then(|| format!(" spilled {}", usage.slots)));
            text.extend((usage.for_scratch != 0).then(|| format!(" for_scratch {:#x}", usage.for_scratch)));
            text.push('\n');
        }
        text.extend(self.usage.uses_scratch.then_some("uses_scratch\n"));
        for (number, &SpillSlot { written_type, element_bytes, region, offset }) in (0..).zip(&self.slots) {
            let Region { vertical_stride, width, horizontal_stride } = region;
            let typing = format!(" as {element_bytes} bytes <{vertical_stride};{width},{horizontal_stride}>");
            let typing = if element_bytes == 0 { "" } else { &typing };
            text += &format!("slot {number}: {} at {offset}{typing}\n", spell_registers(ir, written_type));
        }
        text
    }
}

impl Parser<'_, '_, '_> {
    /// Reads the line, if it is one of [`MachineState::header`].
    pub(super) fn machine_statement(&mut self) -> Result<bool, Failure> {
        if self.line.take_word("file") {
            self.file_use()?;
        } else if self.line.take_word("slot") {
            self.slot()?;
        } else if self.line.take_word("uses_scratch") {
            self.machine.usage.uses_scratch = true;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn file_use(&mut self) -> Result<(), Failure> {
        let (line, usage, files) = (&mut self.line, &mut self.machine.usage, self.ir.target.registers.files);
        let file = line.word_as("a register file", |word| files.iter().position(|file| file.name == word))?;
        while !line.is_done() {
            match line.name()? {
                "allocated" => (usage.files[file].allocated, usage.is_allocated) = (line.number()?, true),
                "withheld" => usage.files[file].withheld = line.number()?,
                "affordable" => usage.files[file].affordable = line.number()?,
                "spilled" => usage.files[file].slots = line.number()?,
                "for_scratch" => usage.files[file].for_scratch = line.number()?,
                other => return Err(Failure::invalid(format!("a register file has no `{other}`"))),
            }
        }
        Ok(())
    }

    fn slot(&mut self) -> Result<(), Failure> {
        let next = self.ir.take_rows(Kind::Slot, 1).to_string();
        self.line.word_as(&next, |word| (word == next).then_some(()))?;
        self.line.expect(":")?;
        let mut slot = SpillSlot { written_type: self.registers()?, ..SpillSlot::default() };
        let mut behind = |sign| self.line.expect(sign).and_then(|()| self.line.number());
        slot.offset = behind("at")?;
        if self.line.take_word("as") {
            slot.element_bytes = self.line.number()?;
            self.line.expect("bytes")?;
            let mut behind = |sign| self.line.expect(sign).and_then(|()| self.line.number());
            slot.region = Region {
                vertical_stride: behind("<")?,
                width: behind(";")?,
                horizontal_stride: behind(",")?,
            };
            self.line.expect(">")?;
        }
        self.machine.slots.push(slot);
        Ok(())
    }

    fn registers(&mut self) -> Result<TypeId, Failure> {
        let classes = self.ir.target.registers.classes;
        let class = self.line.word_as("a class", |word| classes.iter().position(|own| own.name == word))?;
        let count: u8 = if self.line.take("*") { self.line.number()? } else { 1 };
        Ok(TypeId::registers(class as u32, count.into()))
    }

    /// The opposite of [`MachineState::declaration`].
    pub(super) fn declaration(&mut self, value: ValueId) -> Result<TypeId, Failure> {
        if let Some(&(_, constraint)) = CONSTRAINTS.iter().find(|named| self.line.take_word(named.0)) {
            entry(&mut self.machine.placements, value.0).constraint = constraint;
        }
        self.registers()
    }
}

/// The register in braces behind a value's name.
pub(super) fn register(line: &mut Scanner) -> Result<Option<u16>, Failure> {
    line.take("{").then(|| line.number().and_then(|number| line.expect("}").map(|()| number))).transpose()
}

/// Finds what instruction selection leaves, and the text implies: block order, loops and use counts.
pub(super) fn restore_analyses(ir: &mut FlowIr) -> Result<(), Failure> {
    let order = Vec::from_iter(ir.blocks_of(ir.shader.entry));
    for (index, &block) in (0..).zip(&order) {
        if ir.structure[block].is_loop() && ir.structure[block].merge.is_none() {
            return Err(Failure::invalid("a loop has no merge block"));
        }
        ir.flow[block].index = index;
        let operands = ir.insts(block).flat_map(|inst| ir.operands(inst));
        for read in Vec::from_iter(operands.filter(|own| !own.is_written()).filter_map(|own| own.as_value()))
        {
            ir.uses[read].0 += 1;
        }
    }
    nest_loops(ir, &order);
    Ok(())
}
