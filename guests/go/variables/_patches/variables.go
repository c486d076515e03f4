package syscall

// This runs before any package of the provider is initialised.
func init() {
	for _, name := range []string{"HOME", "TMPDIR"} {
		if value, _ := Getenv(name); value == "" {
			Setenv(name, "/.tfwasm/scratch")
		}
	}
}
