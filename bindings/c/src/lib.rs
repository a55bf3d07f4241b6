//! The functions of `include/shoal.h`, which says what each needs of its caller.
//!
//! An `Option` of a reference or of a `Box` is a C pointer that may be null.

mod arguments;
mod handle;
mod result;
mod status;

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::slice;

use shoal::Target;

use crate::arguments::{Module, array, required, text};
use crate::handle::{Callback, Handle, Listener};
use crate::result::OwnedResult;
use crate::status::{Fault, Status, guarded};

/// Where a call puts an object that the caller then owns.
type Out<T> = MaybeUninit<Option<Box<T>>>;

// SAFETY, for each `no_mangle` below: the prefix `shoal_` is this library's alone.

#[unsafe(no_mangle)]
extern "C" fn shoal_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn shoal_last_error() -> *const c_char {
    status::last_error()
}

#[unsafe(no_mangle)]
extern "C" fn shoal_create_optimizer(handle: Option<&mut Out<Handle>>) -> Status {
    create(handle, || Ok(Target::Spirv))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shoal_create_compiler(
    target: *const c_char,
    handle: Option<&mut Out<Handle>>,
) -> Status {
    // SAFETY: the header asks for a string.
    create(handle, || Ok(unsafe { text(target, "target") }?.parse()?))
}

fn create(handle: Option<&mut Out<Handle>>, target: impl FnOnce() -> Result<Target, Fault>) -> Status {
    guarded(Listener::default(), || {
        let handle = required(handle, "handle")?.write(None);
        *handle = Some(Box::new(Handle::new(target()?)));
        Ok(Status::Ok)
    })
}

#[unsafe(no_mangle)]
extern "C" fn shoal_destroy(handle: Option<Box<Handle>>) {
    drop(handle);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shoal_add_flags(
    handle: Option<&Handle>,
    flags: *const *const c_char,
    count: usize,
) -> Status {
    guarded(listener_of(handle), || {
        // SAFETY: the header asks for `count` flags.
        let flags = unsafe { array(flags, count, "flags") }?;
        // SAFETY: the header asks for strings.
        let flags = flags.iter().map(|&flag| unsafe { text(flag, "a flag") });
        required(handle, "handle")?.add_flags(&flags.collect::<Result<Vec<_>, _>>()?)?;
        Ok(Status::Ok)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shoal_set_message_callback(
    handle: Option<&Handle>,
    callback: Option<Callback>,
    user: *mut c_void,
) -> Status {
    guarded(Listener::default(), || {
        required(handle, "handle")?.set_listener(Listener { callback, user });
        Ok(Status::Ok)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shoal_run(
    handle: Option<&Handle>,
    module: *const Module,
    result: *mut Out<OwnedResult>,
) -> Status {
    // SAFETY: a pointer to one thing is an array of one.
    unsafe { shoal_run_many(handle, module, 1, 1, result) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn shoal_run_many(
    handle: Option<&Handle>,
    modules: *const Module,
    count: usize,
    threads: usize,
    results: *mut Out<OwnedResult>,
) -> Status {
    let listener = listener_of(handle);
    guarded(listener, || {
        let start = arguments::start_of_array(results, count, "the place for results")?;
        // SAFETY: the header asks for room for `count` results, and `Out` may be uninitialised.
        let places = unsafe { slice::from_raw_parts_mut(start.as_ptr(), count) };
        let places: Vec<_> = places.iter_mut().map(|place| place.write(None)).collect();
        let compiler = required(handle, "handle")?.compiler();
        // SAFETY: the header asks for `count` modules.
        let modules = unsafe { array(modules, count, "the input") }?;
        // SAFETY: the header asks for modules whose pointers are good or null.
        let shaders = modules.iter().map(|module| unsafe { module.read() });
        let outputs =
            compiler.compile_many(&shaders.collect::<Result<Vec<_>, _>>()?, NonZeroUsize::new(threads));

        let mut first_fault = None;
        for (index, (place, output)) in places.into_iter().zip(outputs).enumerate() {
            let output = output.map_err(Fault::from);
            *place = Some(Box::new(OwnedResult::new(&output)));
            match output {
                Ok(output) => {
                    output.warnings().iter().for_each(|text| listener.tell(Status::Ok, index, text))
                }
                Err(fault) => {
                    listener.tell(fault.status, index, &fault.message);
                    first_fault.get_or_insert(fault);
                }
            }
        }
        Ok(first_fault.map_or(Status::Ok, Fault::remember))
    })
}

#[unsafe(no_mangle)]
extern "C" fn shoal_free_result(result: Option<Box<OwnedResult>>) {
    drop(result);
}

fn listener_of(handle: Option<&Handle>) -> Listener {
    handle.map(Handle::listener).unwrap_or_default()
}
