//! The state of a run, and the loop over workgroups and subgroups.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use ahash::AHashMap;
use shoal_components::{Handle, InstId, Kind, Laid, ReadIr, Stage, StorageClass, Traits, TypeId, ValueId};

use super::arithmetic::Arithmetic;
use super::cell::{Cell, Doubt};
use super::control::Frame;
use super::hazards::Hazard;
use super::interface::Leaf;
use super::observation::Outputs;
use super::program::{Program, Region};
use super::races::{History, Moment};
use super::ray_queries::Query;
use super::storage::Storage;
use super::{Cost, Pause, Purpose, Stop, interface};
use crate::reference::environment::{Latitude, Launch, SUBGROUP_SIZE, TexelPlace, Work};

const MAX_WORKGROUP_INVOCATIONS: u64 = 1024;
const MAX_PRIVATE_BYTES: u64 = 1 << 25;
/// The most cells that the values of one workgroup may take.
const MAX_LIVE_CELLS: usize = 1 << 25;
const UNWRITTEN: u32 = u32::MAX;

/// One bit for each lane of a subgroup.
pub(super) type Mask = u64;

pub(super) fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[derive(Default)]
pub(super) struct Subgroup {
    /// The number of its first invocation, in its workgroup or draw.
    pub first: usize,
    pub width: usize,
    /// Counts subgroups through the launch.
    pub serial: u32,
    pub frames: Vec<Frame>,
    pub killed: Mask,
    pub helpers: Mask,
    /// For each lane that has taken a branch which it need not have taken, the reason.
    pub strayed: Vec<Doubt>,
    pub last_barrier: u32,
    pub private: Storage,
    /// By lane, and by the place of the variable.
    pub queries: AHashMap<(usize, Region, u64), Query>,
    /// Where each value's cells start, lane after lane.
    starts: Vec<u32>,
    cells: Vec<Cell>,
}

pub(super) struct Machine<'a, 'i> {
    pub ir: &'a ReadIr<'i>,
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub purpose: Purpose,
    pub arithmetic: Arithmetic,
    pub subgroup_size: usize,
    /// The one that is running.
    pub subgroup: Subgroup,
    pub workgroup: [u32; 3],
    pub moment: Moment,
    pub cost: Cost,
    /// By block: whether any lane has reached it.
    pub reached: Vec<bool>,
    pub hazard: Hazard,
    /// By lanes that are no helpers.
    pub volatile_accesses: u64,
    pub shared: Storage,
    pub buffers: Vec<Storage>,
    pub texels: BTreeMap<TexelPlace, [Cell; 4]>,
    pub texel_histories: AHashMap<TexelPlace, History>,
    pub outputs: Vec<Outputs>,
    pub regions: Vec<Region>,
    pub region_numbers: AHashMap<Region, u32>,
    pub layouts: Vec<Laid>,
    pub leaf_lists: AHashMap<Laid, Rc<[Leaf]>>,
    pub scratch: Vec<Cell>,
    pub debugger: Option<&'a dyn Fn(&Pause)>,
    live_cells: usize,
}

impl<'a, 'i> Machine<'a, 'i> {
    pub fn new(ir: &'a ReadIr<'i>, program: &'a Program, launch: &'a Launch, purpose: Purpose) -> Self {
        let scrutinises = purpose == Purpose::Observe;
        let buffers = launch.memory.buffers.iter().map(|bytes| Storage::holding(bytes.clone(), purpose));
        Self {
            ir,
            program,
            launch,
            purpose,
            arithmetic: Arithmetic { modes: ir.shader.float_modes, scrutinises, latitude: launch.latitude },
            subgroup_size: launch.subgroup_size.unwrap_or(SUBGROUP_SIZE),
            subgroup: Subgroup::default(),
            workgroup: [0; 3],
            moment: Moment::default(),
            cost: Cost::default(),
            reached: vec![false; ir.count(Kind::Block)],
            hazard: Hazard::None,
            volatile_accesses: 0,
            shared: Storage::default(),
            buffers: buffers.collect(),
            texels: BTreeMap::new(),
            texel_histories: AHashMap::new(),
            outputs: Vec::new(),
            regions: program.regions.clone(),
            region_numbers: AHashMap::new(),
            layouts: Vec::new(),
            leaf_lists: AHashMap::new(),
            scratch: Vec::new(),
            debugger: None,
            live_cells: 0,
        }
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        match (&self.launch.work, self.ir.shader.stage) {
            (&Work::Compute(counts), Stage::Compute) => self.dispatch(counts),
            (Work::Vertex(vertices), Stage::Vertex) => self.draw(vertices.invocation_count()),
            (Work::Fragment(fragments), Stage::Fragment) => self.draw(4 * fragments.quads.len()),
            (_, stage) => Err(Stop::unsupported(format_args!("this launch of a {stage} shader"))),
        }
    }

