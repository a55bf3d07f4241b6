//! How many registers too many are live at each point, in a tree that keeps long ranges cheap.

use std::ops::Range;

use bumpalo::Bump;

/// Node 1 is the root, the children of node `n` are `2n` and `2n + 1`, and the second half are the points.
/// Each node holds the greatest excess below it, less the greatest below its parent.
pub(super) struct Excess<'b>(&'b mut [i32]);

impl<'b> Excess<'b> {
    pub fn new(points: &[i32], bump: &'b Bump) -> Self {
        let leaves = points.len().next_power_of_two();
        let mut tree = Self(bump.alloc_slice_fill_copy(2 * leaves, 0));
        tree.0[leaves..][..points.len()].copy_from_slice(points);
        (1..leaves).rev().for_each(|node| tree.raise(node));
        tree
    }

    fn raise(&mut self, node: usize) {
        let greatest = self.0[2 * node].max(self.0[2 * node + 1]);
        self.0[2 * node] -= greatest;
        self.0[2 * node + 1] -= greatest;
        self.0[node] += greatest;
    }

    /// The nodes of the first point and of the last, if there are any.
    fn ends(&self, points: Range<usize>) -> Option<(usize, usize)> {
        let leaves = self.0.len() / 2;
        (!points.is_empty()).then(|| (leaves + points.start, leaves + points.end - 1))
    }

    pub fn any_in(&self, points: Range<usize>) -> bool {
        let Some((mut left, mut right)) = self.ends(points) else { return false };
        // The greatest excess of the range below each of the two nodes.
        let (mut of_left, mut of_right) = (0, 0);
        while left > 0 {
            (of_left, of_right) = (of_left + self.0[left], of_right + self.0[right]);
            if left / 2 != right / 2 {
                of_left = if left % 2 == 0 { of_left.max(self.0[left + 1]) } else { of_left };
                of_right = if right % 2 == 1 { of_right.max(self.0[right - 1]) } else { of_right };
            }
            (left, right) = (left / 2, right / 2);
        }
        of_left.max(of_right) > 0
    }

    pub fn relieve(&mut self, points: Range<usize>) {
        let Some((mut left, mut right)) = self.ends(points) else { return };
        self.0[left] -= 1;
        self.0[right] -= i32::from(left != right);
        while left > 1 {
            if left / 2 != right / 2 {
                self.0[left ^ 1] -= i32::from(left % 2 == 0);
                self.0[right ^ 1] -= i32::from(right % 2 == 1);
            }
            (left, right) = (left / 2, right / 2);
            self.raise(left);
            self.raise(right);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Bump, Excess};

    #[test]
    fn it_answers_as_a_plain_list_does() {
        fn property(start: Vec<u8>, ranges: Vec<(u8, u8)>) -> bool {
            let (mut plain, bump) =
                (Vec::from_iter(start.iter().map(|&own| i32::from(own % 8))), Bump::new());
            let mut tree = Excess::new(&plain, &bump);
            ranges.into_iter().all(|(from, to)| {
                let [from, to] = [from, to].map(|end| usize::from(end) % (plain.len() + 1));
                let points = from.min(to)..from.max(to);
                let agrees =
                    tree.any_in(points.clone()) == plain[points.clone()].iter().any(|&over| over > 0);
                plain[points.clone()].iter_mut().for_each(|over| *over -= 1);
                tree.relieve(points);
                agrees
            })
        }
        quickcheck::quickcheck(property as fn(_, _) -> _);
    }
}
