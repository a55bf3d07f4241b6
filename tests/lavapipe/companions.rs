//! The shaders that feed a fragment shader, and that record what a vertex shader writes.

use std::fmt::Write as _;
use std::io::{Cursor, Write as _};
use std::process::{Command, Stdio};

use shoal_components::Scalar;
use shoal_systems::reference::environment::{Output, Primitive, Varying};
use shoal_systems::reference::interpreter::interface::{Port, Role};
use spirv::BuiltIn;

use crate::scene::{CLIP_W, VERTEX_DEPTHS};

/// The set of the buffer that [`recorder`] writes.
pub const RECORD_SET: u32 = 7;

pub fn has_compiler() -> bool {
    Command::new("glslc").arg("--version").output().is_ok()
}

fn compile(stage: &str, declarations: &str, body: &str) -> Vec<u32> {
    let mut glslc = Command::new("glslc");
    glslc
        .args([&format!("-fshader-stage={stage}"), "-", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut glslc = glslc.spawn().unwrap();
    write!(glslc.stdin.take().unwrap(), "#version 450\n{declarations}void main() {{\n{body}}}\n").unwrap();
    ash::util::read_spv(&mut Cursor::new(glslc.wait_with_output().unwrap().stdout)).unwrap()
}

/// A port's GLSL type, and the functions that take it to and from its bits.
fn spelling(port: &Port) -> [&'static str; 3] {
    match port.leaf.ty.kind() {
        Scalar::Float => ["float", "floatBitsToUint", "uintBitsToFloat"],
        Scalar::Signed => ["int", "uint", "int"],
        _ => ["uint", "uint", "uint"],
    }
}

/// A vertex shader that draws the scene's triangle.
pub fn feeder(inputs: &[Port], primitive: &Primitive) -> Vec<u32> {
    let [near, middle, far] = VERTEX_DEPTHS;
    let corners = format!("vec3[](vec3(-1, -1, {near}), vec3(1, -1, {middle}), vec3(-1, 1, {far}))");
    let (mut declarations, mut body) =
        (String::new(), format!("gl_Position = {CLIP_W} * vec4({corners}[gl_VertexIndex], 1);\n"));
    for (number, port) in inputs.iter().enumerate() {
        let Role::Location { location, component } = port.role else { continue };
        let [ty, _, from_bits] = spelling(port);
        let [first, second, third] =
            primitive.varyings[&Varying::Location(location)].map(|vertex| vertex[component as usize]);
        writeln!(
            declarations,
            "layout(location = {location}, component = {component}) out {ty} port{number};"
        )
        .unwrap();
        writeln!(body, "port{number} = {from_bits}(uvec3({first}u, {second}u, {third}u)[gl_VertexIndex]);")
            .unwrap();
    }
    compile("vertex", &declarations, &body)
}

/// A geometry shader that stores a word for each of a point's outputs, and those outputs.
pub fn recorder(ports: &[Port]) -> (Vec<u32>, Vec<Output>) {
    let mut declarations = format!(
        "layout(points) in;\nlayout(points, max_vertices = 1) out;\n\
         layout(set = {RECORD_SET}, binding = 0) buffer Record {{ uint words[]; }};\n"
    );
    let mut recorded = Vec::new();
    for (number, port) in ports.iter().enumerate() {
        let [ty, to_bits, _] = spelling(port);
        let (output, name) = match port.role {
            Role::Location { location, component } => {
                writeln!(
                    declarations,
                    "layout(location = {location}, component = {component}) in {ty} port{number}[];"
                )
                .unwrap();
                (Output::Location { location, component }, format!("port{number}[0]"))
            }
            Role::BuiltIn(BuiltIn::Position, index) => {
                (Output::Position(index), format!("gl_in[0].gl_Position[{index}]"))
            }
            Role::BuiltIn(BuiltIn::PointSize, _) => (Output::PointSize, "gl_in[0].gl_PointSize".to_owned()),
            Role::BuiltIn(BuiltIn::ClipDistance, index) => {
                (Output::ClipDistance(index), format!("gl_in[0].gl_ClipDistance[{index}]"))
            }
            Role::BuiltIn(..) => continue,
        };
        recorded.push((output, format!("{to_bits}({name})")));
    }
    let store = |(position, (_, word)): (usize, &(Output, String))| {
        format!("words[gl_PrimitiveIDIn * {} + {position}] = {word};\n", recorded.len())
    };
    let body: String = recorded.iter().enumerate().map(store).collect();
    (compile("geometry", &declarations, &body), recorded.iter().map(|(output, _)| *output).collect())
}
