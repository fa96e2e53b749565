//! The table of all calls and their signatures.

use super::{Call, Param, descriptors, io, paths, poll, process};
use crate::errno::Errno;

trait Argument {
    const PARAM: Param;
}

impl Argument for u32 {
    const PARAM: Param = Param::I32;
}

impl Argument for u64 {
    const PARAM: Param = Param::I64;
}

/// Builds a [`Call`]. Its handler is the function of the same name, or the expression after `=>`.
macro_rules! call {
    ($module:ident::$name:ident($($param:ty),*)) => {
        call!($name($($param),*) => $module::$name)
    };
    ($name:ident($($param:ty),*) => $handler:expr) => {
        Call {
            name: stringify!($name),
            params: &[$(<$param>::PARAM),*],
            returns: true,
            handler: |ctx, _args| {
                let mut _args = _args.iter();
                $handler(ctx, $(*_args.next().ok_or(Errno::Inval)? as $param),*)
            },
        }
    };
}

/// `dup` and `dup2`, which WASI lacks: `(from, to, out)`. A `to` of -1 means the lowest free descriptor.
pub static DUPLICATE: Call = call!(descriptors::fd_duplicate(u32, u32, u32));

/// `pipe2`, which WASI lacks: `(fdflags, out)`. A call that would block on such a pipe fails with `EINPROGRESS`, since only
/// another thread of the guest can make it ready.
pub static PIPE: Call = call!(descriptors::fd_pipe(u32, u32));

/// All 46 calls of WASI preview 1. There are no sockets, so the four socket calls only return an errno.
pub static CALLS: &[Call] = &[
    call!(process::args_get(u32, u32)),
    call!(process::args_sizes_get(u32, u32)),
    call!(process::environ_get(u32, u32)),
    call!(process::environ_sizes_get(u32, u32)),
    call!(process::clock_res_get(u32, u32)),
    call!(process::clock_time_get(u32, u64, u32)),
    call!(descriptors::fd_advise(u32, u64, u64, u32)),
    call!(descriptors::fd_allocate(u32, u64, u64)),
    call!(descriptors::fd_close(u32)),
    call!(fd_datasync(u32) => descriptors::fd_sync),
    call!(descriptors::fd_fdstat_get(u32, u32)),
    call!(descriptors::fd_fdstat_set_flags(u32, u32)),
    call!(descriptors::fd_fdstat_set_rights(u32, u64, u64)),
    call!(descriptors::fd_filestat_get(u32, u32)),
    call!(descriptors::fd_filestat_set_size(u32, u64)),
    call!(descriptors::fd_filestat_set_times(u32, u64, u64, u32)),
    call!(io::fd_pread(u32, u32, u32, u64, u32)),
    call!(descriptors::fd_prestat_get(u32, u32)),
    call!(descriptors::fd_prestat_dir_name(u32, u32, u32)),
    call!(io::fd_pwrite(u32, u32, u32, u64, u32)),
    call!(io::fd_read(u32, u32, u32, u32)),
    call!(descriptors::fd_readdir(u32, u32, u32, u64, u32)),
    call!(descriptors::fd_renumber(u32, u32)),
    call!(io::fd_seek(u32, u64, u32, u32)),
    call!(descriptors::fd_sync(u32)),
    call!(io::fd_tell(u32, u32)),
    call!(io::fd_write(u32, u32, u32, u32)),
    call!(paths::path_create_directory(u32, u32, u32)),
    call!(paths::path_filestat_get(u32, u32, u32, u32, u32)),
    call!(paths::path_filestat_set_times(u32, u32, u32, u32, u64, u64, u32)),
    call!(paths::path_link(u32, u32, u32, u32, u32, u32, u32)),
    call!(paths::path_open(u32, u32, u32, u32, u32, u64, u64, u32, u32)),
    call!(paths::path_readlink(u32, u32, u32, u32, u32, u32)),
    call!(paths::path_remove_directory(u32, u32, u32)),
    call!(paths::path_rename(u32, u32, u32, u32, u32, u32)),
    call!(paths::path_symlink(u32, u32, u32, u32, u32)),
    call!(paths::path_unlink_file(u32, u32, u32)),
    call!(poll::poll_oneoff(u32, u32, u32, u32)),
    Call { returns: false, ..call!(process::proc_exit(u32)) },
    call!(process::proc_raise(u32)),
    call!(process::sched_yield()),
    call!(process::random_get(u32, u32)),
    call!(sock_accept(u32, u32, u32) => |ctx, fd, _, _| descriptors::no_socket(ctx, fd)),
    call!(sock_recv(u32, u32, u32, u32, u32, u32) => |ctx, fd, _, _, _, _, _| descriptors::no_socket(ctx, fd)),
    call!(sock_send(u32, u32, u32, u32, u32) => |ctx, fd, _, _, _, _| descriptors::no_socket(ctx, fd)),
    call!(sock_shutdown(u32, u32) => |ctx, fd, _| descriptors::no_socket(ctx, fd)),
];
