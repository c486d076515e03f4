package log

// Providers format whole objects for their debug lines.
func isUnread(start any) bool {
	text, _ := start.(string)
	output, ok := std.Writer().(interface{ Drops(start string) bool })
	return ok && output.Drops(text)
}
