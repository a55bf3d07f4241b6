//! What a pass may change. Its view says so, and the compiler holds it to that.
//!
//! | system parameter | each shader is a | it may change | block order and dominance |
//! |---|---|---|---|
//! | [`ReadCode`] | [`ReadIr`] | its product and attached components | stay true |
//! | [`EditCode`] | [`EditIr`] | also instructions, values, operands and types | stay true |
//! | [`EditFlow`] | [`FlowIr`] | also functions, blocks and constructs | are made again where it changed them |
//!
//! ```
//! # use shoal_components::{BlockId, InstId, Op, view::{EditCode, EditFlow, ReadCode}};
//! fn reads(mut code: ReadCode) {
//!     code.each_shader(|ir, _| Ok(ir.product.bytes.push(ir.operation[InstId(0)].op.0 as u8)));
//! }
//! fn edits(mut code: EditCode) {
//!     code.each_shader(|ir, _| Ok(ir.operation[InstId(0)].op = Op::Nop));
//!     code.each_shader(|ir, _| Ok(ir.remove(InstId(0))));
//! }
//! fn edits_flow(mut code: EditFlow) {
//!     code.each_shader(|ir, _| Ok(ir.structure[BlockId(0)].merge = BlockId::NONE));
//!     code.each_shader(|ir, _| Ok(ir.unlink_block(BlockId(0))));
//! }
//! ```
//!
//! A pass that reads cannot write a column, or call what does:
//!
//! ```compile_fail,E0594
//! # use shoal_components::{InstId, Op, view::ReadCode};
//! fn reads(mut code: ReadCode) {
//!     code.each_shader(|ir, _| Ok(ir.operation[InstId(0)].op = Op::Nop));
//! }
//! ```
//!
//! ```compile_fail,E0599
//! # use shoal_components::{InstId, view::ReadCode};
//! fn reads(mut code: ReadCode) {
//!     code.each_shader(|ir, _| Ok(ir.remove(InstId(0))));
//! }
//! ```
//!
//! Nor can one that edits instructions change a construct or a function's blocks:
//!
//! ```compile_fail,E0594
//! # use shoal_components::{BlockId, view::EditCode};
//! fn edits(mut code: EditCode) {
//!     code.each_shader(|ir, _| Ok(ir.structure[BlockId(0)].merge = BlockId::NONE));
//! }
//! ```
//!
//! ```compile_fail,E0599
//! # use shoal_components::{BlockId, view::EditCode};
//! fn edits(mut code: EditCode) {
//!     code.each_shader(|ir, _| Ok(ir.unlink_block(BlockId(0))));
//! }
//! ```

use std::ops::Deref;

use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::prelude::{Query, Res, ResMut};
use bevy_ecs::system::SystemParam;
use bumpalo::Bump;

use crate::analysis::require_dominance;
use crate::guard::run_guarded;
use crate::job::Options;
use crate::storage::{InternedTables, Scratch, columns, window};
use crate::target::TargetDescription;
use crate::{
    Block, Body, Cursor, Definition, Dominance, Failure, Flow, Function, Input, Interned, Ir, Links, Operand,
    Operation, Origin, Output, Passes, Phase, Shader, Signature, SourceId, Status, Structure, Typed, Uses,
    Windows,
};

/// How a view holds some of the columns.
pub trait Access: 'static {
    type Ref<'a, T: ?Sized + 'a>: Deref<Target = T>;
}

pub enum Shared {}
pub enum Exclusive {}

impl Access for Shared {
    type Ref<'a, T: ?Sized + 'a> = &'a T;
}

impl Access for Exclusive {
    type Ref<'a, T: ?Sized + 'a> = &'a mut T;
}

/// Any view, for code that several share.
pub trait View: 'static {
    type Code: Access;
    type Flow: Access;
}

/// A view that edits instructions.
pub trait Edits: View<Code = Exclusive> {}

impl<Code: Access, Flow: Access> View for (Code, Flow) {
    type Code = Code;
    type Flow = Flow;
}

impl<Flow: Access> Edits for (Exclusive, Flow) {}

pub type ReadIr<'a> = Ir<'a, (Shared, Shared)>;
pub type EditIr<'a> = Ir<'a, (Exclusive, Shared)>;
pub type FlowIr<'a> = Ir<'a, (Exclusive, Exclusive)>;

type Read<T> = &'static T;
type Write<T> = &'static mut T;
type Jobs = (Write<Status>, Read<Input>, Write<Output>);

