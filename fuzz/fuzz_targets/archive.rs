//! Each entry of any archive is read or refused, and each stage that it describes is refused or compiled.
#![no_main]

use std::io::Write;

use shoal::archive::{Archive, ArchiveSet, EntryId, Reader, Tag};
use shoal_properties::{damage, spirv_job};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let Ok(opened) = Archive::open(file.path()) else { return };
    let mut archives = ArchiveSet::default();
    let archive = archives.add(opened);
    let mut reader = Reader::new(&archives);
    for (entry, header) in archives.archive(archive).contents.counting_entries() {
        let id = EntryId { archive, entry };
        if header.tag == Tag::MODULE {
            _ = reader.module(id);
        } else if header.tag.is_pipeline() {
            let stages = reader.pipeline_stages(id).unwrap_or_default();
            for stage in stages.into_iter().filter_map(|(_, stage)| stage.ok()) {
                let Ok(module) = reader.module(stage.module) else { continue };
                let mut job = spirv_job(&module.words);
                job.state = stage.state.into();
                damage::is_survived(&job).unwrap();
            }
        }
    }
});
