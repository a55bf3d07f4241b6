//! The pools of entities, and the system parameters that turn their columns into slices.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bumpalo::Bump;

use crate::job::Options;
use crate::target::TargetDescription;
use crate::*;

/// A component that only some passes touch, and the handle that indexes it.
pub trait Attached: Component<Mutability = Mutable> {
    type Handle: Handle;
}

impl Attached for Uniformity {
    type Handle = ValueId;
}

impl Attached for Placement {
    type Handle = ValueId;
}

impl Attached for Reconvergence {
    type Handle = BlockId;
}

impl Attached for SpillSlot {
    type Handle = SlotId;
}

/// Adds entities to a kind's pool.
pub fn spawn_rows(world: &mut World, kind: Kind, count: usize) {
    fn spawn<B: Bundle<Effect: NoBundleEffect> + Clone + Default>(world: &mut World, count: usize) {
        world.spawn_batch(std::iter::repeat_n(B::default(), count));
    }
    match kind {
        Kind::Function => spawn::<Function>(world, count),
        Kind::Block => spawn::<(Block, Structure, Flow, Dominance, Reconvergence)>(world, count),
        Kind::Inst => spawn::<(Operation, Links, Signature, Origin)>(world, count),
        Kind::Value => spawn::<(Typed, Definition, Uses, SourceId, Uniformity, Placement)>(world, count),
        Kind::Operand => spawn::<Operand>(world, count),
        Kind::Slot => spawn::<SpillSlot>(world, count),
    }
}

/// The interned tables of each shader entity, by its row.
#[derive(Resource, Default)]
pub struct InternedTables(pub Vec<Interned>);

/// The passes' scratch arena. The mutex is never locked: it only makes the resource `Sync`.
#[derive(Resource, Default)]
pub struct Scratch(Mutex<Bump>);

// A write through `ContiguousMut` marks its whole column as changed, so take the bare slices.
macro_rules! bare_columns {
    ($query:expr => $($column:ident),+) => {
        let mut tables = $query.contiguous_iter_mut().expect("components are stored in tables");
        let ($($column,)+) = tables.next().expect("a pool is never empty");
        $(let $column = ContiguousMut::bypass_change_detection_split($column).0;)+
    };
}

type Write<T> = &'static mut T;
type BlockColumns = (Write<Block>, Write<Structure>, Write<Flow>, Write<Dominance>);
type InstColumns = (Write<Operation>, Write<Links>, Write<Signature>, Write<Origin>);
type ValueColumns = (Write<Typed>, Write<Definition>, Write<Uses>, Write<SourceId>);
type ShaderColumns = (Write<Shader>, Write<Windows>, Write<Status>, Write<Input>, Write<Output>);

/// The components that hold code. A pass takes this, and whichever attached components it needs.
#[derive(SystemParam)]
pub struct Code<'w, 's> {
    shaders: Query<'w, 's, ShaderColumns>,
    functions: Query<'w, 's, (Write<Function>,)>,
    blocks: Query<'w, 's, BlockColumns>,
    insts: Query<'w, 's, InstColumns>,
    values: Query<'w, 's, ValueColumns>,
    operands: Query<'w, 's, (Write<Operand>,)>,
    interned: ResMut<'w, InternedTables>,
    scratch: ResMut<'w, Scratch>,
    options: Res<'w, Options>,
    target: Res<'w, TargetDescription>,
}

#[inline]
fn window<'a, H: Handle, T>(column: &'a mut [T], windows: &Windows) -> Column<'a, H, T> {
    let Window { start, capacity, .. } = windows.0[H::KIND as usize];
    Column::new(&mut column[start as usize..][..capacity as usize])
}

type ShaderPass<'p> = dyn FnMut(&mut Ir, &Bump) -> Result<(), Failure> + 'p;

impl Code<'_, '_> {
    /// Runs a pass over each shader of the batch that is still running, with fresh scratch memory.
    /// Analyses outside `preserves` are then stale. A failure or a panic costs only that shader,
    /// since shaders share no rows.
    pub fn each_shader(
        &mut self,
        preserves: Analyses,
        mut pass: impl FnMut(&mut Ir, &Bump) -> Result<(), Failure>,
    ) {
        self.run(preserves, &mut pass);
    }

