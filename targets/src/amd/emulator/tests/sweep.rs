//! TEMPORARY
use super::super::control::Control;
use super::super::footprint::Unit;
use super::super::instruction::{Code, Instruction};
use super::super::operand::Operand;
use super::super::wave::{Wave, WaveShape};
use super::*;
use std::collections::BTreeMap;

pub fn learn(chip: Chip, line: &str) -> Vec<u32> {
    use std::io::Write;
    let object =
        judge("llvm-mc-22", &format!("{} -filetype=obj", llvm_mc_options(chip)), line.as_bytes()).unwrap();
    let words = decoder::text_section(&object);
    let text: Vec<_> = words.iter().map(|word| format!("{word:08x}")).collect();
    let mut file = std::fs::OpenOptions::new()
        .append(true)
        .open(format!("src/amd/emulator/tests/encodings/{}.txt", processor(chip)))
        .unwrap();
    file.write_all(format!("{:17} ; {line}\n", text.join(" ")).as_bytes()).unwrap();
    words
}

#[test]
#[ignore]
fn aco() {
    for (chip, file) in
        [(RDNA2_32, "navi21-32"), (RDNA2_64, "navi21-64"), (RDNA3_32, "navi31-32"), (RDNA3_64, "navi31-64")]
    {
        let text = std::fs::read_to_string(format!("/work/scratch/emu-tmp/aco-{file}.txt")).unwrap();
        let mut problems: BTreeMap<String, (usize, String)> = BTreeMap::new();
        let (mut seen, mut total, mut visited, mut waits, mut needed) =
            (std::collections::BTreeSet::new(), 0, 0, BTreeMap::<u32, (u32, u32)>::new(), 0);
        for shader in text.split("disasm:").skip(1) {
            if !seen.insert(shader) {
                continue;
            }
            let (mut code, mut lines) = (Vec::<u32>::new(), BTreeMap::new());
            let mut last: Vec<u32> = Vec::new();
            for line in shader.lines().filter(|line| !line.is_empty()) {
                if let Some(rest) = line.trim().strip_prefix("(then repeated ") {
                    for _ in 0..rest.split(' ').next().unwrap().parse::<usize>().unwrap() {
                        lines.insert(code.len(), ("(again)", last.len()));
                        code.extend(&last);
                    }
                    continue;
                }
                let (name, words) = line.rsplit_once(';').unwrap();
                last = words.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
                lines.insert(code.len(), (name.trim(), last.len()));
                code.extend(&last);
            }
            let is64 = shader.contains("vcc,")
                || shader.contains(" exec,")
                || shader.contains("saveexec_b64")
                || shader.contains(", vcc ");
            let chip = if is64 && !shader.contains("exec_lo") && !shader.contains("vcc_lo,")
                || chip.lanes == 64 && !shader.contains("v_dual")
            {
                Chip { lanes: 64, ..chip }
            } else {
                Chip { lanes: 32, ..chip }
            };
            let mut decoder = Code::new(&code, chip);
            let mut note = |key: String, example: String| {
                problems.entry(key.replace(|c: char| c.is_ascii_digit(), "")).or_insert((0, example)).0 += 1
            };
            let mut good = true;
            for (&pc, &(line, length)) in &lines {
                total += 1;
                match decoder.fetch(pc) {
                    Err(cause) => {
                        good = false;
                        note(format!("{} {}", line.split(' ').next().unwrap(), cause.detail), line.into())
                    }
                    Ok(decoded) => {
                        let name = super::super::names::spelled(&decoded.name, chip.generation);
                        if decoded.words != length
                            || !(line.replace("_dual", "").starts_with(name.split(' ').next().unwrap())
                                || line == "(again)")
                        {
                            note(format!("name or length {name}"), line.into())
                        }
                    }
                }
            }
            let _ = good;
            let mut covered = std::collections::BTreeSet::new();
            let mut useful = std::collections::BTreeSet::new();
            for seed in 0..12u64 {
                let shape = WaveShape {
                    chip,
                    stage: Stage::Compute,
                    entry: 0,
                    vgprs: 256,
                    sgprs: 106,
                    mode: super::super::float::Mode(0),
                };
                let (mut wave, mut pc, mut trail) = (Wave::new(shape, None), 0, Vec::new());
                // This wave skips every s_waitcnt_depctr of one kind.
                let skipped = [0x0fffu32, 0xfffe, 0xfffd, 0xf1ff, 0xffe3][seed as usize % 5];
                let (mut blind, mut last_wait) = (Wave::new(shape, None), None);
                for step in 0..2 * lines.len() as u64 {
                    let Some(&(line, length)) = lines.get(&pc) else { break };
                    trail.push(line);
                    let Ok(decoded) = decoder.fetch(pc) else {
                        pc += length;
                        wave = Wave::new(shape, None);
                        continue;
                    };
                    covered.insert(pc);
                    let footprint = decoded.footprint.as_ref().unwrap();
                    if let Err(cause) = wave.admit(footprint) {
                        note(
                            cause.detail.to_string(),
                            format!(
                                "wave{} {}",
                                chip.lanes,
                                trail[trail.len().saturating_sub(14)..].join("\n      ")
                            ),
                        );
                        wave = Wave::new(shape, None);
                    }
                    if matches!(footprint.unit, Unit::DependencyWait(_)) && code[pc] & 0xffff == skipped {
                        last_wait = Some(pc);
                        covered.insert(pc + (1 << 30));
                    } else {
                        if blind.admit(footprint).is_err() {
                            useful.extend(last_wait);
                            blind = Wave::new(shape, None);
                        } else if last_wait.is_some() {
                        }
                    }
                    pc += length;
                    match decoded.instruction {
                        Instruction::Control(Control::End) => break,
                        Instruction::Control(Control::Branch { words, condition, .. })
                            if condition == Operand::ZERO
                                || scramble(seed << 32 | step) % (2 + seed % 6) == 0 =>
                        {
                            pc = pc.wrapping_add_signed(words as isize)
                        }
                        _ => {}
                    }
                }
            }
            for &pc in covered.iter().filter(|&&pc| pc >= 1 << 30) {
                let entry = waits.entry(code[pc - (1 << 30)] & 0xffff).or_default();
                entry.0 += 1;
                entry.1 += u32::from(useful.contains(&(pc - (1 << 30))));
            }
            visited += covered.iter().filter(|&&pc| pc < 1 << 30).count();
            needed += 1;
        }
        println!(
            "== {file}: {needed} shaders, {total} instructions, {visited} walked; waits (seen, missed when removed) {waits:x?}"
        );
        for (key, (count, example)) in problems {
            println!("{count} x {key}\n      {example}");
        }
    }
}
