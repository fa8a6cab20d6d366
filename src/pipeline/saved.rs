//! The file in which traces wait out a restart.
//!
//! It is a signature, a version byte, and then frames of a length and a postcard value: a header, and one trace each.
//! While the exporter runs it holds only the header, so a start that finds it so knows that spans were lost.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    assemble::{Assembler, Kept},
    id::TraceId,
    turn::Nanos,
};

const NAME: &str = "open-traces";
const SIGNATURE: &[u8; 8] = b"ALEtrace";
const VERSION: u8 = 1;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Header {
    /// The Unix times between which spans may have been lost.
    blind: (u64, u64),
    /// Every trace that the last run held follows.
    stopped: bool,
}

pub struct Saved {
    path: PathBuf,
    blind: (u64, u64),
    /// Held until the process ends. Without it, the file is another exporter's.
    lock: Option<File>,
}

impl Saved {
    /// Hands the saved traces to `each`, and marks the file as in use.
    pub fn resume(folder: &Path, now: u64, each: impl FnMut(TraceId, Kept)) -> Self {
        let path = folder.join(NAME);
        let lock = match lock(folder) {
            Ok(lock) => Some(lock),
            Err(error) => {
                tracing::warn!(%error, ?folder, "open traces will not outlast a restart: change --storage.path");
                return Self { path, blind: (now, now), lock: None };
            }
        };
        let blind = match File::open(&path).and_then(|file| read(BufReader::new(file), each)) {
            Ok(Header { blind, stopped: true }) => blind,
            Ok(Header { blind, stopped: false }) => {
                tracing::warn!("the last run did not stop cleanly: turns that were under way will count as incomplete");
                (blind.0.min(now), now)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (now, now),
            Err(error) => {
                let aside = path.with_extension("unreadable");
                tracing::warn!(%error, ?path, moved = fs::rename(&path, aside).is_ok(), "cannot resume the saved traces");
                (0, now)
            }
        };
        let saved = Self { path, blind, lock };
        // If the traces stayed, a start after a crash would count them again.
        if let Err(error) = saved.write(false, |_| Ok(())) {
            let removed = fs::remove_file(&saved.path).is_ok();
            tracing::warn!(%error, path = ?saved.path, removed, "open traces will not outlast a restart");
        }
        saved
    }

    pub fn blind(&self) -> (u64, u64) {
        self.blind
    }

    pub fn save(&self, assembler: &Assembler, scraped_until: Option<Nanos>) -> io::Result<()> {
        self.write(true, |out| assembler.save(scraped_until, |id, kept| write_frame(out, &(id, kept))))
    }

    fn write(&self, stopped: bool, traces: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        self.lock.as_ref().ok_or(io::Error::other("the storage folder is not this exporter's to write"))?;
        let partial = self.path.with_extension("partial");
        let mut out = BufWriter::new(File::create(&partial)?);
        out.write_all(SIGNATURE)?;
        out.write_all(&[VERSION])?;
        write_frame(&mut out, &Header { blind: self.blind, stopped })?;
        traces(&mut out)?;
        out.into_inner()?.sync_all()?;
        fs::rename(partial, &self.path)
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join(NAME).with_extension("lock"))?;
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(io::Error::other("another exporter is using the folder")),
        locked => locked.map(|()| file).map_err(io::Error::from),
    }
}

fn write_frame(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    out.write_all(&(bytes.len() as u32).to_le_bytes())?;
    out.write_all(&bytes)
}

fn read(mut file: impl BufRead, mut each: impl FnMut(TraceId, Kept)) -> io::Result<Header> {
    let mut start = [0; 9];
    file.read_exact(&mut start)?;
    if !start.starts_with(SIGNATURE) || start[8] != VERSION {
        return Err(io::Error::other("it is not a file of open traces, or is from a later release"));
    }
    let header = read_frame(&mut file)?;
    while !file.fill_buf()?.is_empty() {
        let (id, kept): (TraceId, Kept) = read_frame(&mut file)?;
        if !kept.is_sound() {
            return Err(io::Error::other("a trace in it is damaged"));
        }
        each(id, kept);
    }
    Ok(header)
}

fn read_frame<T: DeserializeOwned>(file: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    file.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    file.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
