fn main() -> std::process::ExitCode {
    tfwasm::cli::main()
}
