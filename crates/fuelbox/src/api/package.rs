//! Pure-Python packages that the host adds to the guest's own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use fuelbox_wasi::{Pack, PackBuilder};
use walkdir::{DirEntry, WalkDir};

use crate::util::{Error, ErrorKind, Result, relative_name, sha256};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 50_000;
const MAX_DEPTH: usize = 32;
const NATIVE: [&str; 4] = [".so", ".pyd", ".dll", ".dylib"];

/// A wheel or a folder of Python code, read once and shown to guests read-only. Clones share it.
#[derive(Clone)]
pub struct Package {
    pub(crate) pack: Pack,
    pub(crate) digest: Arc<str>,
    /// The names at its top level.
    pub(crate) names: Arc<[String]>,
    /// The lines of its code that import something. They help to choose the image.
    pub(crate) imports: Arc<str>,
}

impl std::fmt::Debug for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Package").field(&self.names).finish()
    }
}

#[derive(Default)]
struct Files {
    by_name: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

impl Package {
    /// Reads a `.whl` file, a package's own folder (one with an `__init__.py`), or a folder that holds modules and
    /// packages, as `pip install --target` makes.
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
        } else if path.join("__init__.py").is_file() {
            let name = path.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
            files.add_folder(path, &format!("{name}/"))?;
        } else {
            files.add_folder(path, "")?;
        }
        Self::pack(files)
    }

    /// Reads a folder as it is, without looking for a package in it.
    pub(crate) fn of_folder(path: &Path) -> io::Result<Self> {
        let mut files = Files::default();
        files.add_folder(path, "")?;
        Self::pack(files)
    }

    fn pack(files: Files) -> io::Result<Self> {
        let mut names: Vec<String> = Vec::new();
        let mut pack = PackBuilder::new();
        let mut imports = String::new();
        for (name, bytes) in files.by_name {
            names.extend(name.split('/').next().map(str::to_owned));
            if name.ends_with(".py") {
                // Only top-level imports count. Inside functions, libraries import many that they can do without.
                let text = String::from_utf8_lossy(&bytes);
                let lines =
                    text.lines().filter(|line| line.starts_with("import ") || line.starts_with("from "));
                imports.extend(lines.flat_map(|line| [line, "\n"]));
            }
            pack.add(&name, bytes).map_err(io::Error::other)?;
        }
        names.dedup();
        let mut bytes = Vec::new();
        pack.write(&mut bytes)?;
        let digest = sha256(&bytes).into();
        let pack = Pack::new(Arc::new(bytes)).map_err(io::Error::other)?;
        Ok(Self { pack, digest, names: names.into(), imports: imports.into() })
    }
}

impl Files {
    fn add(&mut self, name: String, content: impl Read) -> io::Result<()> {
        if NATIVE.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            return Err(io::Error::other(format!(
                "{name} is native code. The sandbox runs only WebAssembly and cannot load extension modules; use a \
                 pure-Python wheel (one named *-none-any.whl)"
            )));
        }
        let mut bytes = Vec::new();
        self.bytes += content.take(MAX_BYTES - self.bytes + 1).read_to_end(&mut bytes)? as u64;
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
