//! How a call fails: with a status and a message, and never with a panic.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};

use shoal::{Error, ErrorKind};

use crate::handle::Listener;

/// `SHOAL_NO_MODULE`.
const NO_MODULE: usize = usize::MAX;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// `shoal_status`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub enum Status {
    Ok,
    Usage,
    Invalid,
    Unsupported,
    Skipped,
    Internal,
}

pub struct Fault {
    pub status: Status,
    pub message: String,
}

impl Fault {
    pub fn usage(message: String) -> Self {
        Self { status: Status::Usage, message }
    }

    /// Makes it this thread's last error, unless the thread is ending and has lost its variables.
    pub fn remember(self) -> Status {
        _ = LAST_ERROR.try_with(|last| last.replace(c_string(&self.message)));
        self.status
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Usage => Status::Usage,
            ErrorKind::Invalid => Status::Invalid,
            ErrorKind::Unsupported => Status::Unsupported,
            ErrorKind::Skipped => Status::Skipped,
            _ => Status::Internal,
        };
        Self { status, message: error.to_string() }
    }
}

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a call, and reports its error or its panic.
pub fn guarded(listener: Listener, body: impl FnOnce() -> Result<Status, Fault>) -> Status {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Fault { status: Status::Internal, message: format!("the library panicked: {cause}") })
    });
    outcome.unwrap_or_else(|fault| {
        listener.tell(fault.status, NO_MODULE, &fault.message);
        fault.remember()
    })
}

/// A message may quote a module, and so hold any character.
pub fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_else(|_| c_string(&text.replace('\0', "\\0")))
}

#[cfg(test)]
mod tests {
    use super::{LAST_ERROR, Listener, Status, guarded};

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guarded(Listener::default(), || panic!("row\0 {}", 7)), Status::Internal);
        assert_eq!(LAST_ERROR.take().to_str(), Ok("the library panicked: row\\0 7"));
    }
}
