//! The instructions of a ray query. Candidates come nearest first; where another order could show, the query
//! is in doubt.

use shoal_components::{InstId, TypeId};
use spirv::{Op as Spv, RayFlags};

use super::Stop;
use super::cell::{Cell, Doubt, gravest};
use super::estimate::Estimate;
use super::machine::Machine;
use super::program::Region;
use super::rays::{Hit, Ray};
use crate::reference::environment::{Outline, Scene, Slot, Transform};

pub(super) struct Query {
    scene: Slot,
    ray: Ray,
    /// The next is last.
    ahead: Vec<Hit>,
    candidate: Option<Hit>,
    committed: Option<Hit>,
    doubt: Doubt,
    /// Of which hit is committed, where only that is open.
    choice: Doubt,
}

impl Query {
    fn commit(&mut self, hit: Hit) {
        self.committed = Some(hit);
        self.ahead.retain(|other| other.distance.value < hit.distance.value);
        if self.ray.flags.contains(RayFlags::TERMINATE_ON_FIRST_HIT_KHR) {
            self.ahead.clear();
        }
    }

    fn proceed(&mut self) -> bool {
        self.candidate = self.ahead.pop();
        if let Some(hit) = self.candidate.take_if(|hit| hit.is_opaque && hit.barycentrics.is_some()) {
            self.commit(hit);
        }
        self.candidate.is_some()
    }

    /// `None` where Vulkan defines no answer.
    fn answer(&self, opcode: Spv, is_committed: bool, scene: &Scene) -> Option<Vec<Cell>> {
        let floats = |numbers: &[Estimate]| numbers.iter().map(|number| number.cell()).collect::<Vec<_>>();
        let (word, truth) = (|word| vec![Cell::word(word)], |truth| vec![Cell::truth(truth)]);
        let hit = if is_committed { self.committed } else { self.candidate };
        let kind = hit.map(|hit| u32::from(hit.barycentrics.is_none()));
        match opcode {
            Spv::RayQueryGetRayTMinKHR => return Some(floats(&self.ray.range[..1])),
            Spv::RayQueryGetRayFlagsKHR => return Some(word(self.ray.flags.bits())),
            Spv::RayQueryGetWorldRayOriginKHR => return Some(floats(&self.ray.origin)),
            Spv::RayQueryGetWorldRayDirectionKHR => return Some(floats(&self.ray.direction)),
            Spv::RayQueryGetIntersectionTypeKHR if is_committed => {
                return Some(word(kind.map_or(0, |kind| kind + 1)));
            }
            Spv::RayQueryGetIntersectionTypeKHR => return kind.map(word),
            _ => {}
        }
        let hit = hit?;
        let instance = &scene.instances[hit.instance];
        let (piece, columns) = (instance.pieces[hit.piece], |rows: &Transform| {
            (0..12).map(|leaf| Cell::word(rows[leaf % 3][leaf / 3].to_bits())).collect()
        });
        let cells: Vec<Cell> = match opcode {
            Spv::RayQueryGetIntersectionTKHR if is_committed || hit.barycentrics.is_some() => {
                floats(&[hit.distance])
            }
            Spv::RayQueryGetIntersectionInstanceCustomIndexKHR => word(instance.custom_index),
            Spv::RayQueryGetIntersectionInstanceIdKHR => word(hit.instance as u32),
            Spv::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
                word(instance.table_offset)
            }
            Spv::RayQueryGetIntersectionGeometryIndexKHR => word(piece.geometry),
            Spv::RayQueryGetIntersectionPrimitiveIndexKHR => word(piece.primitive),
            Spv::RayQueryGetIntersectionBarycentricsKHR => floats(&hit.barycentrics?),
            Spv::RayQueryGetIntersectionFrontFaceKHR => hit.barycentrics.map(|_| truth(hit.is_front))?,
            Spv::RayQueryGetIntersectionCandidateAABBOpaqueKHR => truth(hit.is_opaque),
            Spv::RayQueryGetIntersectionObjectRayOriginKHR => {
                floats(&self.ray.transformed(&instance.to_object)[0])
            }
            Spv::RayQueryGetIntersectionObjectRayDirectionKHR => {
                floats(&self.ray.transformed(&instance.to_object)[1])
            }
            Spv::RayQueryGetIntersectionObjectToWorldKHR => columns(&instance.to_world),
            Spv::RayQueryGetIntersectionWorldToObjectKHR => columns(&instance.to_object),
            Spv::RayQueryGetIntersectionTriangleVertexPositionsKHR
                if let Outline::Triangle(corners) = piece.outline =>
            {
                corners.as_flattened().iter().map(|number| Cell::word(number.to_bits())).collect()
            }
            _ => return None,
        };
        // A sum of products may give either zero.
        let is_computed = matches!(
            opcode,
            Spv::RayQueryGetIntersectionObjectRayOriginKHR
                | Spv::RayQueryGetIntersectionObjectRayDirectionKHR
        );
        Some(
            cells
                .into_iter()
                .map(|cell| {
                    Cell { loose_bits: is_computed && cell.float(TypeId::F32) == 0.0, ..cell }
                        .doubted(self.choice)
                })
                .collect(),
        )
    }
}

