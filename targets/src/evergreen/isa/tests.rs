//! LLVM as the judge of the encoder: what the emulator's decoder finds in its kernels encodes to the same bytes.

use super::opcodes::{Format, Row, Slots};
use super::{Alu, Control, Export, ExportTarget, Fetch, FetchUnit, Lock, Source};
use crate::evergreen::emulator::decode::{self, decode};
use crate::evergreen::emulator::tests::kernels::compiled;

fn alu(decode::Alu { words, sources, controls, .. }: &decode::Alu) -> Alu {
    let (format, number) = match words.operation >> 13 {
        0..4 => (Format::Two, controls.opcode),
        17 => (Format::Shared, words.register),
        number => (Format::Three, number),
    };
    // LLVM uses opcodes that Shoal has no row for.
    let row =
        Row { name: "", number: number as u16, format, sources: sources.len() as u8, slots: Slots::Any };
    let source = |at: usize| {
        sources.get(at).map_or_else(Source::default, |own| Source {
            select: own.select as u16,
            channel: own.channel as u8,
            is_relative: own.relative == 1,
            negate: own.negate == 1,
            absolute: controls.absolute >> at & 1 == 1,
        })
    };
    Alu {
        row: Box::leak(Box::new(row)),
        sources: [0, 1, 2].map(source),
        register: if format == Format::Shared { 0 } else { words.register as u8 },
        channel: words.channel as u8,
        is_relative: words.relative == 1,
        writes: controls.write == 1,
        clamp: words.clamp == 1,
        scale: controls.output_modifier as u8,
        bank_swizzle: words.bank_swizzle as u8,
        updates_mask: controls.update_execute_mask == 1,
        updates_predicate: controls.update_predicate == 1,
        predicate: words.predicate_select as u8,
    }
}

fn fetch(fetch: &decode::Fetch) -> Fetch {
    let decode::Fetch::Vertex(own) = fetch else { panic!("a kernel only reads buffers") };
    let dwords = [0x0d, 0x1d, 0x2f, 0x22].into_iter().zip(1..).find(|format| format.0 == own.data_format);
    Fetch {
        opcode: own.opcode as u8,
        resource: own.resource as u8,
        index_mode: own.index_mode as u8,
        source: own.source as u8,
        source_selects: [own.source_select as u8; 4],
        destination: own.destination as u8,
        destination_selects: [0, 3, 6, 9].map(|shift| (own.destination_selects >> shift & 7) as u8),
        unit: FetchUnit::Vertex {
            dwords: dwords.map(|format| format.1),
            offset: own.offset as u16,
            cached_bytes: own.mega_fetch_count as u8 + 1,
        },
    }
}

fn control(control: &decode::Control) -> Control {
    match *control {
        decode::Control::Flow(own) | decode::Control::Fetches(own, _) => Control::Flow {
            opcode: own.opcode as u8,
            address: own.address,
            count: own.count,
            pops: own.pop_count as u8,
            ends_program: own.end_of_program == 1,
        },
        decode::Control::Alu(own, _) => Control::Alu {
            opcode: own.opcode as u8,
            address: own.address,
            count: own.count,
            locks: [[own.bank0, own.line0, own.mode0], [own.bank1, own.line1, own.mode1]]
                .map(|[bank, line, lines]| Lock { bank: bank as u8, line: line as u8, lines: lines as u8 }),
        },
        decode::Control::Output(own) => Control::Export(Export {
            opcode: own.opcode as u8,
            register: own.register as u8,
            index_register: own.index_register as u8,
            kind: own.kind as u8,
            element_size: own.element_size as u8,
            only_valid_pixels: own.valid_pixel_mode == 1,
            ends_program: own.end_of_program == 1,
            target: ExportTarget::Rat {
                number: own.array_base as u8 & 15,
                operation: (own.array_base >> 4) as u8 & 63,
                index_mode: (own.array_base >> 11) as u8,
                mask: own.component_mask as u8,
            },
        }),
        decode::Control::Extension(_) => panic!("a kernel locks at most two sets of constants"),
    }
}

#[test]
fn llvms_kernels_encode_to_llvms_bytes() {
    for (name, program) in compiled() {
        let join = |&[low, high]: &[u32; 2]| u64::from(high) << 32 | u64::from(low);
        let expected = Vec::from_iter(program.code.as_chunks().0.iter().map(join));
        let mut found = vec![0; expected.len()];
        for (address, decoded) in decode(&program.code).unwrap().iter().enumerate() {
            // Zeros pad the control flow.
            if !matches!(decoded, decode::Control::Flow(own) if *own == decode::Flow::default()) {
                found[address] = control(decoded).encode().unwrap();
            }
            let (start, clause) = match decoded {
                decode::Control::Alu(start, bundles) => {
                    let words = bundles.iter().flat_map(|bundle| {
                        let slots = bundle
                            .instructions()
                            .map(|(_, own)| alu(own).encode(own.words.last == 1).unwrap());
                        slots.chain(bundle.literals.as_chunks().0.iter().map(join))
                    });
                    (start.address, Vec::from_iter(words))
                }
                decode::Control::Fetches(start, fetches) => {
                    let bits = fetches.iter().map(|own| fetch(own).encode().unwrap());
                    (start.address, bits.flat_map(|bits| [bits as u64, (bits >> 64) as u64]).collect())
                }
                _ => continue,
            };
            found[start as usize..][..clause.len()].copy_from_slice(&clause);
        }
        let wrong = Vec::from_iter(found.iter().zip(&expected).enumerate().filter(|own| own.1.0 != own.1.1));
        assert!(wrong.is_empty(), "{name}: {wrong:x?}");
    }
}
