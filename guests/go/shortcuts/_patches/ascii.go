package cty

// NormalizeString is called for each attribute's name, and ASCII is in every normal form.
func NormalizeString(s string) string {
	for i := 0; i < len(s); i++ {
		if s[i] >= 0x80 {
			return stockNormalizeString(s)
		}
	}
	return s
}