macro_rules! view {
    ($(#[$doc:meta])* $name:ident gives $ir:ident: $code:ident code, $flow:ident flow,
     $res:ident and $iter:ident types, then $after:expr) => {
        $(#[$doc])*
        #[derive(SystemParam)]
        #[allow(clippy::type_complexity)]
        pub struct $name<'w, 's> {
            jobs: Query<'w, 's, Jobs>,
            shaders: Query<'w, 's, ($code<Shader>, $code<Windows>)>,
            functions: Query<'w, 's, ($flow<Function>,)>,
            blocks: Query<'w, 's, ($flow<Block>, $flow<Structure>, $flow<Flow>, $flow<Dominance>)>,
            bodies: Query<'w, 's, ($code<Body>,)>,
            insts: Query<'w, 's, ($code<Operation>, $code<Links>, $code<Signature>, $code<Origin>)>,
            values: Query<'w, 's, ($code<Typed>, $code<Definition>, $code<Uses>, $code<SourceId>)>,
            operands: Query<'w, 's, ($code<Operand>,)>,
            interned: $res<'w, InternedTables>,
            scratch: ResMut<'w, Scratch>,
            options: Res<'w, Options>,
            target: Res<'w, TargetDescription>,
        }

        impl $name<'_, '_> {
            /// Runs a pass over each shader of the batch that is still running, with fresh scratch memory.
            /// A failure or a panic costs only that shader, since shaders share no rows.
            pub fn each_shader(&mut self, mut pass: impl FnMut(&mut $ir, &Bump) -> Result<(), Failure>) {
                self.run(Passes::empty(), &mut pass);
            }

            fn run(&mut self, due: Passes, pass: &mut dyn FnMut(&mut $ir, &Bump) -> Result<(), Failure>) {
                let mut tables = self.jobs.contiguous_iter_mut().expect("components are stored in tables");
                let (statuses, inputs, outputs) = tables.next().expect("a pool is never empty");
                let statuses = ContiguousMut::bypass_change_detection_split(statuses).0;
                let outputs = ContiguousMut::bypass_change_detection_split(outputs).0;
                columns!($code self.shaders => shaders, all_windows);
                columns!($flow self.functions => functions);
                columns!($flow self.blocks => blocks, structure, flow, dominance);
                columns!($code self.bodies => body);
                columns!($code self.insts => operation, links, signature, origin);
                columns!($code self.values => typed, definition, uses, source_id);
                columns!($code self.operands => operand_rows);
                let bump = self.scratch.arena();
                let rows = shaders.$iter().zip(all_windows).zip(self.interned.0.$iter()).zip(statuses);
                for (row, (((shader, windows), Interned { types, constants }), status)) in rows.enumerate() {
                    match status {
                        Status::Running if !shader.settled.intersects(due) => {}
                        Status::Idle => break,
                        _ => continue,
                    }
                    let mut ir = $ir {
                        row,
                        shader,
                        job: &inputs[row].0,
                        product: &mut outputs[row].0,
                        options: &self.options,
                        target: &self.target,
                        types,
                        constants,
                        windows: *windows,
                        cursor: Cursor::default(),
                        finished: false,
                        functions: window!($flow functions, windows),
                        blocks: window!($flow blocks, windows),
                        structure: window!($flow structure, windows),
                        flow: window!($flow flow, windows),
                        dominance: window!($flow dominance, windows),
                        body: window!($code body, windows),
                        operation: window!($code operation, windows),
                        links: window!($code links, windows),
                        signature: window!($code signature, windows),
                        origin: window!($code origin, windows),
                        typed: window!($code typed, windows),
                        definition: window!($code definition, windows),
                        uses: window!($code uses, windows),
                        source_id: window!($code source_id, windows),
                        operand_rows: window!($code operand_rows, windows),
                    };
                    bump.reset();
                    run_guarded(status, || {
                        pass(&mut ir, bump)?;
                        $after(&mut ir, bump as &Bump);
                        Ok(ir.finished)
                    });
                    window!($code keep windows, ir);
                }
            }
        }
    };
}

view! {
    /// For an analysis or an encoder.
    ReadCode gives ReadIr: Read code, Read flow, Res and iter types, then |_, _| {}
}

view! {
    /// For a pass that leaves the blocks and the edges between them as they are.
    EditCode gives EditIr: Write code, Read flow, ResMut and iter_mut types, then |_, _| {}
}

view! {
    /// For a pass that changes control flow. It calls [`Ir::invalidate`] on each function where it does.
    EditFlow gives FlowIr: Write code, Write flow, ResMut and iter_mut types, then refresh_analyses
}

fn refresh_analyses(ir: &mut FlowIr, bump: &Bump) {
    if ir.shader.phase != Phase::Machine && !ir.finished {
        ir.function_ids().for_each(|function| require_dominance(ir, function, bump));
    }
}

macro_rules! repeatable {
    ($($name:ident gives $ir:ident),*) => {$(
        impl $name<'_, '_> {
            /// Runs the pass `own` on the shaders where it may find something new. It returns the passes
            /// that it may have given more to do.
            pub fn each_unsettled(&mut self, own: Passes, mut pass: impl FnMut(&mut $ir, &Bump) -> Passes) {
                self.run(own, &mut |ir, bump| {
                    let unsettled = pass(ir, bump);
                    ir.shader.settled = (ir.shader.settled | own) - unsettled;
                    Ok(())
                });
            }
        }
    )*};
}

repeatable!(EditCode gives EditIr, EditFlow gives FlowIr);
