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

    let row =
        &folder.statistics(&format!("compile {input} --target gfx1033 --wave 32 --max-regs 24 -o out"), 0)[0];
    let options = Options::new("gfx1033".parse().unwrap()).flags(["--wave=32", "--max-regs", "24"]).unwrap();
    let output = Compiler::shared(options).compile_many(&[shader.clone(), shader], None).remove(1).unwrap();
    assert_eq!(output.bytes(), folder.read(&row["file"]));
    assert!(output.statistics().all(|(name, value)| row[name] == value.to_string()));
    assert!(output.statistics().any(|statistic| statistic == ("simd_width", 32)));
    assert!(output.statistic("cycles") > output.statistic("issue_cycles") && output.limited_by().is_none());
}

#[test]
fn flags_mean_what_they_mean_on_the_command_line() {
    let (folder, module) = (Folder::with_examples(), example("lighting.frag"));
    let compile = |options, module: &[u8]| Compiler::new(options).compile(&Shader::new(module));
    let with = |flags: &str| Options::new(Target::Spirv).flags(flags.split_whitespace());
    let mut outputs = Vec::new();
    for flags in [
        "--O",
        "--strip-debug",
        "--preserve-bindings -Os",
        "--legalize-hlsl --compact-ids",
        "--loop-fusion 8 --fast-math --verify --strip",
        "--set-spec-const-default-value 0:7 --specialize --remove-unused-bindings",
    ] {
        folder.shoal(&format!("opt {flags} in/lighting.frag.spv -o out.spv"), 0);
        let output = compile(with(flags).unwrap(), &module).unwrap().bytes().to_vec();
        assert!(output == folder.read("out.spv") && !outputs.contains(&output), "{flags}");
        outputs.push(output);
    }
    let in_two_calls = with("--preserve-bindings").unwrap().flags(["-Os"]).unwrap();
    assert_eq!(compile(in_two_calls, &module).unwrap().bytes(), outputs[2]);
    let instructions = |flags| compile(with(flags).unwrap(), &module).unwrap().statistic("instructions");
    assert!(instructions("") == instructions("--strip-debug") && instructions("") > instructions("-O"));

    let mut newer = module.clone();
    newer[5] = 3;
    let error = compile(with("--target-env=vulkan1.0").unwrap(), &newer).unwrap_err();
    assert!(error.to_string().contains("too new"));
    compile(with("--target-env=vulkan1.0 --skip-validation").unwrap(), &newer).unwrap();
}

#[test]
fn a_bad_flag_is_named() {
    for (target, flags) in [
        (Target::Spirv, "--made-up"),
        (Target::Spirv, "in.spv"),
        (Target::Spirv, "-Oconfig=flags.cfg"),
        (Target::Spirv, "--graphics-robust-access"),
        (Target::Spirv, "--target-env"),
        (Target::Spirv, "--loop-fission=many"),
        (Target::Spirv, "--set-spec-const-default-value=1"),
        (Target::Spirv, "--preserve-bindings --remove-unused-bindings"),
        (Target::Gfx900, "-O"),
        (Target::Gfx900, "--wave=32"),
        (Target::Gfx1033, "--wave"),
        (Target::Gen9, "--max-regs 23"),
        (Target::Spirv, "--wave=64"),
    ] {
        let error = Options::new(target).flags(flags.split(' ')).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert!(error.to_string().contains(flags.split(['=', ' ']).next().unwrap()), "{error}");
    }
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
