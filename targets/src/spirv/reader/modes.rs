//! Execution modes, and the annotations that name ids.

use shoal_components::*;
use spirv::{ExecutionMode as Mode, Op as Spv};

use super::Reader;
use super::decorations::fast_math_permissions;
use super::operands::Ids;
use crate::spirv::words::Raw;

fn width_index(bits: u32) -> Result<usize, Failure> {
    let index = [16, 32, 64].iter().position(|&width| width == bits);
    index.ok_or_else(|| Failure::invalid(format!("a float mode for {bits} bits")))
}

impl<'r> Reader<'r, '_> {
    /// A whole module gets the modes of all its entry points, since they may share functions.
    pub(super) fn read_modes(&mut self) -> Result<(), Failure> {
        let decorated_size = self.ir.shader.workgroup_size;
        let mut stated: [Option<Flags>; 3] = [None; 3];
        for &raw in &self.preamble.modes {
            self.ir.cursor.origin = Origin(raw.at as u32);
            let ([function, mode], _) = raw.split()?;
            match Mode::from_u32(mode) {
                _ if self.entry.is_some_and(|entry| entry.function != function) => {}
                Some(mode) => self.read_mode(raw, mode, &mut stated)?,
                None if self.keeps_module => {}
                None => return Err(self.unknown(format!("execution mode {mode}"))),
            }
        }
        if decorated_size != [0; 3] {
            self.ir.shader.workgroup_size = decorated_size;
        }
        // Once one width has a default, the others may assume nothing.
        if stated != [None; 3] {
            for (permissions, stated) in self.permissions.iter_mut().zip(stated) {
                *permissions &= stated.unwrap_or_default();
            }
        }
        if self.ir.options.strict_float {
            self.permissions = [Flags::empty(); 3];
        }
        Ok(())
    }

    fn read_mode(&mut self, raw: Raw, mode: Mode, stated: &mut [Option<Flags>; 3]) -> Result<(), Failure> {
        let width = || width_index(raw.exactly::<3>()?[2]);
        let shader = &mut *self.ir.shader;
        match mode {
            Mode::PixelCenterInteger => shader.pixel_center_integer = true,
            Mode::EarlyFragmentTests => shader.early_fragment_tests = true,
            Mode::DenormPreserve => shader.float_modes[width()?].denormals = Denormals::Preserve,
            Mode::DenormFlushToZero => shader.float_modes[width()?].denormals = Denormals::Flush,
            Mode::RoundingModeRTZ => shader.float_modes[width()?].round_to_zero = true,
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
            let known = self.ir.as_constant(size).or(self.keeps_module.then_some(0));
            let size =
                known.filter(|_| ty.is_scalar() && ty.is_integer()).and_then(|size| size.try_into().ok());
            self.ir.shader.workgroup_size[axis] =
                size.ok_or_else(|| Failure::invalid("the workgroup size is not made of integer constants"))?;
        }
        Ok(())
    }

    /// Modes and decorations that take ids become opaque globals, which keep those ids alive.
    pub(super) fn keep_id_annotations(&mut self) -> Result<(), Failure> {
        if !self.keeps_module {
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
