//! A file under its temporary name, and how it takes the place of an earlier one.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, BufReader, ErrorKind, Seek, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

use super::identity::Stamp;
use super::plain_file;
use super::unchanged::{Due, keep_if_equal};
use crate::engine::interrupt;
use crate::store::digest::Digest;

pub const PARTIAL_EXTENSION: &str = "shoal-partial";

/// How many processes may write one file at the same time.
const MAX_WRITERS: u32 = 1024;

const WAITING_STEP: Duration = Duration::from_millis(5);

/// What to do while another process writes the same file.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivals {
    /// The last to finish wins.
    Ignore,
    Await,
}

/// The temporary name follows from the destination's, so a rerun takes over what a killed run left. A lock,
/// held until the rename, tells such a file from one that another process is still writing.
pub struct Partial {
    file: File,
    temporary: Option<PathBuf>,
    destination: PathBuf,
    permissions: Option<Permissions>,
}

impl Partial {
    /// It gets the mode and owner of `earlier`, the file that it is to replace.
    pub fn create(destination: &Path, earlier: Option<&Metadata>, rivals: Rivals) -> io::Result<Self> {
        let name = destination.file_name().ok_or(ErrorKind::IsADirectory)?;
        let digest = Digest::of(&name.as_encoded_bytes()).prefix();
        let mut attempt = 0;
        while attempt < MAX_WRITERS {
            let temporary =
                destination.with_file_name(format!(".{digest:016x}-{attempt}.{PARTIAL_EXTENSION}"));
            match take_temporary(&temporary)? {
                Taking::Taken(file) => {
                    let (temporary, destination) = (Some(temporary), destination.to_owned());
                    let mut partial = Self { file, temporary, destination, permissions: None };
                    return earlier.map_or(Ok(()), |earlier| partial.inherit(earlier)).map(|()| partial);
                }
                Taking::Vacated => {}
                Taking::Locked if rivals == Rivals::Await => {
                    interrupt::check().map_err(|_| ErrorKind::Interrupted)?;
                    std::thread::sleep(WAITING_STEP);
                }
                Taking::Locked | Taking::Unusable => attempt += 1,
            }
        }
        Err(ErrorKind::ResourceBusy.into())
    }

    #[cfg(unix)]
    fn inherit(&mut self, earlier: &Metadata) -> io::Result<()> {
        let own = self.file().metadata()?;
        if (own.uid(), own.gid()) != (earlier.uid(), earlier.gid()) {
            // Only root may give a file away, and others only to a group of their own.
            fchown(self.file(), None, Some(earlier.gid())).ok();
            fchown(self.file(), Some(earlier.uid()), None).ok();
        }
        if own.mode() == earlier.mode() {
            return Ok(());
        }
        self.permissions = Some(earlier.permissions());
        // Private from the first byte, but writable until the last, so that other runs can try its lock.
        self.file().set_permissions(Permissions::from_mode(earlier.mode() | 0o200))
    }

    #[cfg(not(unix))]
    fn inherit(&mut self, earlier: &Metadata) -> io::Result<()> {
        self.permissions = Some(earlier.permissions());
        Ok(())
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether the destination has the same content, and stays.
    pub fn changes_nothing(&self, due: Due) -> bool {
        let compare = |earlier: Metadata| {
            let size = self.file().stream_position()?;
            self.file().rewind()?;
            io::Result::Ok(keep_if_equal(&self.destination, &earlier, size, BufReader::new(self.file()), due))
        };
        plain_file(&self.destination).is_some_and(|earlier| compare(earlier).unwrap_or(false))
    }

    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        self.file().write_all(bytes).and_then(|()| self.rename())
    }

    pub fn rename(mut self) -> io::Result<()> {
        self.permissions.take().map_or(Ok(()), |permissions| self.file().set_permissions(permissions))?;
        if let Some(temporary) = &self.temporary {
            fs::rename(temporary, &self.destination)?;
        }
        self.temporary = None;
        Ok(())
    }

    /// Takes the place of the file that it was made from, which may be the user's only copy.
    pub fn supersede(self, original: Stamp) -> io::Result<()> {
        self.file().sync_all()?;
        let current = fs::metadata(&self.destination)?;
        if Stamp::new(&self.destination, &current) != original {
            return Err(io::Error::other("another program changed it meanwhile, so it was left as it is"));
        }
        #[cfg(unix)]
        if current.nlink() > 1 {
            return self.copy_over();
        }
        self.rename()
    }

    /// A rename would part the destination from its hard links. Since a copy can stop halfway, the new
    /// content has a second name meanwhile, which no run removes.
    #[cfg(unix)]
    fn copy_over(self) -> io::Result<()> {
        let Some(temporary) = &self.temporary else { return Ok(()) };
        let (mut target, spare) =
            (File::options().write(true).open(&self.destination)?, temporary.with_extension("shoal-spare"));
        let with_advice = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("{error}; look for its whole content in {}", spare.display()),
            )
        };
        fs::hard_link(temporary, &spare).map_err(with_advice)?;
        let mut copy = || {
            spare.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
            self.file().rewind()?;
            let size = io::copy(&mut self.file(), &mut target)?;
            target.set_len(size).and_then(|()| target.sync_all())
        };
        copy().map_err(with_advice)?;
        fs::remove_file(&spare)
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            fs::remove_file(temporary).ok();
        }
    }
}

enum Taking {
    /// Empty and locked.
    Taken(File),
    /// What had the name is gone, so it is worth another try.
    Vacated,
    Locked,
    /// Another user's, or no plain file.
    Unusable,
}

fn take_temporary(path: &Path) -> io::Result<Taking> {
    let mut created = File::create_new(path);
    if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        created = File::create_new(path);
    }
    let (file, is_new) = match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let open = |metadata: Metadata| match metadata.is_file() {
                true => File::options().write(true).open(path),
                false => Err(ErrorKind::InvalidInput.into()),
            };
            match fs::symlink_metadata(path).and_then(open) {
                Ok(file) => (file, false),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Taking::Vacated),
                Err(_) => return Ok(Taking::Unusable),
            }
        }
        result => (result?, true),
    };
    // Any other error means a file system without locks, where one writer at a time is all that works.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Ok(Taking::Locked);
    }
    // A rival may have removed a new file since it was made, but renames only its own.
    #[cfg(unix)]
    if is_new && file.metadata()?.nlink() > 0 {
        return Ok(Taking::Taken(file));
    }
    // Whoever held the lock before may have renamed the file since it was opened.
    match Handle::from_path(path).and_then(|current| Ok(current == Handle::from_file(file.try_clone()?)?)) {
        Ok(true) if is_new => Ok(Taking::Taken(file)),
        Ok(true) => Ok(fs::remove_file(path).map_or(Taking::Unusable, |()| Taking::Vacated)),
        Err(error) if error.kind() != ErrorKind::NotFound => {
            // Such as too many open files.
            is_new.then(|| fs::remove_file(path));
            Err(error)
        }
        _ => Ok(Taking::Vacated),
    }
}
