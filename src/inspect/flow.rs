//! The blocks and loops of final code, found from its labels and jumps.

use std::collections::BTreeMap;

use ahash::AHashMap;
use serde::Serialize;
use shoal_components::profile::{Onward, Profile};
use shoal_components::timing::{Category, Trips};

use super::{Cost, Instruction, Place};

#[derive(Serialize)]
pub struct Block {
    /// Its label, or `B` and its position.
    pub name: String,
    /// The position of its first instruction.
    pub first: usize,
    pub runs: f64,
    #[serde(flatten)]
    pub(super) cost: Cost,
    pub successors: Vec<usize>,
}

#[derive(Serialize)]
pub struct Loop {
    pub first_block: usize,
    pub last_block: usize,
    /// Of the jump back.
    #[serde(flatten)]
    pub(super) place: Place,
    pub trips: u32,
    pub trips_are_known: bool,
    pub cycles: u64,
}

pub(super) fn blocks(instructions: &[Instruction], profile: &Profile) -> Vec<Block> {
    let labelled = instructions.iter().enumerate().filter_map(|(at, own)| Some((own.label.as_deref()?, at)));
    let labels: AHashMap<&str, usize> = labelled.collect();
    let jump = |at: usize| {
        let is_control = profile.steps[at].timing.category == Category::Control;
        instructions[at].text.split(' ').filter(|_| is_control).find_map(|word| labels.get(word).copied())
    };
    let falls = |at: usize| profile.listed[at].onward == Onward::MayFall;
    let mut blocks = Vec::<Block>::new();
    for (at, instruction) in instructions.iter().enumerate() {
        if at == 0 || instruction.label.is_some() || !falls(at - 1) || jump(at - 1).is_some() {
            let name = instruction.label.clone().unwrap_or_else(|| format!("B{}", blocks.len()));
            blocks.push(Block {
                name,
                first: at,
                runs: instruction.runs,
                cost: Cost::default(),
                successors: Vec::new(),
            });
        }
        blocks.last_mut().expect("the first instruction starts a block").cost.add(instruction);
    }
    for number in 0..blocks.len() {
        let last = blocks[number].last();
        let targets = falls(last).then_some(last + 1).into_iter().chain(jump(last));
        let targets = targets.filter_map(|at| blocks.binary_search_by_key(&at, |block| block.first).ok());
        blocks[number].successors = targets.collect();
        blocks[number].successors.dedup();
    }
    blocks
}

impl Block {
    pub fn last(&self) -> usize {
        self.first + self.cost.instructions as usize - 1
    }
}

/// Outer ones first.
pub(super) fn loops(blocks: &[Block], instructions: &[Instruction], profile: &Profile) -> Vec<Loop> {
    let (mut latches, mut cycles_before) = (BTreeMap::new(), vec![0u64]);
    for (number, block) in blocks.iter().enumerate() {
        latches.extend(block.successors.iter().filter(|&&to| to <= number).map(|&header| (header, number)));
        cycles_before.push(cycles_before[number].saturating_add(block.cost.cycles));
    }
    let of_ends = |(first_block, last_block): (usize, usize)| {
        // One that the compiler makes, for lanes to take turns, counts once.
        let trips = profile.steps[blocks[first_block].first].trips.unwrap_or(Trips::Assumed(1));
        Loop {
            first_block,
            last_block,
            place: instructions[blocks[last_block].last()].place.clone(),
            trips: trips.count(),
            trips_are_known: matches!(trips, Trips::Counted(_)),
            cycles: cycles_before[last_block + 1] - cycles_before[first_block],
        }
    };
    latches.into_iter().map(of_ends).collect()
}
