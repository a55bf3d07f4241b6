//! What goes in and what comes out.

use pyo3::exceptions::PyTypeError;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyAnyMethods, PyDict, PyMapping, PyMappingMethods, PyTypeMethods};
use pyo3::{Bound, PyAny, PyResult, Python, pyclass, pymethods};

/// A SPIR-V module with a choice of entry point, for machine code, and specialisation constants by id.
#[pyclass(frozen, module = "shoal")]
pub struct Shader(shoal::Shader);

#[pymethods]
impl Shader {
    #[new]
    #[pyo3(signature = (data, *, entry_point = None, constants = None))]
    fn new(
        data: PyBackedBytes,
        entry_point: Option<&str>,
        constants: Option<Bound<PyMapping>>,
    ) -> PyResult<Self> {
        let mut shader = shoal::Shader::new(&data);
        if let Some(name) = entry_point {
            shader = shader.entry_point(name);
        }
        for item in constants.map(|constants| constants.items()).transpose()?.into_iter().flatten() {
            let (id, value): (u32, Bound<PyAny>) = item.extract()?;
            shader = match value.extract::<bool>() {
                Ok(truth) => shader.constant(id, truth),
                Err(_) => shader.constant(id, value.str()?),
            };
        }
        Ok(Self(shader))
    }
}

impl Shader {
    pub fn from_input(input: &Bound<PyAny>) -> PyResult<shoal::Shader> {
        if let Ok(shader) = input.cast::<Self>() {
            return Ok(shader.get().0.clone());
        }
        let Ok(data) = input.extract::<PyBackedBytes>() else {
            let found = input.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "a module is bytes, a bytearray or a Shader, not {found}"
            )));
        };
        Ok(shoal::Shader::new(&data))
    }
}

/// A compiled shader.
#[pyclass(frozen, module = "shoal")]
pub struct Output(pub shoal::Output);

#[pymethods]
impl Output {
    /// The object file.
    #[getter]
    fn code(&self) -> &[u8] {
        self.0.bytes()
    }

    /// Numbers by the names of their columns in a statistics file, such as "instructions" and "vgprs".
    #[getter]
    fn statistics<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.statistics().into_py_dict(python)
    }

    /// What caps "waves_per_simd": "vgprs", "sgprs", "lds", "workgroup" or None.
    #[getter]
    fn limited_by(&self) -> Option<&str> {
        self.0.limited_by()
    }

    /// Where the code is bare instructions, as for gen9, the text of the .interface file.
    #[getter]
    fn interface(&self) -> Option<&str> {
        self.0.interface()
    }
}
