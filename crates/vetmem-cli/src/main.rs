//! The `vetmem` binary.

fn main() -> std::process::ExitCode {
    vetmem_cli::run(std::env::args_os()).into()
}
