//! The public API gives what the command line gives.

use std::cell::Cell;

use shoal::{Compiler, ErrorKind, Options, Shader, Target};

use crate::support::{Folder, example, repository_file};

#[test]
fn outputs_match_the_command_lines() {
    let folder = Folder::with_examples();
    let shader = Shader::new(&example("lighting.frag")).constant(0, 3).constant(1, true);
    let input = "in/lighting.frag.spv --spec 0=3 --spec 1=true";

    folder.shoal(&format!("opt {input} --specialize --strip --remove-unused-bindings -o out.spv"), 0);
    let options = Options::new(Target::Spirv).specialize(true).strip(true).remove_unused_bindings(true);
    assert_eq!(Compiler::new(options).compile(&shader).unwrap().bytes(), folder.read("out.spv"));

    let row = &folder.statistics(&format!("compile {input} --strict-float --max-regs 24 -o out"), 0)[0];
    let output = Compiler::new(Options::new(Target::Gfx900).strict_float(true).max_registers(24))
        .compile(&shader)
        .unwrap();
    assert_eq!(output.bytes(), folder.read(&row["file"]));
    assert_eq!(output.statistic("vgprs"), row["vgprs"].parse().ok());
}

#[test]
fn an_endless_stream_yields_results_in_order() {
    let compiler = Compiler::new(Options::new(Target::Spirv));
    let shaders =
        [Shader::new(&example("blur.comp")), Shader::new(b"text"), Shader::new(&example("mesh.vert"))];
    let outline = |result: Result<shoal::Output, shoal::Error>| {
        result.map(|output| output.bytes().to_vec()).map_err(|error| error.kind())
    };
    let expected = shaders.each_ref().map(|shader| outline(compiler.compile(shader)));
    assert_eq!(expected[1], Err(ErrorKind::Invalid));

    let taken = Cell::new(0);
    let stream = shaders.iter().cycle().cloned().inspect(|_| taken.set(taken.get() + 1));
    assert!(
        compiler.compile_all(stream).map(outline).take(200).eq(expected.iter().cycle().take(200).cloned())
    );
    assert!(taken.get() <= 1024 * rayon::current_num_threads());
}

#[test]
fn one_of_several_entry_points_must_be_chosen() {
    let compiler = Compiler::new(Options::new(Target::Gfx900));
    let module = Shader::new(&repository_file("tests/fixtures/entry_points.spv"));
    let compile =
        |name| compiler.compile(&module.clone().entry_point(name)).map(drop).map_err(|error| error.kind());
    assert!(compiler.compile(&module).unwrap_err().to_string().contains("main.vertex, main.compute"));
    let results = ["main", "main.compute", "expand", "absent"].map(compile);
    assert_eq!(results, [Err(ErrorKind::Invalid), Ok(()), Err(ErrorKind::Skipped), Err(ErrorKind::Invalid)]);
}
