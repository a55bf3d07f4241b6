//! On Linux a new file is written without a name, and then linked. That takes half the system calls of a
//! temporary name, and a killed run leaves nothing behind.

use std::io;
use std::path::Path;

/// Fails, with no file made, if the name is taken or the file system cannot do this.
#[cfg(target_os = "linux")]
pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::fs::{self, File};
    use std::io::Write;
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
    use rustix::io::Errno;

    let folder = Some(crate::paths::split(path).0).filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let create = || open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666));
    let mut file = File::from(match create() {
        Err(Errno::NOENT) => fs::create_dir_all(folder).map(|()| create())??,
        created => created?,
    });
    file.write_all(bytes)?;
    Ok(match linkat(&file, c"", CWD, path, AtFlags::EMPTY_PATH) {
        // Before Linux 6.10, only root may link a descriptor itself.
        Err(Errno::NOENT) => {
            linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)
        }
        linked => linked,
    }?)
}

#[cfg(not(target_os = "linux"))]
pub fn write_new(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
