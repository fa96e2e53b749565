//! Resolves requirements to wheels.
//!
//! The guest runs `resolve.py`, which knows its own platform and reads the packages' metadata. The host answers each of
//! its queries with the wheel that the user's pip downloads for it. The result is kept in a lock file, which no cap
//! removes, and the wheels in a folder of bounded size.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuelbox_guests::file;
use serde::Deserialize;
use serde_json::json;
use zip::ZipArchive;

use crate::api::{Package, ResolvedWheel};
use crate::cache::{Cache, Wheel, download_newest, normalise};
use crate::guests::python::PythonGuest;
use crate::util::{Error, ErrorKind, Result, digest, sha256};

const MAX_QUERIES: usize = 400;
const PARALLEL_DOWNLOADS: usize = 6;
const MAX_METADATA_BYTES: u64 = 1 << 20;

/// What `resolve.py` replies.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    /// It needs the answers to these queries.
    Ask(Vec<String>),
    /// The answers to these queries are the resolution.
    Take(Vec<String>),
    Error(String),
}

struct Download {
    path: PathBuf,
    metadata: String,
}

impl PythonGuest {
    pub(super) fn install_requirements(
        self: &Arc<Self>,
        cache: &Cache,
        requirements: &[String],
    ) -> Result<Package> {
        let own: BTreeMap<_, _> = self.distributions(cache)?.into_iter().flatten().collect();
        let key = digest(requirements.iter().chain([&json!(own).to_string()]));
        let store = cache.bounded_subfolder("wheels")?;
        let lock =
            cache.subfolder("requirements")?.get_or_build(&format!("{}.json", &key[..32]), |entry| {
                let step = format!("Resolving {}, once", requirements.join(", "));
                let wheels =
                    cache.reporter.step(&step, None, || self.resolve(cache, &store, requirements, &own))?;
                let lock = json!({ "requirements": requirements, "wheels": wheels });
                entry.write(|file| Ok(serde_json::to_writer_pretty(file, &lock)?))
            })?;
        let wheels = read_lock(&lock).map_err(|error| cache.error(error))?;

        let read = || {
            let paths: Vec<_> =
                wheels.iter().map(|wheel| Wheel::from(wheel).fetch(&store)).collect::<Result<_>>()?;
            Package::of_wheels(&paths).map_err(|error| {
                Error::wrap(ErrorKind::InvalidRequest, "cannot use the required packages: ", error)
            })
        };
        let package = self.compile_added(cache, &digest(wheels.iter().map(|wheel| &wheel.sha256)), read)?;
        Ok(Package { wheels: wheels.into(), ..package })
    }

    /// Finds the wheels, sorted by name, and puts them into `store`. `own` has the versions of what the guest has.
    fn resolve(
        self: &Arc<Self>,
        cache: &Cache,
        store: &Cache,
        requirements: &[String],
        own: &BTreeMap<String, String>,
    ) -> Result<Vec<ResolvedWheel>> {
        let folder = tempfile::tempdir_in(store.dir()?).map_err(|error| cache.error(error))?;
        let mut downloads: BTreeMap<String, Option<Download>> = BTreeMap::new();
        while downloads.len() <= MAX_QUERIES {
            let answers: BTreeMap<_, _> = downloads
                .iter()
                .map(|(query, found)| (query, found.as_ref().map(|found| &found.metadata)))
                .collect();
            let arguments = json!({ "requirements": requirements, "own": own, "answers": answers });
            let job = json!({ "warm": file("python/resolve.py"), "arguments": arguments });
            let reply = self.run_build_job(cache, &job, &[])?.pop().unwrap_or_default();
            match serde_json::from_slice(&reply).map_err(Error::host_fault)? {
                Step::Ask(queries) => {
                    for batch in queries.chunks(PARALLEL_DOWNLOADS) {
                        downloads.extend(batch.iter().cloned().zip(download_all(
                            cache,
                            folder.path(),
                            batch,
                        )?));
                    }
                }
                Step::Take(queries) => {
                    let taken = queries.iter().filter_map(|query| downloads.get(query)?.as_ref());
                    return taken.map(|download| keep(store, &download.path)).collect();
                }
                Step::Error(why) => {
                    return Err(Error::request(format!("cannot install the requirements: {why}")));
                }
            }
        }
        Err(Error::request(format!(
            "cannot install the requirements: they take over {MAX_QUERIES} downloads; name fewer"
        )))
    }
}

fn read_lock(path: &Path) -> io::Result<Vec<ResolvedWheel>> {
    #[derive(Deserialize)]
    struct Lock {
        wheels: Vec<ResolvedWheel>,
    }
    Ok(serde_json::from_slice::<Lock>(&fs::read(path)?)?.wheels)
}

fn download_all(cache: &Cache, parent: &Path, queries: &[String]) -> Result<Vec<Option<Download>>> {
    let download = |query: &String| {
        let folder = parent.join(&digest([query])[..16]);
        fs::create_dir(&folder).map_err(|error| cache.error(error))?;
        let Some(path) = download_newest(&folder, query)? else { return Ok(None) };
        let metadata = read_metadata(&path).map_err(|error| {
            Error::wrap(ErrorKind::InstallFailed, format!("cannot read the wheel of {query}: "), error)
        })?;
        Ok(Some(Download { path, metadata }))
    };
    std::thread::scope(|scope| {
        let spawn = |query| std::thread::Builder::new().spawn_scoped(scope, move || download(query));
        let threads: Vec<_> =
            queries.iter().map(spawn).collect::<io::Result<_>>().map_err(Error::host_fault)?;
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// The headers of a wheel's metadata, without its description.
fn read_metadata(wheel: &Path) -> io::Result<String> {
    let mut archive = ZipArchive::new(File::open(wheel)?)?;
    for index in 0..archive.len() {
        let file = archive.by_index(index)?;
        if file.name()?.strip_suffix(".dist-info/METADATA").is_some_and(|folder| !folder.contains('/')) {
            let mut bytes = Vec::new();
            file.take(MAX_METADATA_BYTES).read_to_end(&mut bytes)?;
            let text = String::from_utf8_lossy(&bytes);
            return Ok(Vec::from_iter(text.lines().take_while(|line| !line.is_empty())).join("\n"));
        }
    }
    Err(io::Error::other("it has no metadata"))
}

/// Copies a downloaded wheel into the store. Its file's name starts with those of its package and its version.
fn keep(store: &Cache, path: &Path) -> Result<ResolvedWheel> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = name.split('-');
    let package = normalise(parts.next().unwrap_or_default()).replace('_', "-");
    let version = parts.next().unwrap_or_default().to_owned();
    let wheel = ResolvedWheel {
        package,
        version,
        sha256: sha256(&fs::read(path).map_err(|error| store.error(error))?),
    };
    Wheel::from(&wheel).add(store, path)?;
    Ok(wheel)
}
