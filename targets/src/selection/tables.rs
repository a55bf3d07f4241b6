//! Tables of descriptors, for hardware that names each by a small number.

use shoal_components::{Failure, InstId, Ir, View};
use shoal_systems::reference::environment::Slot;

use super::Selected;
use super::images::descriptors_of;

/// The descriptors that an index may choose from.
#[derive(Clone, Copy)]
pub struct Slots {
    first: Slot,
    pub count: u32,
}

impl Slots {
    /// With the index, if that is constant.
    pub fn of(ir: &Ir<impl View>, variable: InstId, index: Option<u32>) -> Selected<Self> {
        let decorations = ir.variable_decorations(variable);
        let (set, binding) = (decorations.set, decorations.binding.unwrap_or(0));
        let count = index.map(|_| 1).or_else(|| {
            let mut layout = ir.job.state.layout.iter().flatten();
            let stated = layout.find(|own| (own.set, own.binding) == (set, binding)).map(|own| own.count);
            descriptors_of(ir, variable).1.or(stated).filter(|&count| count > 0)
        });
        let count =
            count.ok_or_else(|| Failure::unsupported("an index into a descriptor array of unknown size"))?;
        Ok(Self { first: Slot { set, binding, index: index.unwrap_or(0) }, count })
    }

    pub fn slot(self, within: u32) -> Slot {
        Slot { index: self.first.index + within, ..self.first }
    }

    pub fn all(self) -> impl ExactSizeIterator<Item = Slot> + Clone {
        (0..self.count).map(move |within| self.slot(within))
    }
}

/// Where a run of entries starts, once it is in the table.
pub fn enter<T: PartialEq + Copy>(
    table: &mut Vec<T>,
    run: impl ExactSizeIterator<Item = T> + Clone,
    limit: u32,
    name: &str,
) -> Selected<u32> {
    let start = table
        .windows(run.len())
        .position(|known| known.iter().copied().eq(run.clone()))
        .unwrap_or(table.len());
    if start + run.len() > limit as usize {
        return Err(Failure::unsupported(format!("more than {limit} {name}")));
    }
    if start == table.len() {
        table.extend(run);
    }
    Ok(start as u32)
}
