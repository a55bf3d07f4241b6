//! Constants of every width, in every operand, mean on the machines what they mean in the interpreter.

use std::fmt::Write;

use crate::support::Folder;

const LANES: usize = 4;

/// Each result goes to a slot of its own for each lane. `%lane` differs by lane, and `%same` does not.
fn program(ty: &str, operands: &[String], shapes: &[&str]) -> (String, Vec<String>) {
    let convert = if ty.starts_with('f') { "u_to_f" } else { "uconvert" };
    let mut text = format!(
        "shoal-ir 1 compute\nworkgroup {LANES} 1 1
         %out: ptr<StorageBuffer, struct !block {{ [{ty}, stride 8] !offset(0) }}> = variable !binding(0)
         %index: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
         %groups: ptr<Input, u32x3> = variable !builtin(NumWorkgroups)
         function @main {{\n%i = load %index\n%odd = and %i, 1u\n%is_odd = ine %odd, 0u
         %next = iadd %i, 1u\n%lane: {ty} = {convert} %next
         %counts = load %groups\n%one = extract %counts, 0\n%same: {ty} = {convert} %one\n%is_one = ieq %one, 1u\n"
    );
    let mut cases = Vec::new();
    for shape in shapes {
        let count = ["$a", "$b", "$c"].iter().filter(|name| shape.contains(*name)).count() as u32;
        for choice in 0..operands.len().pow(count) {
            let pick = |place: u32| &operands[choice / operands.len().pow(place) % operands.len()];
            let (n, case) =
                (cases.len(), shape.replace("$a", pick(0)).replace("$b", pick(1)).replace("$c", pick(2)));
            let body = case.replace('#', &n.to_string()).replace("TYPE", ty).replace("; ", "\n");
            writeln!(
                text,
                "{body}\n%at{n} = iadd %i, {}u\n%p{n} = access_chain %out, 0u, %at{n}\nstore %p{n}, %r{n}",
                LANES * n
            )
            .unwrap();
            cases.push(case);
        }
    }
    (text + "return\n}\n", cases)
}

fn agree(ty: &str, constants: &[&str], shapes: &[&str]) {
    let constants = constants.iter().map(|constant| format!("{ty}({constant})"));
    let operands: Vec<String> = constants.chain(["%lane".into(), "%same".into()]).collect();
    let (text, cases) = program(ty, &operands, shapes);
    let folder = Folder::new();
    folder.write("shader.sir", text);
    folder.write("blank.bin", vec![0xaa; 8 * LANES * cases.len()]);
    let run = |options: &str| {
        folder.shoal(&format!("run shader.sir {options} --buffer 0=blank.bin --save 0=result.bin"), 0);
        folder.read("result.bin")
    };
    let expected = run("--target ir");
    // Folding would keep most of the constants from instruction selection.
    for options in [
        "--target gfx900",
        "--target gfx900 --skip-pass fold",
        "--target gen9",
        "--target gen9 --skip-pass fold",
    ] {
        let found = run(options);
        let results = expected.chunks(8 * LANES).zip(found.chunks(8 * LANES));
        let wrong: Vec<_> =
            cases.iter().zip(results).filter(|(_, (left, right))| left != right).take(6).collect();
        assert!(wrong.is_empty(), "{options}: {wrong:x?}");
    }
}

const CHOICES: [&str; 3] = [
    "%r# = select %is_odd, $a, $b",
    "%r# = select %is_one, $a, $b",
    "branch_if %is_odd, then#, else# !merge(join#); then#:; branch join#; else#:; branch join#; join#:; %r#: TYPE = phi $a, then#, $b, else#",
];

#[test]
fn float_constants_keep_their_width() {
    let shapes = [
        "%r# = fadd $a, $b",
        "%r# = fsub $a, $b !strict",
        "%r# = fmul $a, $b",
        "%r# = fmin $a, $b",
        "%n# = fneg $b; %r# = fmax $a, %n#",
        "%r# = fma $a, $b, $c",
        "%h# = fadd $c, $c; %m# = fabs %h#; %l# = fmin $b, %m#; %r# = fclamp $a, %l#, %m#",
        "%t# = flt $a, $b; %r# = select %t#, %lane, %same",
        "%r# = floor $a",
    ];
    for ty in ["f16", "f32", "f64"] {
        agree(ty, &["2.0", "-0.5", "-3.0"], &[&shapes[..], &CHOICES].concat());
    }
    agree(
        "f16",
        &["2.0", "-3.0"],
        &["%r# = fclamp $a, f16(-4.0), %lane", "%r# = fclamp $a, f16(-3.0), %lane"],
    );
}

#[test]
fn integer_constants_keep_their_width() {
    let shapes = [
        "%r# = iadd $a, $b",
        "%r# = isub $a, $b",
        "%r# = imul $a, $b",
        "%r# = xor $a, $b",
        "%r# = smin $a, $b",
        "%r# = umax $a, $b",
        "%r# = sshr $a, %i",
        "%r# = ushr $a, %one",
        "%t# = slt $a, $b; %r# = select %t#, %lane, %same",
        "%t# = ieq $a, $b; %r# = select %t#, %lane, %same",
    ];
    // Among them are the bits of inline floats, and numbers that are inline only when extended by their sign.
    let constants: [(&str, &[&str]); 3] = [
        ("u8", &["3", "0x80", "0xff"]),
        ("u16", &["3", "0x4000", "0xfff0"]),
        ("u64", &["3", "0x3ff0000000000000", "0x3f800000", "0xffffffff", "0xfffffffffffffff0"]),
    ];
    for (ty, constants) in constants {
        agree(ty, constants, &[&shapes[..], &CHOICES].concat());
    }
}
