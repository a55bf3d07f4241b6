//! Reads what C passes in, and refuses null pointers.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::slice;

use shoal::Shader;

use crate::status::Fault;

/// `shoal_constant`.
#[repr(C)]
struct Constant {
    id: u32,
    value: *const c_char,
}

/// `shoal_module`.
#[repr(C)]
pub struct Module {
    spirv: *const u8,
    size: usize,
    entry_point: *const c_char,
    constants: *const Constant,
    constant_count: usize,
}

impl Module {
    /// # Safety
    /// Each pointer is null, or leads to what the header says.
    pub unsafe fn read(&self) -> Result<Shader, Fault> {
        // SAFETY: this function's own condition.
        unsafe {
            let mut shader = Shader::new(array(self.spirv, self.size, "a module's spirv")?);
            if !self.entry_point.is_null() {
                shader = shader.entry_point(text(self.entry_point, "a module's entry_point")?);
            }
            for constant in array(self.constants, self.constant_count, "a module's constants")? {
                shader = shader.constant(constant.id, text(constant.value, "a constant's value")?);
            }
            Ok(shader)
        }
    }
}

pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Fault> {
    pointer.ok_or_else(|| Fault::usage(format!("{name} is a null pointer")))
}

/// An empty array may be null, as that of an empty `std::vector` is.
pub fn start_of_array<T>(start: *mut T, count: usize, name: &str) -> Result<NonNull<T>, Fault> {
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Fault::usage(format!("{name} cannot have a length of {count}")));
    }
    if count == 0 { Ok(NonNull::dangling()) } else { required(NonNull::new(start), name) }
}

/// # Safety
/// `start` is null, or leads to `count` items that do not change during `'call`.
pub unsafe fn array<'call, T>(start: *const T, count: usize, name: &str) -> Result<&'call [T], Fault> {
    let start = start_of_array(start.cast_mut(), count, name)?;
    // SAFETY: it is not null, and the rest is this function's own condition.
    Ok(unsafe { slice::from_raw_parts(start.as_ptr(), count) })
}

/// # Safety
/// `start` is null, or leads to a C string that does not change during `'call`.
pub unsafe fn text<'call>(start: *const c_char, name: &str) -> Result<&'call str, Fault> {
    let start = required(NonNull::new(start.cast_mut()), name)?;
    // SAFETY: it is not null, and the rest is this function's own condition.
    let text = unsafe { CStr::from_ptr(start.as_ptr()) };
    text.to_str().map_err(|_| Fault::usage(format!("{name} is not UTF-8: {text:?}")))
}
