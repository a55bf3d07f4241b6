//! The Python module `shoal`. `shoal.pyi` has its types.

mod classes;
mod errors;

use std::ffi::CString;
use std::num::NonZeroUsize;

use pyo3::types::PyAnyMethods;
use pyo3::{Bound, IntoPyObject, IntoPyObjectExt, PyAny, PyErr, PyResult, Python, pyfunction, pymodule};
use shoal::{Compiler, Options};

use crate::classes::{Output, Shader};
use crate::errors::{ShaderWarning, exception};

type Object<'py> = Bound<'py, PyAny>;
type Flags = Option<Vec<String>>;

/// Shoal compiles SPIR-V shaders to optimised SPIR-V or to GPU machine code.
#[pymodule(name = "shoal")]
mod module {
    #[pymodule_export]
    use super::{compile, compile_many, optimize, optimize_many};
    #[pymodule_export]
    use crate::classes::{Output, Shader};
    #[pymodule_export]
    use crate::errors::{Error, InternalError, InvalidError, ShaderWarning, SkippedError, UnsupportedError};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

/// Optimises a module as spirv-opt's flags say, or without them as plain `shoal opt` does.
#[pyfunction]
#[pyo3(signature = (data, flags = None))]
fn optimize(data: &Object, flags: Flags) -> PyResult<Vec<u8>> {
    Ok(compile(data, "spirv", flags)?.0.bytes().to_vec())
}

/// Optimises modules on several threads. The list has an Error in the place of each that failed.
#[pyfunction]
#[pyo3(signature = (modules, flags = None, *, threads = None))]
fn optimize_many<'py>(
    modules: &Object<'py>,
    flags: Flags,
    threads: Option<NonZeroUsize>,
) -> PyResult<Vec<Object<'py>>> {
    run_many(&compiler("spirv", flags)?, modules, threads, |output| output.bytes().to_vec())
}

/// Compiles one entry point for a target that `shoal targets` lists.
#[pyfunction]
#[pyo3(signature = (data, target = "gfx900", flags = None))]
fn compile(data: &Object, target: &str, flags: Flags) -> PyResult<Output> {
    let (compiler, shader) = (compiler(target, flags)?, Shader::from_input(data)?);
    let output = data.py().detach(|| compiler.compile(&shader)).map_err(exception)?;
    output.warnings().iter().try_for_each(|text| warn(data.py(), text))?;
    Ok(Output(output))
}

/// Compiles modules on several threads. The list has an Error in the place of each that failed.
#[pyfunction]
#[pyo3(signature = (modules, target = "gfx900", flags = None, *, threads = None))]
fn compile_many<'py>(
    modules: &Object<'py>,
    target: &str,
    flags: Flags,
    threads: Option<NonZeroUsize>,
) -> PyResult<Vec<Object<'py>>> {
    run_many(&compiler(target, flags)?, modules, threads, Output)
}

fn compiler(target: &str, flags: Flags) -> PyResult<Compiler> {
    let options = target.parse().map(Options::new);
    let options =
        if let Some(flags) = flags { options.and_then(|plain| plain.flags(flags)) } else { options };
    options.map(Compiler::shared).map_err(exception)
}

fn run_many<'py, Item: IntoPyObject<'py>>(
    compiler: &Compiler,
    modules: &Object<'py>,
    threads: Option<NonZeroUsize>,
    convert: fn(shoal::Output) -> Item,
) -> PyResult<Vec<Object<'py>>> {
    let python = modules.py();
    let shaders: Vec<_> =
        modules.try_iter()?.map(|module| Shader::from_input(&module?)).collect::<PyResult<_>>()?;
    let results = python.detach(|| compiler.compile_many(&shaders, threads));
    let item = |(index, result): (usize, Result<shoal::Output, _>)| match result {
        Ok(output) => {
            output.warnings().iter().try_for_each(|text| warn(python, &format!("module {index}: {text}")))?;
            convert(output).into_bound_py_any(python)
        }
        Err(error) => exception(error).into_bound_py_any(python),
    };
    results.into_iter().enumerate().map(item).collect()
}

fn warn(python: Python, text: &str) -> PyResult<()> {
    PyErr::warn(python, &python.get_type::<ShaderWarning>(), &CString::new(text.replace('\0', "\\0"))?, 1)
}
