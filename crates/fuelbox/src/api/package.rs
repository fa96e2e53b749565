//! Pure-Python packages that the host adds to the guest's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuelbox_wasi::{Pack, PackBuilder};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::util::{Error, ErrorKind, Result, relative_name, sha256};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 50_000;
const MAX_DEPTH: usize = 32;
const NATIVE: [&str; 4] = [".so", ".pyd", ".dll", ".dylib"];
/// In place of each native file, a package has an empty one with this added to its name.
pub(crate) const NATIVE_MARK: &str = ".native";

/// A wheel or a folder of Python code, read once and shown to guests read-only. Clones share it.
#[derive(Clone)]
pub struct Package {
    pub(crate) pack: Pack,
    pub(crate) digest: Arc<str>,
    /// If it was resolved from requirements, the wheels that it was made from.
    pub(crate) wheels: Arc<[ResolvedWheel]>,
}

impl std::fmt::Debug for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Package").field(&self.pack.names()).finish()
    }
}

/// A wheel that a requirement was resolved to.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ResolvedWheel {
    pub(crate) package: String,
    pub(crate) version: String,
    pub(crate) sha256: String,
}

#[derive(Default)]
struct Files {
    by_name: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

impl Package {
    /// Reads a `.whl` file, a package's own folder (one with an `__init__.py`), or a folder that holds modules and
    /// packages, as `pip install --target` makes.
    ///
    /// A wheel must be pure Python. In a folder, the native files that pip has installed are left out: most are
    /// optional, and importing one of the others raises an error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(path).map_err(|error| {
            Error::wrap(
                ErrorKind::InvalidRequest,
                format!("cannot use the package {}: ", path.display()),
                error,
            )
        })
    }

    fn read(path: &Path) -> io::Result<Self> {
        let mut files = Files::default();
        if !fs::metadata(path)?.is_dir() {
            files.add_wheel(path)?;
            files.refuse_native(|_| false)?;
            return Self::pack(files);
        }
        if path.join("__init__.py").is_file() {
            let name = path.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
            files.add_folder(path, &format!("{name}/"))?;
        } else {
            files.add_folder(path, "")?;
        }
        let records = files.by_name.iter().filter(|(name, _)| name.ends_with(".dist-info/RECORD"));
        let installed: BTreeSet<_> = records.flat_map(|(_, record)| recorded_paths(record)).collect();
        files.refuse_native(|name| installed.contains(name) || files.has_source_for(name))?;
        Self::pack(files)
    }

    /// Reads wheels that are tagged as pure Python. Some carry a native helper all the same, which is left out.
    pub(crate) fn of_wheels(paths: &[PathBuf]) -> io::Result<Self> {
        let mut files = Files::default();
        paths.iter().try_for_each(|path| files.add_wheel(path))?;
        Self::pack(files)
    }

    /// Reads a folder as it is, without looking for a package in it.
    pub(crate) fn of_folder(path: &Path) -> io::Result<Self> {
        let mut files = Files::default();
        files.add_folder(path, "")?;
        files.refuse_native(|_| false)?;
        Self::pack(files)
    }

    /// The names that it can be imported by.
    pub(crate) fn modules(&self) -> impl Iterator<Item = &str> {
        let names = self.pack.names().into_iter().map(|name| name.strip_suffix(".py").unwrap_or(name));
        names.filter(|name| !name.contains('.') && !name.starts_with('_'))
    }

    fn pack(files: Files) -> io::Result<Self> {
        let mut pack = PackBuilder::new();
        for (name, bytes) in files.by_name {
            pack.add(&name, bytes).map_err(io::Error::other)?;
        }
        let mut bytes = Vec::new();
        pack.write(&mut bytes)?;
        let digest = sha256(&bytes).into();
        let pack = Pack::new(Arc::new(bytes)).map_err(io::Error::other)?;
        Ok(Self { pack, digest, wheels: Arc::default() })
    }
}

/// The paths that a distribution's `RECORD` lists.
pub(crate) fn recorded_paths(record: &[u8]) -> Vec<String> {
    // A line is CSV, and ends with a digest and a size.
    let path = |line: &str| Some(line.rsplitn(3, ',').nth(2)?.trim_matches('"').replace('\\', "/"));
    String::from_utf8_lossy(record).lines().filter_map(path).collect()
}

impl Files {
    /// Fails if there is a native file that cannot be done without.
    fn refuse_native(&self, is_optional: impl Fn(&str) -> bool) -> io::Result<()> {
        let mut native = self.by_name.keys().filter_map(|name| name.strip_suffix(NATIVE_MARK));
        native.find(|name| is_native(name) && !is_optional(name)).map_or(Ok(()), |name| {
            Err(io::Error::other(format!(
                "{name} is native code. The sandbox runs only WebAssembly and cannot load extension modules; use a \
                 pure-Python wheel (one named *-none-any.whl)"
            )))
        })
    }

    /// Whether the extension module at this path has its source beside it.
    fn has_source_for(&self, path: &str) -> bool {
        let name_at = path.rfind('/').map_or(0, |slash| slash + 1);
        let stem = name_at + path[name_at..].find('.').unwrap_or_default();
        self.by_name.contains_key(&format!("{}.py", &path[..stem]))
    }

    fn add(&mut self, mut name: String, content: impl Read) -> io::Result<()> {
        let mut most = MAX_BYTES - self.bytes + 1;
        if is_native(&name) {
            name += NATIVE_MARK;
            most = 0;
        }
        let mut bytes = Vec::new();
        self.bytes += content.take(most).read_to_end(&mut bytes)? as u64;
        if self.bytes > MAX_BYTES || self.by_name.len() >= MAX_FILES {
            return Err(io::Error::other("it holds over 256 MB or 50,000 files; mount large data instead"));
        }
        self.by_name.insert(name, bytes);
        Ok(())
    }

    fn add_wheel(&mut self, path: &Path) -> io::Result<()> {
        let not_a_wheel =
            |_| io::Error::other("it is neither a wheel nor a folder; make a wheel with `pip wheel`");
        let mut archive = zip::ZipArchive::new(File::open(path)?).map_err(not_a_wheel)?;
        for index in 0..archive.len() {
            let file = archive.by_index(index)?;
            let name = file.name()?.into_owned();
            // Of the files that an installer moves out of NAME.data, only these two kinds are importable.
            let name = match name.split_once(".data/").filter(|(top, _)| !top.contains('/')) {
                Some((_, rest)) => rest.strip_prefix("purelib/").or(rest.strip_prefix("platlib/")),
                None => Some(name.as_str()),
            };
            if let Some(name) = name.filter(|_| file.is_file()) {
                self.add(name.to_owned(), file)?;
            }
        }
        Ok(())
    }

    /// Adds the regular files below `folder`, with `prefix` before their names.
    fn add_folder(&mut self, folder: &Path, prefix: &str) -> io::Result<()> {
        // Hidden files may hold secrets. Links are not followed, since they may lead anywhere on the host.
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && name != "__pycache__"
        };
        for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted) {
            let entry = entry?;
            let name = format!("{prefix}{}", relative_name(folder, entry.path()));
            if entry.file_type().is_dir() && name.matches('/').count() >= MAX_DEPTH {
                return Err(io::Error::other(format!("its folders are nested more than {MAX_DEPTH} deep")));
            }
            if entry.file_type().is_file() {
                self.add(name, File::open(entry.path())?)?;
            }
        }
        Ok(())
    }
}

fn is_native(name: &str) -> bool {
    NATIVE.iter().any(|ending| name.to_lowercase().ends_with(ending))
}
