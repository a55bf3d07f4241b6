//! The program's allocator. Its first blocks lie side by side in one huge page, which is all that one small
//! module needs. The rest come from mimalloc, whose classes of sizes would have the kernel clear four.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use mimalloc::MiMalloc;

const PAGE_BYTES: usize = 2 << 20;

/// As from `malloc`. The reader of ELF files counts on it for a `Vec<u8>`.
const MIN_ALIGNMENT: usize = 16;

/// Huge pages save a thread a few milliseconds of faults, but double its memory.
const MAX_THREADS_WITH_HUGE_PAGES: usize = 4;

/// It holds an aligned page wherever the loader puts it.
struct Reserve(UnsafeCell<MaybeUninit<[u8; 2 * PAGE_BYTES]>>);

// SAFETY: `USED` gives each byte to one owner at most.
unsafe impl Sync for Reserve {}

static RESERVE: Reserve = Reserve(UnsafeCell::new(MaybeUninit::uninit()));

/// How much of the page is given out. It only grows.
static USED: AtomicUsize = AtomicUsize::new(0);

/// Call it before that many threads start. No two of them then get blocks in one cache line of the page.
pub fn prepare_for_threads(count: usize) {
    close_page();
    if count > MAX_THREADS_WITH_HUGE_PAGES {
        // SAFETY: it takes no pointer, and changes only how the kernel backs new memory.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize)
        };
    }
}

fn close_page() {
    USED.store(PAGE_BYTES, Ordering::Relaxed);
}

fn is_in_reserve(block: *mut u8) -> bool {
    block.addr().wrapping_sub(RESERVE.0.get().addr()) < size_of::<Reserve>()
}

#[inline]
fn take(layout: Layout) -> Option<*mut u8> {
    if USED.load(Ordering::Relaxed) == PAGE_BYTES { None } else { take_from_page(layout) }
}

#[inline(never)]
fn take_from_page(layout: Layout) -> Option<*mut u8> {
    let page = RESERVE.0.get().cast::<u8>().map_addr(|address| address.next_multiple_of(PAGE_BYTES));
    let end = |used: usize| used.next_multiple_of(layout.align().max(MIN_ALIGNMENT)) + layout.size();
    let advance = |used| Some(end(used)).filter(|&end| end <= PAGE_BYTES && layout.align() <= PAGE_BYTES);
    let Ok(used) = USED.try_update(Ordering::Relaxed, Ordering::Relaxed, advance) else {
        close_page();
        return None;
    };
    #[cfg(target_os = "linux")]
    if used == 0 {
        // SAFETY: the page lies inside `RESERVE`, and this advice changes no content.
        unsafe { libc::madvise(page.cast(), PAGE_BYTES, libc::MADV_HUGEPAGE) };
    }
    Some(page.wrapping_add(end(used) - layout.size()))
}

/// For `#[global_allocator]`.
pub struct Allocator;

// SAFETY: a block of the page is aligned, is never given out again, and never reaches mimalloc. Each call of
// mimalloc has the caller's own guarantees.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let block = take(layout).inspect(|block| unsafe { block.write_bytes(0, layout.size()) });
        block.unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !is_in_reserve(block) {
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_in_reserve(block) {
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe { ptr::copy_nonoverlapping(block, moved, size.min(layout.size())) };
        }
        moved
    }
}
