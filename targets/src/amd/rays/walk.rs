//! The walk over both levels of an acceleration structure, nearest box first.

use shoal_components::{FlowIr, Op, Operand, TypeId, ValueId};
use shoal_systems::passes::constructs::{choose, repeat, when};
use spirv::RayFlags;

use super::state::Hit::{Candidate, Committed};
use super::state::{Field, HitField, Query, VECTOR, instance, leaf, load, load_transform, with_word};

/// The low three bits of a node's pointer. The rest is its offset in units of 8 bytes.
const BOXES: u32 = 5;
const INSTANCE: u32 = 6;
const NO_NODE: u32 = u32::MAX;

/// `VkGeometryInstanceFlagBitsKHR`.
const NEVER_CULLED: u32 = 1;
const FLIPPED: u32 = 2;
const OPAQUE: u32 = 4;
const NOT_OPAQUE: u32 = 8;

fn logic(ir: &mut FlowIr, op: Op, arguments: &[ValueId]) -> ValueId {
    ir.emit(op, TypeId::BOOL, arguments)
}

fn part(ir: &mut FlowIr, vector: ValueId, index: u32) -> ValueId {
    ir.emit_value(Op::Extract, 0, ir.ty(vector).component(), &[vector.into(), Operand::literal(index)])
}

/// One of two words.
fn either(ir: &mut FlowIr, condition: ValueId, words: [u32; 2]) -> ValueId {
    let [then, otherwise] = words.map(|word| ir.word(word));
    ir.emit(Op::Select, TypeId::U32, &[condition, then, otherwise])
}

fn shares_bits(ir: &mut FlowIr, word: ValueId, bits: ValueId) -> ValueId {
    let shared = ir.emit(Op::And, TypeId::U32, &[word, bits]);
    with_word(ir, Op::INe, shared, 0)
}

impl Query {
    fn has(self, ir: &mut FlowIr, field: Field, bits: u32) -> ValueId {
        let (word, bits) = (self.get(ir, field), ir.word(bits));
        shares_bits(ir, word, bits)
    }

    fn aim(self, ir: &mut FlowIr, structure: ValueId, [origin, direction]: [ValueId; 2]) {
        let ones = ir.splat(VECTOR, 1f32.to_bits().into());
        let reciprocals = ir.emit(Op::FDiv, VECTOR, &[ones, direction]);
        let fields = [Field::Structure, Field::Origin, Field::Direction, Field::Reciprocals];
        fields
            .into_iter()
            .zip([structure, origin, direction, reciprocals])
            .for_each(|(field, value)| self.set(ir, field, value));
    }

    fn enter_world(self, ir: &mut FlowIr) {
        let [scene, origin, direction] =
            [Field::Scene, Field::WorldOrigin, Field::WorldDirection].map(|field| self.get(ir, field));
        self.aim(ir, scene, [origin, direction]);
        [Field::Instance, Field::Floor].into_iter().for_each(|field| self.set_bits(ir, field, 0));
    }

    fn push_root(self, ir: &mut FlowIr, structure: ValueId) {
        let (root, exists) = (ir.word(BOXES), with_word(ir, Op::INe, structure, 0));
        self.push(ir, root, exists);
    }

    pub fn start(self, ir: &mut FlowIr, scene: ValueId, farthest: ValueId) {
        self.set(ir, Field::Scene, scene);
        self.set(ir, Field::Of(Committed, HitField::Distance), farthest);
        [Field::Of(Committed, HitField::Kind), Field::Depth]
            .into_iter()
            .for_each(|field| self.set_bits(ir, field, 0));
        self.enter_world(ir);
        self.push_root(ir, scene);
    }

    pub fn stop(self, ir: &mut FlowIr) {
        [Field::Depth, Field::Floor].into_iter().for_each(|field| self.set_bits(ir, field, 0));
    }

    /// A committed hit's kind is one more than a candidate's.
    pub fn confirm(self, ir: &mut FlowIr) {
        for field in HitField::ALL {
            let value = self.get(ir, Field::Of(Candidate, field));
            let value = if field == HitField::Kind { with_word(ir, Op::IAdd, value, 1) } else { value };
            self.set(ir, Field::Of(Committed, field), value);
        }
        let is_enough = self.has(ir, Field::Flags, RayFlags::TERMINATE_ON_FIRST_HIT_KHR.bits());
        when(ir, is_enough, |ir| self.stop(ir));
    }

    pub fn generate(self, ir: &mut FlowIr, distance: ValueId) {
        let is_within = self.is_within(ir, Op::FLe, distance);
        self.set(ir, Field::Of(Candidate, HitField::Distance), distance);
        when(ir, is_within, |ir| self.confirm(ir));
    }

