//! Ctrl-C and requests to terminate. A run stops between shaders, so that it can tidy up and keep its results.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Error, Result};

/// The number of the signal received, or zero.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on the first signal is only noted. A second one ends the process at once.
pub fn defer() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let is_second = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without a handler the signal still ends the process, and no file is left half written.
            flag::register_conditional_default(signal, is_second.clone())
                .and_then(|_| flag::register(signal, is_second.clone()))
                .and_then(|_| flag::register_usize(signal, RECEIVED.clone(), signal as usize))
                .ok();
        }
    });
}

pub fn check() -> Result<()> {
    if RECEIVED.load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(Error::Interrupted) }
}

/// Ends the process by the signal that was received, if any, so that a shell's loop ends too.
pub fn resume() {
    if let signal @ 1.. = RECEIVED.load(Ordering::Relaxed) {
        signal_hook::low_level::emulate_default_handler(signal as i32).ok();
    }
}
