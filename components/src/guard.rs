//! Confines a pass's failure or panic to its shader, and says where a panic came from.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Failure, Kind, Status};

thread_local! {
    pub static RUNNING_PASS: Cell<&'static str> = const { Cell::new("") };
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Only a hook learns a panic's place in the source. This one calls on to the host program's. If that
/// sets another later, failures name just the pass.
pub fn note_places_of_panics() {
    static INSTALL: Once = Once::new();
    if !std::thread::panicking() {
        INSTALL.call_once(|| {
            let hosts = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                _ = PANIC_PLACE.try_with(|place| place.set(panic.location().map(|at| format!(", at {at}"))));
                hosts(panic);
            }));
        });
    }
}

/// Runs one shader's pass, which says whether the shader is finished.
#[inline]
pub(crate) fn run_guarded(status: &mut Status, pass: impl FnOnce() -> Result<bool, Failure>) {
    match panic::catch_unwind(AssertUnwindSafe(pass)) {
        Ok(Ok(false)) => {}
        Ok(Ok(true)) => *status = Status::Finished,
        Ok(Err(failure)) => *status = Status::Failed(failure),
        Err(payload) => *status = status_after_unwinding(&*payload),
    }
}

/// For work on one shader outside a pipeline.
pub fn confine(name: &'static str, work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    RUNNING_PASS.set(name);
    let mut status = Status::Running;
    run_guarded(&mut status, || work().map(|()| true));
    if let Status::Failed(failure) = status { Err(failure) } else { Ok(()) }
}

#[cold]
fn status_after_unwinding(payload: &(dyn Any + Send)) -> Status {
    if let Some(&kind) = payload.downcast_ref::<Kind>() {
        return Status::OutOfRows(kind);
    }
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let place = format!("in {}{}", RUNNING_PASS.get(), PANIC_PLACE.take().unwrap_or_default());
    Status::Failed(Failure::internal(format!("the compiler panicked: {message}")).at(place))
}
