//! Runs linked code on a launch whose varyings are where the shader declares them.
//!
//! It carries across only what the link does, so a comparison with the interpreter also tests the link.

use std::collections::BTreeMap;

use shoal_components::pipeline_state::{Link, Passage};
use shoal_systems::reference::environment::{Effects, Launch, Output, Varying, Work};

use crate::{Emulated, EmulatorError, Subgroups};

pub struct Linked<E> {
    pub code: E,
    pub link: Link,
}

fn output(number: u32) -> Output {
    Output::Location { location: number / 4, component: number % 4 }
}

impl<E> Linked<E> {
    fn pack(&self, varyings: &mut BTreeMap<Varying, [[u32; 4]; 3]>) {
        let declared: BTreeMap<_, _> =
            varyings.extract_if(.., |own, _| matches!(own, Varying::Location(_))).collect();
        for (&from, &passage) in &self.link {
            if let (Passage::Moved(to), Some(values)) = (passage, declared.get(&Varying::Location(from / 4)))
            {
                let packed = varyings.entry(Varying::Location(to / 4)).or_default();
                (0..3).for_each(|vertex| packed[vertex][to as usize % 4] = values[vertex][from as usize % 4]);
            }
        }
    }

    fn unpack(&self, outputs: &mut BTreeMap<Output, u32>) {
        let packed: BTreeMap<_, _> =
            outputs.extract_if(.., |own, _| matches!(own, Output::Location { .. })).collect();
        outputs.extend(self.link.iter().filter_map(|(&from, &passage)| match passage {
            Passage::Constant(bits) => Some((output(from), bits)),
            Passage::Moved(to) => Some((output(from), *packed.get(&output(to))?)),
        }));
    }
}

impl<E: Emulated> Emulated for Linked<E> {
    fn run(&self, launch: &Launch) -> Result<Effects, EmulatorError> {
        let mut launch = launch.clone();
        if let Work::Fragment(fragments) = &mut launch.work {
            fragments.primitives.iter_mut().for_each(|primitive| self.pack(&mut primitive.varyings));
            return self.code.run(&launch);
        }
        let mut effects = self.code.run(&launch)?;
        effects.invocations.iter_mut().for_each(|invocation| self.unpack(&mut invocation.outputs));
        Ok(effects)
    }

    fn subgroups(&self) -> Subgroups {
        self.code.subgroups()
    }
}