    fn is_within(self, ir: &mut FlowIr, compare: Op, distance: ValueId) -> ValueId {
        let [nearest, farthest] =
            [Field::Nearest, Field::Of(Committed, HitField::Distance)].map(|field| self.get(ir, field));
        let both = [[nearest, distance], [distance, farthest]].map(|pair| logic(ir, compare, &pair));
        logic(ir, Op::LogicalAnd, &both)
    }

    /// The ray's origin and direction.
    pub fn in_object_space(self, ir: &mut FlowIr, node: ValueId) -> [ValueId; 2] {
        let transform = load_transform(ir, node, instance::TO_OBJECT);
        [(Field::WorldOrigin, 1.0), (Field::WorldDirection, 0.0)].map(|(field, shift)| {
            let parts = [self.get(ir, field), ir.float(TypeId::F32, shift)];
            let point = ir.emit(Op::Construct, TypeId::F32.with_lanes(4), &parts);
            ir.emit(Op::MatrixTimesVector, VECTOR, &[transform, point])
        })
    }

    pub fn proceed(self, ir: &mut FlowIr) -> ValueId {
        self.set_bits(ir, Field::HasCandidate, 0);
        repeat(ir, |ir| {
            let [depth, floor, instance] =
                [Field::Depth, Field::Floor, Field::Instance].map(|field| self.get(ir, field));
            let tests = [logic(ir, Op::IEq, &[depth, floor]), with_word(ir, Op::INe, instance, 0)];
            let (leaves_instance, has_node) =
                (logic(ir, Op::LogicalAnd, &tests), with_word(ir, Op::INe, depth, 0));
            when(ir, leaves_instance, |ir| self.enter_world(ir));
            when(ir, has_node, |ir| self.visit_next(ir));
            let has_candidate = self.get(ir, Field::HasCandidate);
            let has_none = logic(ir, Op::LogicalNot, &[has_candidate]);
            logic(ir, Op::LogicalAnd, &[has_node, has_none])
        });
        self.get(ir, Field::HasCandidate)
    }

    fn visit_next(self, ir: &mut FlowIr) {
        let (node, structure) = (self.pop(ir), self.get(ir, Field::Structure));
        let (kind, wide) = (with_word(ir, Op::And, node, 7), ir.emit(Op::UConvert, TypeId::U64, &[node]));
        let base = with_word(ir, Op::UShr, structure, 3);
        let pointer = ir.emit(Op::IAdd, TypeId::U64, &[base, wide]);
        let address = |ir: &mut FlowIr| {
            let line = with_word(ir, Op::UShr, pointer, 3);
            with_word(ir, Op::Shl, line, 6)
        };
        let [is_for_hardware, is_boxes, is_instance] =
            [(Op::ULt, INSTANCE), (Op::IEq, BOXES), (Op::IEq, INSTANCE)]
                .map(|(op, other)| with_word(ir, op, kind, other));
        let ask_hardware = |ir: &mut FlowIr| {
            let ray = [
                Field::Of(Committed, HitField::Distance),
                Field::Origin,
                Field::Direction,
                Field::Reciprocals,
            ];
            let [extent, origin, direction, reciprocals] = ray.map(|field| self.get(ir, field));
            let answer = ir.emit(
                Op::IntersectNode,
                TypeId::U32.with_lanes(4),
                &[pointer, extent, origin, direction, reciprocals],
            );
            choose(
                ir,
                is_boxes,
                |ir| self.push_children(ir, answer),
                |ir| self.visit_triangle(ir, answer, address),
            );
        };
        choose(ir, is_for_hardware, ask_hardware, |ir| {
            let node = address(ir);
            choose(ir, is_instance, |ir| self.visit_instance(ir, node), |ir| self.visit_bounds(ir, node));
        });
    }

    fn push_children(self, ir: &mut FlowIr, children: ValueId) {
        for position in (0..4).rev() {
            let child = part(ir, children, position);
            let is_hit = with_word(ir, Op::INe, child, NO_NODE);
            self.push(ir, child, is_hit);
        }
    }

    fn visit_instance(self, ir: &mut FlowIr, node: ValueId) {
        let [mask, flags] = [instance::CUSTOM_INDEX, instance::TABLE_OFFSET].map(|word| {
            let word = load(ir, node, word, TypeId::U32);
            with_word(ir, Op::UShr, word, 24)
        });
        let wanted = self.get(ir, Field::Mask);
        let is_wanted = shares_bits(ir, mask, wanted);
        when(ir, is_wanted, |ir| {
            let (structure, ray) =
                (load(ir, node, instance::STRUCTURE, TypeId::U64), self.in_object_space(ir, node));
            self.aim(ir, structure, ray);
            self.set(ir, Field::Instance, node);
            self.set(ir, Field::InstanceFlags, flags);
            self.copy(ir, Field::Floor, Field::Depth);
            self.push_root(ir, structure);
        });
    }