    fn run(&mut self, preserves: Analyses, pass: &mut ShaderPass) {
        bare_columns!(self.shaders => shaders, all_windows, statuses, inputs, outputs);
        bare_columns!(self.functions => functions);
        bare_columns!(self.blocks => blocks, structure, flow, dominance);
        bare_columns!(self.insts => operation, links, signature, origin);
        bare_columns!(self.values => typed, definition, uses, source_id);
        bare_columns!(self.operands => operand_rows);
        let bump = self.scratch.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (row, status) in statuses.iter_mut().enumerate() {
            match status {
                Status::Running => {}
                Status::Idle => break,
                _ => continue,
            }
            let windows = all_windows[row];
            let Interned { types, constants } = &mut self.interned.0[row];
            let mut ir = Ir {
                row,
                shader: &mut shaders[row],
                job: &inputs[row].0,
                product: &mut outputs[row].0,
                options: &self.options,
                target: &self.target,
                types,
                constants,
                windows,
                cursor: Cursor::default(),
                finished: false,
                functions: window(functions, &windows),
                blocks: window(blocks, &windows),
                structure: window(structure, &windows),
                flow: window(flow, &windows),
                dominance: window(dominance, &windows),
                operation: window(operation, &windows),
                links: window(links, &windows),
                signature: window(signature, &windows),
                origin: window(origin, &windows),
                typed: window(typed, &windows),
                definition: window(definition, &windows),
                uses: window(uses, &windows),
                source_id: window(source_id, &windows),
                operand_rows: window(operand_rows, &windows),
            };
            bump.reset();
            match catch_unwind(AssertUnwindSafe(|| pass(&mut ir, bump))) {
                Ok(Ok(())) if ir.finished => *status = Status::Finished,
                Ok(Ok(())) => {
                    ir.function_ids().for_each(|function| ir.functions[function].valid &= preserves)
                }
                Ok(Err(failure)) => *status = Status::Failed(failure),
                Err(payload) => *status = status_after_unwinding(&*payload),
            }
            all_windows[row] = ir.windows;
        }
    }
}

#[cold]
fn status_after_unwinding(payload: &(dyn std::any::Any + Send)) -> Status {
    if let Some(&kind) = payload.downcast_ref::<Kind>() {
        return Status::OutOfRows(kind);
    }
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Status::Failed(Failure::internal(format!("the compiler panicked: {message}")))
}

/// Read access to an attached component.
#[derive(SystemParam)]
pub struct Reads<'w, 's, T: Attached>(Query<'w, 's, &'static T>);

impl<T: Attached> Reads<'_, '_, T> {
    pub fn of(&self, ir: &Ir) -> ColumnRef<'_, T::Handle, T> {
        let mut tables = self.0.contiguous_iter().expect("components are stored in tables");
        let Window { start, capacity, .. } = ir.windows.0[T::Handle::KIND as usize];
        ColumnRef::new(&tables.next().expect("a pool is never empty")[start as usize..][..capacity as usize])
    }
}

/// Write access to an attached component. Its rows hold what an earlier shader left.
#[derive(SystemParam)]
pub struct Writes<'w, 's, T: Attached>(Query<'w, 's, (Write<T>,)>);

impl<T: Attached> Writes<'_, '_, T> {
    pub fn of(&mut self, ir: &Ir) -> Column<'_, T::Handle, T> {
        bare_columns!(self.0 => column);
        window(column, &ir.windows)
    }
}

/// Write access to a component that a target or a pass keeps on shader entities.
#[derive(SystemParam)]
pub struct PerShader<'w, 's, T: Component<Mutability = Mutable>>(Query<'w, 's, (Write<T>,)>);

impl<T: Component<Mutability = Mutable>> PerShader<'_, '_, T> {
    /// It holds what an earlier shader left.
    pub fn of(&mut self, ir: &Ir) -> &mut T {
        bare_columns!(self.0 => column);
        &mut column[ir.row]
    }
}
