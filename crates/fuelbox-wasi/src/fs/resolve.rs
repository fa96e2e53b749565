//! Path resolution. `.`, `..` and symbolic links are resolved here, so no backend ever sees them in a path.

use std::borrow::Cow;

use super::FileSystem;
use super::node::{Backend, Dentry, Node};
use super::tree::InodeBody;
use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::stat::FileType;
use crate::{path, prices};

const MAX_SYMLINKS: u32 = 40;

/// When to follow a symbolic link in the last component of a path.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Follow {
    Always,
    /// Only if the path has a trailing slash.
    #[default]
    IfTrailingSlash,
    /// Only if the path has no trailing slash.
    UnlessTrailingSlash,
    Never,
}

impl Follow {
    fn applies_to(self, ending: PathEnding) -> bool {
        match self {
            Follow::Always => true,
            Follow::IfTrailingSlash => ending == PathEnding::Slash,
            Follow::UnlessTrailingSlash => ending == PathEnding::Name,
            Follow::Never => false,
        }
    }
}

/// How a path ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PathEnding {
    /// With a name.
    Name,
    /// With a name and a trailing slash.
    Slash,
    /// With `.` or `..`, or with no component at all, as `/` does.
    Dots,
}

/// The result of resolving a path. The parent directory exists, but the last component may not.
pub(crate) struct Lookup {
    pub(crate) path: String,
    pub(crate) parent: Node,
    pub(crate) node: Option<Node>,
    pub(crate) ending: PathEnding,
}

impl Lookup {
    pub(crate) fn name(&self) -> &str {
        path::split(&self.path).1
    }

    /// Returns the node. Fails if it does not exist, or if the path's ending calls for a directory and it is
    /// not one.
    pub(crate) fn node(&self) -> CallResult<&Node> {
        let node = self.node.as_ref().ok_or(Errno::Noent)?;
        require(self.ending == PathEnding::Name || node.kind == FileType::Directory, Errno::Notdir)?;
        Ok(node)
    }

    pub(crate) fn existing(self) -> CallResult<Dentry> {
        Ok(Dentry { node: self.node()?.clone(), path: self.path })
    }
}

impl FileSystem {
    /// Resolves the path `guest_path`, which is relative to `base` unless it starts with a slash.
    pub(crate) fn resolve(
        &self,
        base: &Dentry,
        guest_path: &str,
        follow: Follow,
        meter: &mut Meter,
    ) -> CallResult<Lookup> {
        require(!guest_path.is_empty(), Errno::Noent)?;
        let Dentry { mut path, node: mut directory } = base.clone();
        let mut ancestors = Vec::new();
        // `guest_path[position..]` is still to be resolved. Following a link replaces `guest_path`.
        let mut guest_path = Cow::Borrowed(guest_path);
        let mut position = 0;
        let mut links_followed = 0;
        loop {
            if position == 0 && guest_path.starts_with('/') {
                Dentry { path, node: directory } = Dentry::ROOT;
                ancestors.clear();
            }
            let rest = guest_path[position..].trim_start_matches('/');
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            position = guest_path.len() - rest.len();
            meter.charge(prices::COMPONENT)?;
            match name {
                "" => {
                    return Ok(Lookup {
                        path,
                        parent: Node::SYNTHETIC_DIR,
                        node: Some(directory),
                        ending: PathEnding::Dots,
                    });
                }
                "." => continue,
                ".." => {
                    path.truncate(path::split(&path).0.len());
                    match ancestors.pop() {
                        Some(parent) => directory = parent,
                        None if path.is_empty() => directory = Node::SYNTHETIC_DIR,
                        // The path has climbed above `base`, whose ancestors are not known. Start again from
                        // the root.
                        None => {
                            guest_path = format!("{path}/.{rest}").into();
                            position = 0;
                        }
                    }
                    continue;
                }
                _ => {}
            }

            let parent_length = path.len();
            path.extend(["/", name]);
            require(name.len() <= path::NAME_MAX && path::within_limits(&path), Errno::Nametoolong)?;
            let node = self.child(&directory, &path, meter)?;
            let is_last = rest.bytes().all(|byte| byte == b'/');
            let ending = if rest.is_empty() { PathEnding::Name } else { PathEnding::Slash };
            let follows = !is_last || follow.applies_to(ending);
            match node {
                Some(link) if link.kind == FileType::Symlink && follows => {
                    links_followed += 1;
                    require(links_followed <= MAX_SYMLINKS, Errno::Loop)?;
                    let target = self.symlink_target(&link, &path, meter)?;
                    guest_path = (target + rest).into();
                    position = 0;
                    meter.charge_each(prices::BYTE, guest_path.len())?;
                    path.truncate(parent_length);
                }
                node if is_last => return Ok(Lookup { path, parent: directory, node, ending }),
                Some(node) if node.kind == FileType::Directory => {
                    ancestors.push(std::mem::replace(&mut directory, node))
                }
                Some(_) => return Err(Errno::Notdir.into()),
                None => return Err(Errno::Noent.into()),
            }
        }
    }

    /// Looks up the node at `path`, which must be directly inside `directory`. A mount point hides a stored
    /// entry, except that a synthetic directory gives way to a real one.
    pub(super) fn child(&self, directory: &Node, path: &str, meter: &mut Meter) -> CallResult<Option<Node>> {
        match self.mount_table.get(path) {
            None => self.stored_child(directory, path, meter),
            Some(Node { backend: Backend::Synthetic, .. }) => {
                let real = self
                    .stored_child(directory, path, meter)?
                    .filter(|node| node.kind == FileType::Directory);
                Ok(real.or(Some(Node::SYNTHETIC_DIR)))
            }
            Some(mounted) => Ok(Some(mounted.clone())),
        }
    }

    /// Looks up `path` in the backend of `directory`, ignoring the mount table.
    fn stored_child(&self, directory: &Node, path: &str, meter: &mut Meter) -> CallResult<Option<Node>> {
        let name = path::split(path).1;
        Ok(match &directory.backend {
            Backend::Synthetic | Backend::Device(_) => None,
            Backend::Memory(ino) => {
                self.tree.entries(*ino).and_then(|entries| self.tree.node(*entries.get(name)?))
            }
            Backend::Pack(pack, item) => pack.child(item, name).map(|child| Node::in_pack(pack, child)),
            Backend::Host(mount) => {
                mount.kind(path, &self.dir_cache, meter)?.map(|kind| Node::in_mount(mount, kind))
            }
        })
    }

    pub(crate) fn symlink_target(&self, link: &Node, path: &str, meter: &mut Meter) -> CallResult<String> {
        match &link.backend {
            Backend::Memory(ino)
                if let Some(InodeBody::Symlink(target)) = self.tree.get(*ino).map(|inode| &inode.body) =>
            {
                Ok(target.to_string())
            }
            Backend::Host(mount) if link.kind == FileType::Symlink => mount.symlink_target(path, meter),
            _ => Err(Errno::Inval.into()),
        }
    }
}
