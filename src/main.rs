#[global_allocator]
static ALLOCATOR: shoal::cli::Allocator = shoal::cli::Allocator;

// The unwinder, which would otherwise be loaded from libgcc_s at each start, in about 0.1 ms.
// SAFETY: it declares nothing.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code)]
#[link(name = "gcc_eh", kind = "static", modifiers = "+whole-archive")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    shoal::cli::main()
}
