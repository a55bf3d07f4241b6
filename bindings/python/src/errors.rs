//! The module's exceptions and its warning.

use pyo3::exceptions::{PyException, PyUserWarning, PyValueError};
use pyo3::{PyErr, create_exception};
use shoal::ErrorKind;

create_exception!(shoal, Error, PyException, "Why a shader has no output.");
create_exception!(shoal, InvalidError, Error, "The module is damaged, or breaks SPIR-V's rules.");
create_exception!(shoal, UnsupportedError, Error, "The shader needs what Shoal lacks, or is past a limit.");
create_exception!(shoal, SkippedError, Error, "The target lacks the shader's stage.");
create_exception!(shoal, InternalError, Error, "A fault in Shoal.");
create_exception!(shoal, ShaderWarning, PyUserWarning, "A shader has an output, but there is more to know.");

pub fn exception(error: shoal::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Usage => PyValueError::new_err(message),
        ErrorKind::Invalid => InvalidError::new_err(message),
        ErrorKind::Unsupported => UnsupportedError::new_err(message),
        ErrorKind::Skipped => SkippedError::new_err(message),
        _ => InternalError::new_err(message),
    }
}
