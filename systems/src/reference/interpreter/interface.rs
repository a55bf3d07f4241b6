//! What a shader reads from and writes to the world outside it.

use shoal_components::{
    Attributes, Decorations, InstId, Laid, Length, Op, ReadIr, StorageClass, Type, TypeId, Types, ValueId,
    component_bytes,
};
use spirv::BuiltIn;

use crate::reference::environment::{Launch, Slot};

/// The most scalars that one value, or one input or output variable, may have.
pub const MAX_LEAVES: u32 = 1 << 16;

/// A scalar, pointer or handle inside a type in memory.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub offset: u32,
    pub ty: TypeId,
}

impl Leaf {
    pub fn bytes(self) -> usize {
        if self.ty.is_numeric() { component_bytes(self.ty) as usize } else { 8 }
    }
}

/// Visits the leaves in order, while `visit` returns true. A runtime array goes on until then.
pub fn visit_leaves(types: &Types, whole: Laid, mut visit: impl FnMut(Leaf) -> bool) {
    let mut stack = vec![(whole, 0u32, 0)];
    while let Some((laid, offset, next)) = stack.pop() {
        let count = match types.get(laid.ty) {
            Type::Array { element, .. } if types.extent(element).leaves == 0 => Some(0),
            Type::Array { length: Length::Runtime, .. } => Some(u32::MAX),
            _ => types.part_count(laid.ty),
        };
        match count {
            None if !visit(Leaf { offset, ty: laid.ty }) => return,
            Some(count) if next < count => {
                stack.push((laid, offset, next + 1));
                stack
                    .extend(types.laid_part(laid, next).map(|(part, at)| (part, offset.wrapping_add(at), 0)));
            }
            _ => {}
        }
    }
}

pub struct Global {
    pub value: ValueId,
    pub class: StorageClass,
    /// Of one descriptor, if it has an array of them.
    pub ty: TypeId,
    pub descriptors: Option<Length>,
    pub decorations: Decorations,
}

impl Global {
    pub fn of(ir: &ReadIr, inst: InstId) -> Option<Self> {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let (class, pointee) =
            ir.types.as_pointer(ir.result_type(inst)).filter(|_| ir.op(inst) == Op::Variable)?;
        let is_bound = matches!(class, Uniform | StorageBuffer | UniformConstant);
        let (ty, descriptors) = match ir.types.get(pointee) {
            Type::Array { element, length, .. } if is_bound => (element, Some(length)),
            _ => (pointee, None),
        };
        let decorations = *ir.variable_decorations(inst);
        Some(Self { value: ir.result(inst), class, ty, descriptors, decorations })
    }

    pub fn binding(&self) -> (u32, u32) {
        (self.decorations.set, self.decorations.binding.unwrap_or(0))
    }

    pub fn is_storage_buffer(&self, types: &Types) -> bool {
        self.class == StorageClass::StorageBuffer || types.is_buffer_block(self.ty)
    }

    pub fn is_writable_buffer(&self, types: &Types) -> bool {
        let is_read_only =
            |decorations: &Decorations| decorations.attributes.contains(Attributes::NON_WRITABLE);
        self.is_storage_buffer(types)
            && !is_read_only(&self.decorations)
            && !types.members(self.ty).iter().all(|member| is_read_only(&member.decorations))
    }
}

pub fn globals<'a>(ir: &'a ReadIr) -> impl Iterator<Item = Global> + 'a {
    ir.globals().filter_map(|inst| Global::of(ir, inst))
}

/// A buffer that the shader's code names, and the launch lacks.
pub fn unbound(ir: &ReadIr, launch: &Launch) -> Option<Slot> {
    let values = ir.all_insts().flat_map(|inst| ir.arguments(inst));
    let variables = values.filter_map(|value| Global::of(ir, ir.producer(value)?));
    let buffers = variables
        .filter(|variable| matches!(variable.class, StorageClass::Uniform | StorageClass::StorageBuffer));
    let mut slots =
        buffers.map(|buffer| buffer.binding()).map(|(set, binding)| Slot { set, binding, index: 0 });
    slots.find(|slot| !launch.buffers.contains_key(slot))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A 64-bit scalar takes the next component too.
    Location { location: u32, component: u32 },
    /// With the scalar's number within it.
    BuiltIn(BuiltIn, u32),
}

/// One scalar of an input or output variable.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub variable: ValueId,
    pub leaf: Leaf,
    pub role: Role,
    pub attributes: Attributes,
    /// For a per-vertex input, the vertex.
    pub vertex: usize,
}

/// The scalars of every variable of a class, which is `Input` or `Output`.
pub fn ports(ir: &ReadIr, class: StorageClass) -> Vec<Port> {
    let mut ports = Vec::new();
    let fits = |global: &Global| ir.types.extent(global.ty).leaves <= MAX_LEAVES;
    for global in globals(ir).filter(|global| global.class == class).filter(fits) {
        let whole = Laid::new(global.ty);
        let is_per_vertex = global.decorations.attributes.contains(Attributes::PER_VERTEX);
        for vertex in 0..if is_per_vertex { ir.types.part_count(global.ty).unwrap_or(0).min(3) } else { 1 } {
            let start = if is_per_vertex { ir.types.laid_part(whole, vertex) } else { Some((whole, 0)) };
            if let Some((whole, start)) = start {
                add_ports(ir.types, &global, whole, start, vertex as usize, &mut ports);
            }
        }
    }
    ports
}

fn add_ports(types: &Types, global: &Global, whole: Laid, start: u32, vertex: usize, ports: &mut Vec<Port>) {
    let mut location = 0;
    let mut stack = vec![(whole, start, global.decorations)];
    while let Some((laid, offset, decorations)) = stack.pop() {
        location = decorations.location.map_or(location, |own| own.wrapping_add(decorations.index));
        if decorations.builtin.is_none() && !laid.ty.is_scalar() && !laid.ty.is_vector() {
            let count = types.part_count(laid.ty).filter(|_| types.extent(laid.ty).leaves > 0).unwrap_or(0);
            for index in (0..count).rev() {
                let member = types.members(laid.ty).get(index as usize);
                let mut own =
                    member.map_or(Decorations { location: None, ..decorations }, |member| member.decorations);
                own.attributes |= decorations.attributes;
                let part = types.laid_part(laid, index);
                stack.extend(part.map(|(part, at)| (part, offset.wrapping_add(at), own)));
            }
            continue;
        }
        let (mut number, mut word) = (0, decorations.component % 4);
        visit_leaves(types, laid, |leaf| {
            let role = match decorations.builtin {
                Some(builtin) => Role::BuiltIn(builtin, number),
                None => Role::Location { location: location.wrapping_add(word / 4), component: word % 4 },
            };
            let leaf = Leaf { offset: offset.wrapping_add(leaf.offset), ..leaf };
            let attributes = decorations.attributes;
            ports.push(Port { variable: global.value, leaf, role, attributes, vertex });
            (number, word) = (number + 1, word + leaf.ty.bits().div_ceil(32));
            number < MAX_LEAVES
        });
        location = location.wrapping_add(word.div_ceil(4));
    }
}
