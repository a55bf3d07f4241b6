//! Which location or built-in a byte of an input or output variable belongs to.

use shoal_components::pipeline_state::Passage;
use shoal_components::{Attributes, Failure, InstId, Ir, Laid, Member, Type, TypeId, Types, View};
use shoal_systems::reference::environment::Varying;
use spirv::BuiltIn;

use super::{Selected, places};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    /// With the element or component, and the length of the array.
    BuiltIn(BuiltIn, u32, u32),
    /// `component` counts 32-bit words, so a 64-bit value takes two.
    Location { location: u32, component: u32, blend_source: u32 },
}

impl Port {
    /// As a [`Link`](shoal_components::pipeline_state::Link) counts components.
    pub fn number(self) -> Option<u32> {
        let Self::Location { location, component, .. } = self else { return None };
        Some(location.saturating_mul(4).saturating_add(component))
    }

    /// Where it travels between linked stages, if it does.
    pub fn linked(self, ir: &Ir<impl View>) -> Option<Self> {
        let (Some(link), Some(number)) = (&ir.job.state.link, self.number()) else { return Some(self) };
        let &Passage::Moved(number) = link.get(&number)? else { return None };
        Some(Self::Location { location: number / 4, component: number % 4, blend_source: 0 })
    }

    /// The parameter that carries it to a fragment shader, and its component there.
    pub fn varying(self) -> Option<(Varying, u32)> {
        Some(match self {
            Self::Location { location, component, .. } => (Varying::Location(location), component),
            Self::BuiltIn(BuiltIn::PointCoord, element, _) => (Varying::PointCoord, element & 1),
            Self::BuiltIn(BuiltIn::PrimitiveId, ..) => (Varying::PrimitiveId, 0),
            Self::BuiltIn(BuiltIn::ViewportIndex, ..) => (Varying::ViewportIndex, 0),
            Self::BuiltIn(BuiltIn::ClipDistance, element, _) => {
                (Varying::clip_distance(element), element % 4)
            }
            Self::BuiltIn(BuiltIn::CullDistance, element, _) => {
                (Varying::cull_distance(element), element % 4)
            }
            Self::BuiltIn(..) => return None,
        })
    }
}

pub struct Leaf {
    pub port: Port,
    pub attributes: Attributes,
    /// Of a per-vertex input.
    pub vertex: u32,
    /// As declared, so with its sign.
    pub ty: TypeId,
}

/// What the hardware hands a fragment shader of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Delivery {
    Interpolated,
    Flat,
    PerVertex,
}

impl Leaf {
    pub fn delivery(&self) -> Delivery {
        match self.attributes {
            own if own.contains(Attributes::PER_VERTEX) => Delivery::PerVertex,
            own if own.contains(Attributes::FLAT) || !self.ty.is_float() || self.ty.bits() == 64 => {
                Delivery::Flat
            }
            _ => Delivery::Interpolated,
        }
    }
}

/// Locations are few, so this saturates long before it has walked far.
fn locations(types: &Types, ty: TypeId) -> u32 {
    const MORE_THAN_ANY: u32 = 4096;
    let (mut total, mut stack) = (0u32, vec![(ty, 1u32)]);
    while let Some((ty, copies)) = stack.pop().filter(|_| total < MORE_THAN_ANY) {
        match types.get(ty) {
            _ if types.extent(ty).leaves == 0 => {}
            Type::Array { element, .. } => {
                stack.push((element, copies.saturating_mul(types.part_count(ty).unwrap_or(1))))
            }
            Type::Struct { .. } => stack.extend(types.members(ty).iter().map(|member| (member.ty, copies))),
            _ => {
                total = total.saturating_add(
                    copies.saturating_mul(ty.columns() * (ty.lanes() * ty.bits().div_ceil(32)).div_ceil(4)),
                )
            }
        }
    }
    total.min(MORE_THAN_ANY)
}

/// Transform feedback may lay members out in any order.
fn member_at(types: &Types, whole: TypeId, offset: u32) -> Selected<Option<usize>> {
    let holds = |member: &Member| offset.wrapping_sub(member.offset) < types.extent(member.ty).bytes;
    let members = types.members(whole);
    let first = members.iter().position(holds);
    if first != members.iter().rposition(holds) {
        return Err(Failure::unsupported("an input or output whose members overlap"));
    }
    Ok(first)
}

pub fn find_leaf(ir: &Ir<impl View>, access: InstId) -> Selected<Leaf> {
    let (types, variable) = (&*ir.types, places::variable(ir, access)?);
    let mut found = *ir.variable_decorations(variable);
    let mut laid =
        Laid::new(types.as_pointer(ir.result_type(variable)).map_or(TypeId::VOID, |pointer| pointer.1));
    let (mut offset, mut location, mut element, mut length) =
        (ir.immediate(access), found.location.unwrap_or(0), 0, 1);
    let mut vertex = 0;
    if found.attributes.contains(Attributes::PER_VERTEX)
        && let Some((each, stride @ 1..)) = types.laid_element(laid)
    {
        (laid, vertex, offset) = (each, offset / stride, offset % stride);
    }
    while !laid.ty.is_scalar() {
        let index = match types.laid_element(laid) {
            Some((_, stride)) => offset.checked_div(stride).map(|index| index as usize),
            None => member_at(types, laid.ty, offset)?,
        };
        let step = index.and_then(|index| Some((index, types.laid_part(laid, index as u32)?)));
        let (index, (part, start)) =
            step.ok_or_else(|| Failure::unsupported("an input or output that is not a number"))?;
        if let Some(members @ [.., member]) = types.members(laid.ty).get(..=index) {
            for (position, earlier) in members.iter().enumerate() {
                location = earlier.decorations.location.unwrap_or(location);
                if position < index && earlier.decorations.builtin.is_none() {
                    location = location.saturating_add(locations(types, earlier.ty));
                }
            }
            found.attributes |= member.decorations.attributes;
            (found.builtin, found.component) =
                (member.decorations.builtin.or(found.builtin), member.decorations.component);
        } else if found.builtin.is_some() {
            (element, length) = (index as u32, types.part_count(laid.ty).unwrap_or(1));
        } else if laid.ty.is_vector() {
            found.component = found.component.saturating_add(index as u32 * laid.ty.bits().div_ceil(32));
        } else {
            location = location.saturating_add(locations(types, part.ty).saturating_mul(index as u32));
        }
        (laid, offset) = (part, offset - start);
    }
    let port = match found.builtin {
        Some(builtin) => Port::BuiltIn(builtin, element, length),
        None => Port::Location {
            location: location.saturating_add(found.component / 4),
            component: found.component % 4,
            blend_source: found.index,
        },
    };
    Ok(Leaf { port, attributes: found.attributes, vertex, ty: laid.ty })
}
