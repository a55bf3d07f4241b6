//! Execution modes, and the annotations that name ids.

use bumpalo::collections::Vec;
use shoal_components::{Denormals, Failure, Flags, FloatMode, Modes, Op, Origin, ValueId};
use spirv::{ExecutionMode as Mode, Op as Spv};

use super::Reader;
use super::decorations::fast_math_permissions;
use super::operands::Ids;
use crate::spirv::words::{Entry, Raw};

fn width_index(bits: u32) -> Result<usize, Failure> {
    let index = [16, 32, 64].iter().position(|&width| width == bits);
    index.ok_or_else(|| Failure::invalid(format!("a float mode for {bits} bits")))
}

impl<'r> Reader<'r, '_> {
    /// The modes of each entry point that is read. Those that have none count as one.
    pub(super) fn modes_by_entry(&self) -> &'r [&'r [Raw<'r>]] {
        let function = |raw: &Raw| raw.words.first().copied();
        let is_read = |raw: &Raw| self.entry.is_none_or(|entry| function(raw) == Some(entry.function));
        let modes = Vec::from_iter_in(self.preamble.modes.iter().copied().filter(is_read), self.bump);
        let modes = modes.into_bump_slice_mut();
        modes.sort_by_key(function);
        let has_none = |entry: &Entry| modes.binary_search_by_key(&Some(entry.function), function).is_err();
        let any_has_none = self.reads_whole_module && self.preamble.entries.iter().any(has_none);
        let groups = modes.chunk_by(|one, other| function(one) == function(other));
        Vec::from_iter_in(groups.chain(any_has_none.then_some(&[][..])), self.bump).into_bump_slice()
    }

    /// These come ahead of the constants, whose conversions follow them.
    pub(super) fn read_float_modes(&mut self, by_entry: &[&[Raw]]) -> Result<(), Failure> {
        for (position, &modes) in by_entry.iter().enumerate() {
            let mut own = [FloatMode::default(); 3];
            for &raw in modes {
                self.ir.cursor.origin = Origin::at(raw.at as u32);
                let width = || width_index(raw.exactly::<3>()?[2]);
                match Mode::from_u32(raw.split::<2>()?.0[1]) {
                    Some(Mode::DenormPreserve) => own[width()?].denormals = Denormals::Preserve,
                    Some(Mode::DenormFlushToZero) => own[width()?].denormals = Denormals::Flush,
                    Some(Mode::RoundingModeRTZ) => own[width()?].round_to_zero = true,
                    _ => {}
                }
            }
            for (shared, own) in self.ir.shader.float_modes.iter_mut().zip(own) {
                let agrees = position == 0 || *shared == own;
                *shared = if agrees { own } else { FloatMode { varies: true, ..FloatMode::default() } };
            }
        }
        Ok(())
    }

    /// A whole module has the permissions that all its entry points give, since they may share functions.
    pub(super) fn read_modes(&mut self, by_entry: &[&[Raw]]) -> Result<(), Failure> {
        let decorated_size = self.ir.shader.workgroup_size;
        for &modes in by_entry {
            let mut stated: [Option<Flags>; 3] = [None; 3];
            for &raw in modes {
                self.ir.cursor.origin = Origin::at(raw.at as u32);
                let ([_, mode], _) = raw.split()?;
                match Mode::from_u32(mode) {
                    Some(mode) => self.read_mode(raw, mode, &mut stated)?,
                    None if self.reads_whole_module => {}
                    None => return Err(self.unknown(format!("execution mode {mode}"))),
                }
            }
            // Once one width has a default, the others may assume nothing.
            if stated != [None; 3] {
                for (permissions, stated) in self.permissions.iter_mut().zip(stated) {
                    *permissions &= stated.unwrap_or_default();
                }
            }
        }
        if decorated_size != [0; 3] {
            self.ir.shader.workgroup_size = decorated_size;
        }
        Ok(())
    }

    fn read_mode(&mut self, raw: Raw, mode: Mode, stated: &mut [Option<Flags>; 3]) -> Result<(), Failure> {
        let width = || width_index(raw.exactly::<3>()?[2]);
        let shader = &mut *self.ir.shader;
        match mode {
            Mode::PixelCenterInteger => shader.pixel_center_integer = true,
            Mode::EarlyFragmentTests => shader.early_fragment_tests = true,
            Mode::RoundingModeRTE if width()? == 0 => shader.modes |= Modes::HALVES_ROUND_TO_EVEN,
            Mode::SignedZeroInfNanPreserve => {
                self.permissions[width()?] &= Flags::CONTRACT | Flags::REASSOCIATE
            }
            Mode::ContractionOff => {
                self.permissions = self.permissions.map(|all| all - Flags::CONTRACT - Flags::REASSOCIATE);
            }
            Mode::LocalSize => {
                let [_, _, size @ ..] = raw.exactly::<5>()?;
                shader.workgroup_size = size;
            }
            Mode::LocalSizeId => {
                let [_, _, x, y, z] = raw.exactly()?;
                self.set_workgroup_size([self.value(x)?, self.value(y)?, self.value(z)?])?;
            }
            Mode::FPFastMathDefault => {
                let [_, _, ty, mask] = raw.exactly()?;
                let (ty, mask) = (self.ty(ty)?, self.ir.as_constant(self.value(mask)?).unwrap_or(0));
                if ty.is_float() {
                    let permissions = stated[width_index(ty.bits())?].get_or_insert(Flags::PERMISSIONS);
                    *permissions &= fast_math_permissions(mask as u32);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A size that is still open counts as 0.
    pub(super) fn set_workgroup_size(&mut self, sizes: [ValueId; 3]) -> Result<(), Failure> {
        for (axis, size) in sizes.into_iter().enumerate() {
            let ty = self.ir.ty(size);
            let known = self.ir.as_constant(size).or(self.reads_whole_module.then_some(0));
            let size =
                known.filter(|_| ty.is_scalar() && ty.is_integer()).and_then(|size| size.try_into().ok());
            self.ir.shader.workgroup_size[axis] =
                size.ok_or_else(|| Failure::invalid("the workgroup size is not made of integer constants"))?;
        }
        Ok(())
    }

    /// Modes and decorations that take ids become opaque globals, which keep those ids alive.
    pub(super) fn keep_id_annotations(&mut self) -> Result<(), Failure> {
        if !self.reads_whole_module {
            return Ok(());
        }
        self.ir.insert_at_end(self.ir.shader.globals);
        let modes = self.preamble.modes.iter().filter(|raw| raw.is(Spv::ExecutionModeId));
        for raw in modes.chain(&self.preamble.id_decorations) {
            let (raw, form) = self.fetch(raw.at)?;
            let operands = self.decode(raw, raw.words, form.operands, Ids::Anything)?;
            self.ir.emit_run(Op::Opaque, raw.opcode, None, operands);
        }
        Ok(())
    }
}