impl Machine<'_, '_> {
    pub(super) fn ray_query(
        &mut self,
        inst: InstId,
        opcode: Spv,
        lane: usize,
        out: &mut Vec<Cell>,
    ) -> Result<(), Stop> {
        if !self.ir.operands(inst).iter().all(|operand| operand.is_value()) {
            return Err(Stop::invalid("an operand of a ray query is no value"));
        }
        let place = self.place(self.ir.argument(inst, 0), lane);
        self.refuse_if_doubtful("the index of a ray query", place.doubt)?;
        let key = (lane, place.region.unwrap_or(Region::Nothing), place.offset);
        if opcode == Spv::RayQueryInitializeKHR {
            let query = self.start_query(inst, lane)?;
            self.subgroup.queries.insert(key, query);
            return Ok(());
        }
        let second =
            if self.ir.operands(inst).len() > 1 { self.single(inst, 1, lane) } else { Default::default() };
        let query = self
            .subgroup
            .queries
            .get_mut(&key)
            .ok_or_else(|| Stop::undefined("uses a ray query before it starts"))?;
        match (opcode, query.candidate) {
            (Spv::RayQueryProceedKHR, _) => out.push(Cell::truth(query.proceed())),
            (Spv::RayQueryTerminateKHR, _) => query.ahead.clear(),
            (Spv::RayQueryConfirmIntersectionKHR, Some(hit @ Hit { barycentrics: Some(_), .. })) => {
                query.commit(hit)
            }
            (Spv::RayQueryGenerateIntersectionKHR, Some(hit @ Hit { barycentrics: None, .. })) => {
                let distance = Estimate::of(second, TypeId::F32);
                let farthest = query.committed.map_or(query.ray.range[1], |hit| hit.distance);
                let is_within =
                    distance.low() >= query.ray.range[0].high() && distance.high() <= farthest.low();
                query.doubt =
                    query.doubt.max(second.doubt).max(if is_within { Doubt::None } else { Doubt::Range });
                query.commit(Hit { distance, ..hit });
            }
            (Spv::RayQueryConfirmIntersectionKHR | Spv::RayQueryGenerateIntersectionKHR, _) => {
                query.doubt = query.doubt.max(Doubt::Range)
            }
            _ => {
                let empty = Scene::default();
                let cells = query.answer(
                    opcode,
                    second.bits != 0,
                    self.launch.scenes.get(&query.scene).unwrap_or(&empty),
                );
                out.extend(cells.into_iter().flatten());
            }
        }
        out.iter_mut().for_each(|cell| *cell = cell.doubted(query.doubt));
        Ok(())
    }

    fn refuse_if_doubtful(&self, act: &str, doubt: Doubt) -> Result<(), Stop> {
        if doubt == Doubt::None { Ok(()) } else { self.refuse(act, doubt) }
    }

    fn start_query(&mut self, inst: InstId, lane: usize) -> Result<Query, Stop> {
        let handle = self.single(inst, 1, lane);
        let Region::Descriptor { slot, .. } = self.region(handle.bits >> 32) else {
            return Err(Stop::undefined("starts a ray query without an acceleration structure"));
        };
        let float = |position, axis| {
            Estimate::of(self.argument(self.ir.operand(inst, position), lane, axis).cell, TypeId::F32)
        };
        let [origin, direction] = [4, 6].map(|position| std::array::from_fn(|axis| float(position, axis)));
        let flags = RayFlags::from_bits_retain(self.single(inst, 2, lane).bits as u32);
        let ray = Ray {
            flags,
            mask: self.single(inst, 3, lane).bits as u8,
            origin,
            direction,
            range: [float(5, 0), float(7, 0)],
        };
        let doubt =
            (1..8).map(|position| gravest(self.operand(inst, position, lane))).max().unwrap_or_default();
        self.expose(doubt);
        let scene = self.launch.scenes.get(&slot);
        let (ahead, is_marginal) = scene.map(|scene| ray.hits(scene)).unwrap_or_default();
        self.cost.effort +=
            scene.map_or(0, |scene| scene.instances.iter().map(|own| 10 * own.pieces.len() as u64).sum());
        let stops_at_each = ahead.iter().any(|hit| !hit.is_opaque || hit.barycentrics.is_none());
        let doubt = match () {
            () if !is_valid(&ray) => doubt.max(Doubt::Range),
            () if is_marginal || stops_at_each && ahead.len() > 1 => doubt.max(Doubt::Rounding),
            () => doubt,
        };
        let is_open = |[second, first]: &[Hit; 2]| {
            flags.contains(RayFlags::TERMINATE_ON_FIRST_HIT_KHR) || first.distance.overlaps(second.distance)
        };
        let choice = if ahead.last_chunk().is_some_and(is_open) { Doubt::Rounding } else { Doubt::None };
        Ok(Query { scene: slot, ray, ahead, candidate: None, committed: None, doubt, choice })
    }
}

/// Vulkan's rules for a ray, and numbers far enough from overflow and underflow for any way to trace it.
fn is_valid(ray: &Ray) -> bool {
    let at_most_one = |among: RayFlags| (ray.flags & among).bits().count_ones() <= 1;
    let is_moderate = |number: &Estimate| number.value == 0.0 || (1e-9..1e9).contains(&number.value.abs());
    at_most_one(
        RayFlags::OPAQUE_KHR
            | RayFlags::NO_OPAQUE_KHR
            | RayFlags::CULL_OPAQUE_KHR
            | RayFlags::CULL_NO_OPAQUE_KHR,
    ) && at_most_one(
        RayFlags::CULL_BACK_FACING_TRIANGLES_KHR
            | RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR
            | RayFlags::SKIP_TRIANGLES_KHR,
    ) && at_most_one(RayFlags::SKIP_TRIANGLES_KHR | RayFlags::SKIP_AAB_BS_KHR)
        && ray.origin.iter().chain(&ray.direction).all(is_moderate)
        && (0.0..=ray.range[1].value).contains(&ray.range[0].value)
}
