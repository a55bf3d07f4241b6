//! How many waves a SIMD holds, and what keeps it from holding more.

use shoal_components::job::Product;
use shoal_components::profile::NextWave;
use shoal_components::timing::Limit;

/// Vector registers, scalar registers and bytes of shared memory, in the order of [`Limit::ALL`].
pub type Resources = [u32; 3];

const LEAST: Resources = [1, 1, 0];

/// Sets `waves_per_simd` and `limited_by` from the other statistics. `waves` tells how many waves of this
/// shader would fit if it took other resources, and `most` how many the chip can hold.
pub fn count_waves(product: &mut Product, most: u32, waves: impl Fn(Resources) -> u32) {
    let statistics = &mut product.statistics;
    let used = [statistics.vgprs, statistics.sgprs, statistics.lds_bytes];
    let fitting = waves(used);
    let with_only = |resource: usize, amount: u32| {
        waves(std::array::from_fn(|other| if other == resource { amount } else { LEAST[other] }))
    };
    statistics.waves_per_simd = fitting;
    statistics.limited_by = match () {
        _ if fitting >= most => None,
        _ if waves(LEAST) <= fitting => Some(Limit::Workgroup),
        _ => (0..used.len()).find(|&own| with_only(own, used[own]) <= fitting).map(|own| Limit::ALL[own]),
    };
    let Some(profile) = &mut product.profile else { return };
    profile.most_waves = most;
    profile.next_wave = (waves(LEAST) > fitting).then(|| {
        let affordable @ [vgprs, sgprs, lds_bytes] = std::array::from_fn(|own| {
            (LEAST[own]..=used[own]).rfind(|&amount| with_only(own, amount) > fitting).unwrap_or(used[own])
        });
        NextWave { waves: waves(affordable), vgprs, sgprs, lds_bytes }
    });
}
