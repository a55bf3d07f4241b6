//! Short cuts for ordinary paths. The standard library parses components again for each question, which for a
//! folder of small modules costs a tenth as much as optimising them.

use std::ffi::OsStr;
use std::path::Path;

/// The bytes before the last `count` components, and those components, if each is a name between single slashes.
#[cfg(unix)]
pub fn split_plain(path: &Path, count: u32) -> Option<(&Path, &Path)> {
    use std::os::unix::ffi::OsStrExt;

    let bytes = path.as_os_str().as_bytes();
    let (mut names, mut length) = (bytes.rsplit(|&byte| byte == b'/'), 0);
    for _ in 0..count {
        length += 1 + names.next().filter(|name| !matches!(*name, b"" | b"." | b".."))?.len();
    }
    let (start, end) = bytes.split_at(bytes.len() - length.checked_sub(1)?);
    let start = start.strip_suffix(b"/").filter(|start| !start.is_empty()).unwrap_or(start);
    Some((OsStr::from_bytes(start).as_ref(), OsStr::from_bytes(end).as_ref()))
}

#[cfg(not(unix))]
pub fn split_plain(_: &Path, _: u32) -> Option<(&Path, &Path)> {
    None
}

/// The folder, and the name in it.
pub fn split(path: &Path) -> (&Path, &OsStr) {
    match split_plain(path, 1) {
        Some((folder, name)) => (folder, name.as_os_str()),
        None => (path.parent().unwrap_or(path), path.file_name().unwrap_or_default()),
    }
}

/// In either case.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    let name = split(path).1.as_encoded_bytes();
    let (stem, extension) = name.split_at(name.len().saturating_sub(wanted.len()));
    matches!(stem, [_, .., b'.']) && extension.eq_ignore_ascii_case(wanted.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_cuts_agree_with_the_standard_library() {
        let parts = ["", "/", "//", ".", "..", "a", ".spv", "b.SPV"];
        for number in 0..parts.len().pow(4) {
            let text: String =
                (0..4).map(|place| parts[number / parts.len().pow(place) % parts.len()]).collect();
            let path = Path::new(&text);
            assert_eq!(split(path), (path.parent().unwrap_or(path), path.file_name().unwrap_or_default()));
            let is_module = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"));
            assert_eq!(has_extension(path, "spv"), is_module, "{text}");
            if let Some((start, end)) = split_plain(path, 2) {
                assert_eq!((start.join(end).as_path(), end.iter().count()), (path, 2));
            }
        }
    }
}
