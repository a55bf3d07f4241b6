//! Which memory an access goes to, and where the variables lie that have no descriptor.

use ahash::AHashMap;
use bumpalo::Bump;
use shoal_components::{Failure, Flags, InstId, Ir, Laid, Op, StorageClass, TypeId, ValueId, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Input,
    Output,
    Buffer,
    PushConstants,
    ConstantData,
    Shared,
    Scratch,
    Address,
}

impl Space {
    #[inline]
    pub fn of(ir: &Ir<impl View>, access: InstId) -> Self {
        match ir.types.as_pointer(ir.ty(ir.argument(access, 0))).map(|pointer| pointer.0) {
            None => Self::Address,
            Some(StorageClass::Input) => Self::Input,
            Some(StorageClass::Output) => Self::Output,
            Some(StorageClass::PushConstant) => Self::PushConstants,
            Some(StorageClass::Workgroup) => Self::Shared,
            Some(StorageClass::Uniform | StorageClass::StorageBuffer) => Self::Buffer,
            Some(_) if ir.flags(access).contains(Flags::READ_ONLY) => Self::ConstantData,
            Some(_) => Self::Scratch,
        }
    }
}

pub fn variable(ir: &Ir<impl View>, access: InstId) -> Result<InstId, Failure> {
    ir.produced_by(ir.argument(access, 0), Op::Variable)
        .ok_or_else(|| Failure::unsupported("variable pointers"))
}

/// The most bytes of each space. Scratch counts for one lane.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub shared: u32,
    pub scratch: u32,
    pub constant_data: u32,
}

/// Shared memory, each lane's scratch and the constant data, in the order of first use. Sizes are whole dwords.
#[derive(Default)]
pub struct Homes {
    limits: Limits,
    offsets: AHashMap<ValueId, u32>,
    pub shared_bytes: u32,
    pub scratch_bytes: u32,
    pub constant_data: Vec<u8>,
}

impl Homes {
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// The offset of an access's variable in its space.
    pub fn offset(
        &mut self,
        ir: &Ir<impl View>,
        access: InstId,
        space: Space,
        bump: &Bump,
    ) -> Result<u32, Failure> {
        let variable = variable(ir, access)?;
        let table =
            ir.operands(variable).first().map(|table| table.value()).filter(|_| space == Space::ConstantData);
        let key = table.unwrap_or(ir.result(variable));
        if let Some(&home) = self.offsets.get(&key) {
            return Ok(home);
        }
        let ty = ir.types.as_pointer(ir.result_type(variable)).map_or(TypeId::VOID, |pointer| pointer.1);
        let bytes = ir.types.extent(ty).bytes;
        let is_block = ir.types.is_block(ty);
        let (size, limit, name) = match space {
            Space::Shared => (&mut self.shared_bytes, self.limits.shared, "shared memory"),
            Space::Scratch => (&mut self.scratch_bytes, self.limits.scratch, "private memory"),
            _ => (&mut (self.constant_data.len() as u32), self.limits.constant_data, "constant tables"),
        };
        // Explicitly laid out blocks of shared memory all start at its first byte.
        let home = if is_block && space == Space::Shared {
            0
        } else {
            size.next_multiple_of(if bytes >= 16 { 16 } else { 8 })
        };
        *size = home.saturating_add(bytes).max(*size).min(limit + 4).next_multiple_of(4);
        if *size > limit {
            return Err(Failure::unsupported(format!("more than {} KiB of {name}", limit.div_ceil(1024))));
        }
        if let Some(table) = table {
            self.constant_data.resize((home + bytes).next_multiple_of(4) as usize, 0);
            self.write_constant(ir, table, home, bump);
        }
        self.offsets.insert(key, home);
        Ok(home)
    }

    fn write_constant(&mut self, ir: &Ir<impl View>, whole: ValueId, home: u32, bump: &Bump) {
        let mut stack = bumpalo::vec![in bump; (whole, Laid::new(ir.ty(whole)), home)];
        while let Some((value, laid, offset)) = stack.pop() {
            if let Some(composite) = ir.producer(value) {
                for (index, part) in (0..).zip(ir.operands(composite)) {
                    let place = ir.types.laid_part(laid, index);
                    stack.extend(place.map(|(laid, at)| (part.value(), laid, offset.saturating_add(at))));
                }
            }
            let bytes = ir.as_constant(value).unwrap_or(0).to_le_bytes();
            self.constant_data
                .iter_mut()
                .skip(offset as usize)
                .zip(bytes)
                .for_each(|(data, byte)| *data |= byte);
        }
    }
}
