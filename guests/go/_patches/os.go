package os

// flag.Parse, among others, counts on a program name.
func init() {
	Args = []string{"terraform-provider"}
}
