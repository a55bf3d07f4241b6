//! Questions that several passes ask.

use std::ops::IndexMut;

use bumpalo::Bump;
use shoal_components::{BlockId, FunctionId, FunctionTable, InstId, Ir, View, class};

/// For each block, the header of the innermost construct around it, or `NONE`. A header lies outside
/// its own construct. Needs [`Analyses::ORDER`].
pub fn find_enclosing_headers(
    ir: &Ir<impl View>,
    function: FunctionId,
    enclosing: &mut impl IndexMut<BlockId, Output = BlockId>,
) {
    let mut open = BlockId::NONE;
    for block in ir.blocks_of(function) {
        while open.is_some() && ir.flow[ir.structure[open].merge].index <= ir.flow[block].index {
            open = enclosing[open];
        }
        enclosing[block] = open;
        if ir.structure[block].merge.is_some() {
            open = block;
        }
    }
}

/// [`find_enclosing_headers`] into a new table.
pub fn enclosing_headers<'b>(
    ir: &Ir<impl View>,
    function: FunctionId,
    bump: &'b Bump,
) -> FunctionTable<'b, BlockId, BlockId> {
    let mut enclosing = ir.function_table(function, bump, BlockId::NONE);
    find_enclosing_headers(ir, function, &mut enclosing);
    enclosing
}

/// The opcode of an instruction of `SPV_KHR_ray_query`, or of its fetch of positions.
pub fn ray_query_opcode(ir: &Ir<impl View>, inst: InstId) -> Option<spirv::Op> {
    use spirv::Op::{
        RayQueryGetIntersectionTriangleVertexPositionsKHR as Positions, RayQueryGetIntersectionTypeKHR,
        RayQueryGetIntersectionWorldToObjectKHR, RayQueryGetRayTMinKHR, RayQueryInitializeKHR,
    };
    let runs = [
        (RayQueryInitializeKHR, RayQueryGetIntersectionTypeKHR),
        (RayQueryGetRayTMinKHR, RayQueryGetIntersectionWorldToObjectKHR),
        (Positions, Positions),
    ];
    let number = ir.immediate(inst);
    let is_one = ir.op(inst).is_in(class::UNMODELLED)
        && runs.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&number));
    spirv::Op::from_u32(number).filter(|_| is_one)
}