    fn dispatch(&mut self, [width, height, depth]: [u32; 3]) -> Result<(), Stop> {
        let size =
            self.ir.shader.workgroup_size.iter().fold(1, |size: u64, &side| size.saturating_mul(side.into()));
        if !(1..=MAX_WORKGROUP_INVOCATIONS).contains(&size) {
            return Err(Stop::unsupported(format_args!("workgroups of {size} invocations")));
        }
        if size * u64::from(self.program.private_bytes) > MAX_PRIVATE_BYTES {
            let room =
                format!("room for more than {MAX_PRIVATE_BYTES} bytes of private variables in a workgroup");
            return Err(Stop::unsupported(room));
        }
        let mut subgroups = Vec::new();
        subgroups.resize_with((size as usize).div_ceil(self.subgroup_size), Subgroup::default);
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
        for workgroup in rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z])) {
            self.workgroup = workgroup;
            self.shared = Storage::undefined(self.program.shared_bytes as usize);
            self.run_together(&mut subgroups, 0..size as usize)?;
        }
        Ok(())
    }

    fn draw(&mut self, count: usize) -> Result<(), Stop> {
        let mut subgroups = [Subgroup::default()];
        for first in (0..count).step_by(self.subgroup_size) {
            self.run_together(&mut subgroups, first..count)?;
            self.with(&mut subgroups[0], Self::collect_outputs)?;
        }
        Ok(())
    }

    /// Runs each subgroup to its next barrier in turn, until all have ended.
    fn run_together(&mut self, subgroups: &mut [Subgroup], invocations: Range<usize>) -> Result<(), Stop> {
        self.moment.time += 1;
        self.moment.workgroup_start = self.moment.time;
        let mut serial = subgroups.last().map_or(0, |last| last.serial);
        for (subgroup, first) in subgroups.iter_mut().zip(invocations.clone().step_by(self.subgroup_size)) {
            serial = serial.wrapping_add(1);
            (subgroup.first, subgroup.serial) = (first, serial);
            subgroup.width = self.subgroup_size.min(invocations.end - first);
            self.with(subgroup, Self::start)?;
        }
        loop {
            let mut waiting = 0;
            for subgroup in subgroups.iter_mut() {
                self.with(subgroup, Self::resume)?;
                waiting += usize::from(!subgroup.frames.is_empty());
            }
            if waiting == 0 {
                return Ok(());
            }
            if self.launch.strict_barriers && waiting < subgroups.len() {
                return Err(Stop::indefinite("a barrier that part of the workgroup never reaches"));
            }
            self.moment.time += 1;
            self.moment.workgroup_barrier = self.moment.time;
        }
    }

    fn with<T>(&mut self, subgroup: &mut Subgroup, action: fn(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.subgroup, subgroup);
        let result = action(self);
        std::mem::swap(&mut self.subgroup, subgroup);
        result
    }

    fn start(&mut self) -> Result<(), Stop> {
        let subgroup = &mut self.subgroup;
        self.live_cells -= subgroup.cells.len();
        subgroup.cells.clear();
        subgroup.starts = vec![UNWRITTEN; self.program.homes.len()];
        subgroup.private = Storage::undefined(self.program.private_bytes as usize * subgroup.width);
        subgroup.strayed = vec![Doubt::None; subgroup.width];
        (subgroup.killed, subgroup.helpers) = (0, 0);
        let everyone = Mask::MAX >> (SUBGROUP_SIZE - subgroup.width);
        for global in interface::globals(self.ir) {
            let variable = self.ir.producer(global.value).filter(|&inst| !self.ir.operands(inst).is_empty());
            if global.class != StorageClass::Workgroup || self.subgroup.first == 0 {
                variable.map_or(Ok(()), |variable| self.initialise(variable, everyone))?;
            }
        }
        self.provide_inputs()?;
        if self.launch.latitude == Latitude::Exact {
            // Both sides get the same bits, even where they are interpolated from a NaN.
            self.subgroup.private.trust();
        }
        self.enter(self.ir.shader.entry, InstId::NONE, everyone)
    }

    #[inline]
    pub fn read(&self, value: ValueId, lane: usize) -> &[Cell] {
        let leaves = self.program.homes[value.index()].leaves as usize;
        match self.subgroup.starts[value.index()] {
            UNWRITTEN => self.program.constant(value).unwrap_or(&self.program.undefined[..leaves]),
            start => &self.subgroup.cells[start as usize + lane * leaves..][..leaves],
        }
    }

    /// The cells of an instruction's operand.
    #[inline]
    pub fn operand(&self, inst: InstId, position: usize, lane: usize) -> &[Cell] {
        self.read(self.ir.argument(inst, position), lane)
    }

    /// An operand that is one scalar, pointer or handle.
    #[inline]
    pub fn single(&self, inst: InstId, position: usize, lane: usize) -> Cell {
        self.argument(self.ir.operand(inst, position), lane, 0).cell
    }

    pub fn operand_type(&self, inst: InstId, position: usize) -> TypeId {
        self.ir.ty(self.ir.argument(inst, position))
    }

    /// Cells that are missing are undefined.
    #[inline]
    pub fn write(&mut self, value: ValueId, lane: usize, cells: &[Cell]) -> Result<(), Stop> {
        let leaves = self.program.homes[value.index()].leaves as usize;
        if self.subgroup.starts[value.index()] == UNWRITTEN {
            self.allocate(value, leaves)?;
        }
        let start = self.subgroup.starts[value.index()] as usize + lane * leaves;
        let home = &mut self.subgroup.cells[start..start + leaves];
        match (&mut *home, cells) {
            ([only], [cell, ..]) => *only = *cell,
            (all, _) if cells.len() >= leaves => all.copy_from_slice(&cells[..leaves]),
            (all, _) => {
                all.fill(Cell::UNDEFINED);
                all[..cells.len()].copy_from_slice(cells);
            }
        }
        if self.launch.latitude != Latitude::Bounded && self.ir.ty(value).is_float() {
            let ty = self.ir.ty(value);
            home.iter_mut().for_each(|cell| *cell = cell.within(self.launch.latitude, ty));
        }
        Ok(())
    }

    fn allocate(&mut self, value: ValueId, leaves: usize) -> Result<(), Stop> {
        let Subgroup { starts, cells, width, .. } = &mut self.subgroup;
        self.live_cells += leaves * *width;
        if self.live_cells > MAX_LIVE_CELLS {
            let room = format!("room for more than {MAX_LIVE_CELLS} scalars in a workgroup");
            return Err(Stop::unsupported(room));
        }
        starts[value.index()] = cells.len() as u32;
        cells.resize(cells.len() + leaves * *width, Cell::UNDEFINED);
        Ok(())
    }

    /// Gives each lane the result, if there is one, that `compute` appends to an empty list.
    #[inline]
    pub fn each_lane(
        &mut self,
        inst: InstId,
        mask: Mask,
        mut compute: impl FnMut(&mut Self, usize, &mut Vec<Cell>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (result, mut cells) = (self.ir.result(inst).get(), std::mem::take(&mut self.scratch));
        let is_pure = self.ir.op(inst).is(Traits::PURE);
        let mut previous = None;
        for lane in lanes_of(mask) {
            if !is_pure || previous.is_none_or(|previous| !self.has_same_operands(inst, lane, previous)) {
                cells.clear();
                compute(self, lane, &mut cells)?;
            }
            result.map_or(Ok(()), |result| self.write(result, lane, &cells))?;
            previous = Some(lane);
        }
        self.scratch = cells;
        Ok(())
    }

    #[inline]
    fn has_same_operands(&self, inst: InstId, lane: usize, other: usize) -> bool {
        self.ir.arguments(inst).all(|value| {
            self.subgroup.starts[value.index()] == UNWRITTEN
                || self.read(value, lane) == self.read(value, other)
        })
    }

    /// A lane has acted on a value that is in doubt, so nothing that it does from here on is sure.
    pub fn stray(&mut self, lane: usize, doubt: Doubt, act: &str) -> Result<(), Stop> {
        if doubt == Doubt::None || !self.arithmetic.scrutinises {
            return Ok(());
        }
        if self.program.has_side_effects && !self.is_helper(lane) {
            return self.refuse(act, doubt);
        }
        self.risk(if doubt == Doubt::Rounding { Hazard::OtherPath } else { Hazard::WildControl });
        let strayed = &mut self.subgroup.strayed[lane];
        *strayed = if *strayed == Doubt::None { doubt } else { *strayed };
        Ok(())
    }

    /// Ends a run under scrutiny.
    pub fn refuse(&self, act: &str, doubt: Doubt) -> Result<(), Stop> {
        let refusal = || Stop::indefinite(format!("{act} depends on {}", doubt.describe()));
        if self.arithmetic.scrutinises { Err(refusal()) } else { Ok(()) }
    }

    #[inline]
    pub fn is_helper(&self, lane: usize) -> bool {
        self.subgroup.helpers >> lane & 1 != 0
    }

    pub fn moment_of(&self, lane: usize) -> Moment {
        let invocation = self.subgroup.serial.wrapping_mul(SUBGROUP_SIZE as u32) + lane as u32;
        Moment { invocation, subgroup_barrier: self.subgroup.last_barrier, ..self.moment }
    }
}
