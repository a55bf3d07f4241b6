//! What a `shoal_handle` holds. A lock guards it, and is never held while compiling or calling back.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use shoal::{Compiler, Error, Options, Target};

use crate::status::{Status, c_string};

/// `shoal_message_callback`.
pub type Callback = unsafe extern "C" fn(*mut c_void, Status, usize, *const c_char);

#[derive(Clone, Copy, Default)]
pub struct Listener {
    pub callback: Option<Callback>,
    pub user: *mut c_void,
}

impl Listener {
    pub fn tell(self, status: Status, module: usize, message: &str) {
        if let Some(callback) = self.callback {
            // SAFETY: the caller gave this function with this pointer, and the text outlives the call.
            unsafe { callback(self.user, status, module, c_string(message).as_ptr()) }
        }
    }
}

pub struct Handle(Mutex<Settings>);

struct Settings {
    options: Options,
    listener: Listener,
}

impl Handle {
    pub fn new(target: Target) -> Self {
        Self(Mutex::new(Settings { options: Options::new(target), listener: Listener::default() }))
    }

    pub fn add_flags(&self, flags: &[&str]) -> Result<(), Error> {
        let mut settings = self.settings();
        settings.options = settings.options.clone().flags(flags)?;
        Ok(())
    }

    pub fn compiler(&self) -> Compiler {
        Compiler::shared(self.settings().options.clone())
    }

    pub fn listener(&self) -> Listener {
        self.settings().listener
    }

    pub fn set_listener(&self, listener: Listener) {
        self.settings().listener = listener;
    }

    fn settings(&self) -> MutexGuard<'_, Settings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