    /// Makes a leaf the candidate. Returns whether it is opaque, and whether none of the ray's flags culls it.
    fn consider(self, ir: &mut FlowIr, node: ValueId, kind: u64, culling: ValueId) -> [ValueId; 2] {
        let (geometry, bit) = (load(ir, node, leaf::GEOMETRY, TypeId::U32), ir.word(leaf::OPAQUE));
        let overrides = [
            (Field::InstanceFlags, OPAQUE, NOT_OPAQUE),
            (Field::Flags, RayFlags::OPAQUE_KHR.bits(), RayFlags::NO_OPAQUE_KHR.bits()),
        ];
        let is_opaque =
            overrides.into_iter().fold(shares_bits(ir, geometry, bit), |is_opaque, (field, yes, no)| {
                let (is_forced, forced) = (self.has(ir, field, yes | no), self.has(ir, field, yes));
                logic(ir, Op::Select, &[is_forced, forced, is_opaque])
            });
        self.set_bits(ir, Field::Of(Candidate, HitField::Kind), kind);
        self.set(ir, Field::Of(Candidate, HitField::Leaf), node);
        self.copy(ir, Field::Of(Candidate, HitField::Instance), Field::Instance);
        let by_opacity =
            either(ir, is_opaque, [RayFlags::CULL_OPAQUE_KHR.bits(), RayFlags::CULL_NO_OPAQUE_KHR.bits()]);
        let (flags, culling) =
            (self.get(ir, Field::Flags), ir.emit(Op::Or, TypeId::U32, &[culling, by_opacity]));
        let is_culled = shares_bits(ir, flags, culling);
        [is_opaque, logic(ir, Op::LogicalNot, &[is_culled])]
    }

    fn visit_bounds(self, ir: &mut FlowIr, node: ValueId) {
        let culling = ir.word(RayFlags::SKIP_AAB_BS_KHR.bits());
        let [is_opaque, counts] = self.consider(ir, node, 1, culling);
        self.set(ir, Field::IsOpaque, is_opaque);
        self.set(ir, Field::HasCandidate, counts);
    }

    /// The hardware answers with the numerators of the distance and the barycentrics, around their denominator.
    fn visit_triangle(self, ir: &mut FlowIr, answer: ValueId, address: impl Fn(&mut FlowIr) -> ValueId) {
        let answer = ir.emit(Op::Bitcast, TypeId::F32.with_lanes(4), &[answer]);
        let [distance, denominator, i, j] = [0, 1, 2, 3].map(|position| part(ir, answer, position));
        let distance = ir.emit(Op::FDiv, TypeId::F32, &[distance, denominator]);
        let is_within = self.is_within(ir, Op::FLt, distance);
        when(ir, is_within, |ir| {
            let zero = ir.float(TypeId::F32, 0.0);
            let facing =
                [logic(ir, Op::FGt, &[denominator, zero]), self.has(ir, Field::InstanceFlags, FLIPPED)];
            let is_front = logic(ir, Op::LogicalNe, &facing);
            let barycentrics =
                [i, j].map(|numerator| ir.emit(Op::FDiv, TypeId::F32, &[numerator, denominator]));
            let barycentrics = ir.emit(Op::Construct, TypeId::F32.with_lanes(2), &barycentrics);
            self.set(ir, Field::Of(Candidate, HitField::Distance), distance);
            self.set(ir, Field::Of(Candidate, HitField::Barycentrics), barycentrics);
            self.set(ir, Field::Of(Candidate, HitField::IsFront), is_front);
            let skip = RayFlags::SKIP_TRIANGLES_KHR.bits();
            let sides = [RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR, RayFlags::CULL_BACK_FACING_TRIANGLES_KHR];
            let choices = [
                self.has(ir, Field::InstanceFlags, NEVER_CULLED),
                ir.word(skip),
                either(ir, is_front, sides.map(|side| side.bits() | skip)),
            ];
            let (node, culling) = (address(ir), ir.emit(Op::Select, TypeId::U32, &choices));
            let [is_opaque, counts] = self.consider(ir, node, 0, culling);
            when(ir, counts, |ir| {
                choose(ir, is_opaque, |ir| self.confirm(ir), |ir| self.set_bits(ir, Field::HasCandidate, 1));
            });
        });
    }
}
