//! The world, tested through its calls as a guest would make them.

mod clock;
mod files;
mod fuzz;
mod guest;
mod model;
mod mounts;
mod out_dir;
mod packs;
mod prices;
mod quota;
mod sessions;
mod streams;
mod workspace;
