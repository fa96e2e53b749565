//! Path resolution. `.`, `..` and symbolic links are resolved here, so no backend ever sees them in a path.

use std::borrow::Cow;

use super::FileSystem;
use super::node::{Node, Place, Store};
use super::tree::Body;
use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::stat::Kind;
use crate::{path, prices};

const MOST_LINKS: u32 = 40;

/// When to follow a symbolic link in the last component of a path.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Follow {
    Always,
    /// Only if the path has a trailing slash.
    #[default]
    BeforeSlash,
    /// Only if the path has no trailing slash.
    UnlessSlash,
    Never,
}

impl Follow {
    fn applies_to(self, ending: Ending) -> bool {
        match self {
            Follow::Always => true,
            Follow::BeforeSlash => ending == Ending::Slash,
            Follow::UnlessSlash => ending == Ending::Name,
            Follow::Never => false,
        }
    }
}

/// How a path ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    /// With a name.
    Name,
    /// With a name and a trailing slash.
    Slash,
    /// With `.` or `..`, or with no component at all, as `/` does.
    Dots,
}

/// The result of resolving a path. The parent directory exists, but the last component may not.
pub(crate) struct Found {
    pub(crate) path: String,
    pub(crate) parent: Node,
    pub(crate) node: Option<Node>,
    pub(crate) ending: Ending,
}

impl Found {
    pub(crate) fn name(&self) -> &str {
        path::split(&self.path).1
    }

    /// Returns the node. Fails if it does not exist, or if the path's ending calls for a directory and it is
    /// not one.
    pub(crate) fn node(&self) -> Answer<&Node> {
        let node = self.node.as_ref().ok_or(Errno::Noent)?;
        require(self.ending == Ending::Name || node.kind == Kind::Folder, Errno::Notdir)?;
        Ok(node)
    }

    pub(crate) fn existing(self) -> Answer<Place> {
        Ok(Place { node: self.node()?.clone(), path: self.path })
    }
}

impl FileSystem {
    /// Resolves the path `text`, which is relative to `base` unless it starts with a slash.
    pub(crate) fn resolve(
        &self,
        base: &Place,
        text: &str,
        follow: Follow,
        meter: &mut Meter,
    ) -> Answer<Found> {
        require(!text.is_empty(), Errno::Noent)?;
        let Place { mut path, node: mut folder } = base.clone();
        let mut ancestors = Vec::new();
        // `text[position..]` is still to be resolved. Following a link replaces `text`.
        let mut text = Cow::Borrowed(text);
        let mut position = 0;
        let mut links_followed = 0;
        loop {
            if position == 0 && text.starts_with('/') {
                Place { path, node: folder } = Place::ROOT;
                ancestors.clear();
            }
            let rest = text[position..].trim_start_matches('/');
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            position = text.len() - rest.len();
            meter.charge(prices::COMPONENT)?;
            match name {
                "" => {
                    return Ok(Found {
                        path,
                        parent: Node::SCAFFOLD,
                        node: Some(folder),
                        ending: Ending::Dots,
                    });
                }
                "." => continue,
                ".." => {
                    path.truncate(path::split(&path).0.len());
                    match ancestors.pop() {
                        Some(parent) => folder = parent,
                        None if path.is_empty() => folder = Node::SCAFFOLD,
                        // The path has climbed above `base`, whose ancestors are not known. Start again from the root.
                        None => {
                            text = format!("{path}/.{rest}").into();
                            position = 0;
                        }
                    }
                    continue;
                }
                _ => {}
            }

            let folder_length = path.len();
            path.extend(["/", name]);
            require(name.len() <= path::NAME_MAX && path::fits(&path), Errno::Nametoolong)?;
            let node = self.child(&folder, &path, meter)?;
            let is_last = rest.bytes().all(|byte| byte == b'/');
            let ending = if rest.is_empty() { Ending::Name } else { Ending::Slash };
            let follows = !is_last || follow.applies_to(ending);
            match node {
                Some(link) if link.kind == Kind::Link && follows => {
                    links_followed += 1;
                    require(links_followed <= MOST_LINKS, Errno::Loop)?;
                    let target = self.link_target(&link, &path, meter)?;
                    text = (target + rest).into();
                    position = 0;
                    meter.charge_each(prices::BYTE, text.len())?;
                    path.truncate(folder_length);
                }
                node if is_last => return Ok(Found { path, parent: folder, node, ending }),
                Some(node) if node.kind == Kind::Folder => {
                    ancestors.push(std::mem::replace(&mut folder, node))
                }
                Some(_) => return Err(Errno::Notdir.into()),
                None => return Err(Errno::Noent.into()),
            }
        }
    }

    /// Looks up the node at `path`, which must be directly inside `folder`. A mount point hides a stored
    /// entry, except that a synthetic directory gives way to a real one.
    pub(super) fn child(&self, folder: &Node, path: &str, meter: &mut Meter) -> Answer<Option<Node>> {
        match self.grafts.get(path) {
            None => self.stored_child(folder, path, meter),
            Some(Node { store: Store::Scaffold, .. }) => {
                let real = self.stored_child(folder, path, meter)?.filter(|node| node.kind == Kind::Folder);
                Ok(real.or(Some(Node::SCAFFOLD)))
            }
            Some(mounted) => Ok(Some(mounted.clone())),
        }
    }

    /// Looks up `path` in the backend of `folder`, ignoring the mount table.
    fn stored_child(&self, folder: &Node, path: &str, meter: &mut Meter) -> Answer<Option<Node>> {
        let name = path::split(path).1;
        Ok(match &folder.store {
            Store::Scaffold | Store::Device(_) => None,
            Store::Memory(ino) => {
                self.tree.entries(*ino).and_then(|entries| self.tree.node(*entries.get(name)?))
            }
            Store::Pack(pack, item) => pack.child(item, name).map(|child| Node::in_pack(pack, child)),
            Store::Host(mount) => mount.kind(path, meter)?.map(|kind| Node::in_mount(mount, kind)),
        })
    }

    pub(crate) fn link_target(&self, link: &Node, path: &str, meter: &mut Meter) -> Answer<String> {
        match &link.store {
            Store::Memory(ino)
                if let Some(Body::Link(target)) = self.tree.get(*ino).map(|inode| &inode.body) =>
            {
                Ok(target.to_string())
            }
            Store::Host(mount) if link.kind == Kind::Link => mount.link_target(path, meter),
            _ => Err(Errno::Inval.into()),
        }
    }
}
